package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/tools/cli"
	"github.com/worldtick/worldtick/scenarios"
)

func newExamplesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "examples [DIR]",
		Short:   "Write the project's own scenarios into a new folder",
		Long:    "Write the project's own scenarios into a new folder: DIR, or else examples.",
		Example: "  worldtick-sim examples && worldtick-sim run examples/basics",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := "examples"
			if len(args) > 0 {
				dir = args[0]
			}
			if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
				return cli.BadInput(fmt.Errorf("%s exists, and is left as it is; name a new folder, as in: worldtick-sim examples other", dir))
			}
			if err := os.CopyFS(dir, scenarios.Files); err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Run them with: worldtick-sim run %s\n", dir, shellescape.Quote(dir))
			return nil
		},
	}
}
