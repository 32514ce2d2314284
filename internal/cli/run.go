package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/internal/standalone"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -f POLICY --upstream URL",
		Short: "Protect one service, with no cluster",
		Long: `Starts Envoy and the proxy in front of one service. The policy's targetRefs are ignored.
Without --redis, records are kept in memory and forgotten on exit.`,
		Example: "  hapax run -f policy.yaml --upstream http://127.0.0.1:3000 --listen :8080 --redis redis://127.0.0.1:6379",
		Args:    cobra.NoArgs,
	}
	readEngine, readEnvoy := addEngineFlags(cmd), addEnvoyFlags(cmd, "")
	envoyPath := addEnvoyPathFlag(cmd)
	metrics := cmd.Flags().String("metrics", "", "`address` of /metrics, /healthz and /readyz (default: none)")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cobra.CheckErr(cmd.MarkFlagRequired("upstream"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options := standalone.Options{EnvoyPath: *envoyPath, EnvoyLogs: cmd.ErrOrStderr()}
		if options.Listen, options.Upstream, err = readEnvoy(); err != nil {
			return err
		}
		if options.Proxy, err = readEngine(); err != nil {
			return err
		}
		options.Proxy.Metrics = *metrics
		options.OnReady = func() {
			options.Proxy.Logger.Info("ready", slog.String("listen", options.Listen.String()), slog.String("upstream", options.Upstream.String()))
		}
		return standalone.Run(cmd.Context(), options)
	}
	return cmd
}

func addEnvoyPathFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("envoy", "", "`path` of Envoy 1.37 or later (default: envoy on PATH)")
}
