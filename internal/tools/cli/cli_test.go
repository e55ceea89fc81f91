package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestExitStatus(t *testing.T) {
	for call, want := range map[string]struct {
		status int
		output string
	}{
		"go --to x":          {0, ""},
		"go --to failed":     {1, "tool: it broke\n"},
		"go --to reported":   {1, ""},
		"go --to file":       {2, "tool: a.yaml:3: bad\n"},
		"go":                 {2, "tool: required flag(s) \"to\" not set\nRun 'tool go --help' for usage.\n"},
		"go --to x --nope 1": {2, "tool: unknown flag: --nope\nRun 'tool go --help' for usage.\n"},
		"unheard-of":         {2, "tool: unknown command \"unheard-of\" for \"tool\"\nRun 'tool --help' for usage.\n"},
	} {
		results := map[string]error{"failed": errors.New("it broke"), "reported": ErrReported, "file": BadInput(errors.New("a.yaml:3: bad"))}
		var to string
		var output strings.Builder
		root, command := &cobra.Command{Use: "tool"}, &cobra.Command{Use: "go", RunE: func(*cobra.Command, []string) error { return results[to] }}
		command.Flags().StringVar(&to, "to", "", "")
		_ = command.MarkFlagRequired("to")
		root.AddCommand(command)
		root.SetArgs(strings.Fields(call))
		root.SetErr(&output)
		if status := Execute(root); status != want.status || output.String() != want.output {
			t.Errorf("%s: got %d and %q, want %d and %q", call, status, output.String(), want.status, want.output)
		}
	}
}
