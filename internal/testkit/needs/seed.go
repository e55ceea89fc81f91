package needs

import "flag"

// Seed makes a package's rapid properties repeat from run to run. Call it from
// TestMain; -rapid.seed on the command line still wins.
func Seed() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
