// Command worldtick-sim runs worldtick's core on virtual time and a virtual network.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/cli"
)

var root = &cobra.Command{Use: "worldtick-sim", Short: "Run worldtick on virtual time and a virtual network"}

func main() {
	os.Exit(cli.Execute(root))
}
