// Package cli is the hapax command line.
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

const (
	exitFine    = 0
	exitFinding = 1
	exitMisuse  = 2
)

// version is set by the linker in release builds.
var version string

// errReported ends a command whose output has already described the finding.
var errReported = errors.New("reported")

// misuseError is a command line that makes no sense, as opposed to a finding.
type misuseError struct{ error }

func misuse(format string, args ...any) error { return misuseError{fmt.Errorf(format, args...)} }

// Main runs the command named by the process's arguments, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal starts a drain, and a second one ends the process.
	context.AfterFunc(ctx, stop)

	root := newRootCommand()
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitFine
	case errors.Is(err, errReported):
		return exitFinding
	case !started || errors.As(err, new(misuseError)):
		root.PrintErrf("hapax: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitMisuse
	default:
		root.PrintErrf("hapax: %v\n", err)
		return exitFinding
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "hapax",
		Short:         "Make a retried request run at most once, and give the retry the first answer",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newDemoCommand(), newRunCommand(), newProxyCommand(), newOperatorCommand(),
		newValidateCommand(), newRenderCommand(), newExplainCommand(),
		newKeysCommand(), newFailuresCommand(),
	)
	root.AddCommand(hookCommands()...)
	return root
}

// newGroupCommand makes a command that only holds others. Cobra alone would answer a mistyped one with exit code 0.
func newGroupCommand(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return misuse("%s needs a subcommand", use) },
	}
	group.AddCommand(commands...)
	return group
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
