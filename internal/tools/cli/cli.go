// Package cli is what both binaries share: exit statuses, signals and the version.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release build.
var version string

// Version returns the release, or what the Go tool recorded of the build.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

type badInputError struct{ error }

func (e badInputError) Unwrap() error { return e.error }

// BadInput marks an error as a wrong call or a bad file, which exits with status 2.
func BadInput(err error) error {
	if err == nil {
		return nil
	}
	return badInputError{err}
}

// ErrReported fails a run that has already explained itself.
var ErrReported = errors.New("failed")

// Execute runs a command and returns the exit status: 0 for success, 1 for a
// failed run, 2 for a wrong call or a bad file. The command's context ends at
// the first SIGINT or SIGTERM, and a second one kills the process.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.Version = Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	// Cobra checks required flags after this hook, so do it here, where an error still means a wrong call.
	callIsRight := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		callIsRight = err == nil
		return err
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, ErrReported) {
		fmt.Fprintf(root.ErrOrStderr(), "%s: %v\n", root.Name(), err)
	}
	if !callIsRight {
		fmt.Fprintf(root.ErrOrStderr(), "Run '%s --help' for usage.\n", command.CommandPath())
	}
	if !callIsRight || errors.As(err, new(badInputError)) {
		return 2
	}
	return 1
}
