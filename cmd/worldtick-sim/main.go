// Command worldtick-sim runs worldtick's core on virtual time and a virtual network.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
)

func main() {
	root := &cobra.Command{Use: "worldtick-sim", Short: "Run worldtick on virtual time and a virtual network"}
	root.AddCommand(newInitCommand(), newExamplesCommand(), newRunCommand(), newSweepCommand(), newPlanCommand(), newFuzzCommand(), newConformCommand(), newPlayCommand(), newEnvCommand())
	os.Exit(cli.Execute(root))
}
