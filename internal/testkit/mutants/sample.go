package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed equivalent.txt
var equivalentFile string

// readEquivalents returns the reason for each mutant that is set aside, by its name.
func readEquivalents(text string) (map[string]string, error) {
	reasons := map[string]string{}
	for entry := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if strings.HasPrefix(entry, "#") {
			continue
		}
		name, reason, _ := strings.Cut(entry, "\n")
		if reasons[name] = strings.TrimSpace(reason); reasons[name] == "" {
			return nil, fmt.Errorf("equivalent.txt gives no reason under %s", name)
		}
	}
	return reasons, nil
}

// drawSample numbers the first mutants in an order that depends only on the
// seed and their names. It also returns the equivalent ones that it passed over.
func drawSample(sites []*site, seed uint64, size int, equivalent map[string]string) (sample, setAside []*site) {
	ranks := map[*site][sha256.Size]byte{}
	for _, s := range sites {
		ranks[s] = sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, s.name))
	}
	shuffled := slices.SortedFunc(slices.Values(sites), func(a, b *site) int {
		first, second := ranks[a], ranks[b]
		return bytes.Compare(first[:], second[:])
	})
	for _, s := range shuffled {
		switch {
		case len(sample) == size:
		case equivalent[s.name] != "":
			setAside = append(setAside, s)
		default:
			sample = append(sample, s)
			s.number = len(sample)
		}
	}
	return sample, setAside
}
