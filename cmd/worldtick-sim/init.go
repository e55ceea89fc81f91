package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/tools/cli"
)

const starterName = "scenario.yaml"

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented scenario to start from",
		Long:  "Write a commented scenario that passes, as " + starterName + " or FILE. An existing file is never replaced.",
		Example: `  worldtick-sim init
  worldtick-sim init reload.yaml && worldtick-sim run reload.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := starterName
			if len(args) > 0 {
				path = args[0]
			}
			if err := writeStarter(path); err != nil {
				return cli.BadInput(err)
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Run it with: worldtick-sim run %s\n", path, shellescape.Quote(path))
			return nil
		},
	}
}

func writeStarter(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name a new file, as in: worldtick-sim init other.yaml", path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(scenario.Starter)
	return errors.Join(err, file.Close())
}
