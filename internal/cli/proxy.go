package cli

import (
	"time"

	"github.com/spf13/cobra"

	"hapax.dev/hapax/proxy"
)

const (
	defaultProxyPort   = ":9002"
	defaultMetricsPort = ":9090"
	loopback           = "127.0.0.1"
)

func newProxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy {-f POLICY | --snapshots-namespace NAMESPACE} --redis URL",
		Short: "Serve Envoy's ext_proc calls",
		Long: `With -f, serves an Envoy that you run, configured by "hapax render envoy".
With --snapshots-namespace, serves the policies that the operator publishes there.`,
		Example: "  hapax proxy -f policy.yaml --redis redis://127.0.0.1:6379",
		Args:    cobra.NoArgs,
	}
	flags, readEngine := cmd.Flags(), addEngineFlags(cmd)
	listen := flags.String("listen", "", "`address` at which Envoy reaches the proxy, or unix:PATH (default :9002; with -f, 127.0.0.1:9002)")
	metrics := flags.String("metrics", "", "`address` of /metrics, /healthz and /readyz, or \"\" for none (default :9090; with -f, 127.0.0.1:9090)")
	advertise := flags.String("advertise", "", "this replica's `ip:port` as Envoy knows it, if there is address translation between them")
	namespace := flags.String("snapshots-namespace", "", "the operator's `namespace`")
	tokenFile := flags.String("token-file", "", "`file` with the token that Envoy must present; needed with -f unless --listen is on loopback")
	selfTestFile := flags.String("self-test-token-file", "", "`file` with the token of the target that helm test calls")
	drainDelay := flags.Duration("drain-delay", 2*time.Second, "how long to take new requests after a signal to stop, while Envoy learns of it")
	cobra.CheckErr(flags.MarkHidden("self-test-token-file"))
	cmd.MarkFlagsOneRequired("filename", "snapshots-namespace")
	cmd.MarkFlagsMutuallyExclusive("filename", "snapshots-namespace")
	cmd.MarkFlagsMutuallyExclusive("token-file", "snapshots-namespace")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := readEngine()
		if err != nil {
			return err
		}
		if options.Redis.URL == "" {
			return misuse("say where Redis is, with --redis or HAPAX_REDIS_URL")
		}
		host := ""
		if options.PolicyFile != "" {
			host = loopback
		}
		options.Listen, options.Metrics = host+defaultProxyPort, host+defaultMetricsPort
		if flags.Changed("listen") {
			options.Listen = *listen
		}
		if flags.Changed("metrics") {
			options.Metrics = *metrics
		}
		options.Advertise, options.SnapshotsNamespace, options.DrainDelay = *advertise, *namespace, *drainDelay
		if options.Token, err = readToken(*tokenFile); err != nil {
			return err
		}
		if options.SelfTestToken, err = readToken(*selfTestFile); err != nil {
			return err
		}
		return proxy.Run(cmd.Context(), options)
	}
	return cmd
}
