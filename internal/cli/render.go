package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/policy"
)

func newRenderCommand() *cobra.Command {
	return newGroupCommand("render", "Print the configuration that a policy turns into",
		newRenderEnvoyCommand(), newRenderIstioCommand(), newRenderEnvoyGatewayCommand())
}

func newRenderEnvoyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "envoy -f POLICY",
		Short: "Print a whole Envoy configuration that calls hapax proxy -f",
		Example: `  hapax render envoy -f policy.yaml --upstream http://127.0.0.1:3000 > envoy.yaml
  hapax proxy -f policy.yaml --redis redis://127.0.0.1:6379 &
  envoy -c envoy.yaml`,
		Args: cobra.NoArgs,
	}
	flags, readEnvoy, format := cmd.Flags(), addEnvoyFlags(cmd, "http://127.0.0.1:3000"), addOutputFlag(cmd)
	file := flags.StringP("filename", "f", "", "policy `file`, or - for standard input")
	proxies := flags.StringSlice("proxy", []string{loopback + defaultProxyPort}, "`address` of a proxy replica, or a name for all of them; may be repeated")
	tokenFile := flags.String("token-file", "", "`file` with the proxy's token, which the output then holds")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var config envoyconfig.Standalone
		if config.Listen, config.Upstream, err = readEnvoy(); err != nil {
			return err
		}
		if config.Proxies, err = parseProxies(*proxies); err != nil {
			return err
		}
		if config.Token, err = readToken(*tokenFile); err != nil {
			return err
		}
		if config.Routes, err = loadRoutes(cmd, *file); err != nil {
			return err
		}
		return printBootstrap(cmd, config, *format)
	}
	return cmd
}

func parseProxies(texts []string) ([]envoyconfig.Address, error) {
	if len(texts) == 0 {
		return nil, misuse("--proxy needs an address")
	}
	addresses := make([]envoyconfig.Address, len(texts))
	for i, text := range texts {
		var err error
		if addresses[i], err = envoyconfig.ParseAddress(text); err != nil {
			return nil, misuse("--proxy: %w", err)
		}
		if addresses[i].Socket != "" && len(texts) > 1 {
			return nil, misuse("--proxy: Envoy tells replicas apart by ip:port, so a Unix socket must be the only one")
		}
	}
	return addresses, nil
}

func loadRoutes(cmd *cobra.Command, file string) ([]*policy.Route, error) {
	sources, err := loadPolicyFiles(cmd, []string{file})
	if err != nil {
		return nil, err
	}
	var routes []*policy.Route
	for _, source := range sources {
		compiled, err := policy.Compile(source)
		if err != nil {
			return nil, err
		}
		routes = append(routes, compiled.Routes...)
	}
	return routes, nil
}

func printBootstrap(cmd *cobra.Command, config envoyconfig.Standalone, format outputFormat) error {
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(config.Bootstrap())
	if err != nil {
		return err
	}
	if format == outputJSON {
		return printJSON(cmd.OutOrStdout(), json.RawMessage(text))
	}
	if text, err = yaml.JSONToYAML(text); err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}
