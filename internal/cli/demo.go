package cli

import (
	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/demo"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Take a narrated tour through real Envoy, with a sample payment service",
		Args:  cobra.NoArgs,
	}
	envoyPath := addEnvoyPathFlag(cmd)
	keep := cmd.Flags().Bool("keep", false, "stay up after the tour, and print curl lines to try")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return demo.Run(cmd.Context(), demo.Options{EnvoyPath: *envoyPath, Keep: *keep, Out: cmd.OutOrStdout(), Logs: cmd.ErrOrStderr()})
	}
	return cmd
}
