package cli

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"hapax.dev/hapax/internal/hooks"
)

func hookCommands() []*cobra.Command {
	group := newGroupCommand("hook", "What the Helm chart's hooks run", newTestHookCommand(), newUninstallHookCommand())
	group.Hidden = true
	return []*cobra.Command{group}
}

func newTestHookCommand() *cobra.Command {
	var address, tokenFile string
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Send one key through the proxy and Redis, and see its retry replayed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := os.ReadFile(tokenFile)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
			defer cancel()
			return hooks.SelfTest{Address: address, Token: strings.TrimSpace(string(token))}.Run(ctx, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&address, "proxy", "", "the proxy's gRPC `address`")
	cmd.Flags().StringVar(&tokenFile, "token-file", "", "the proxy's --self-test-token-file")
	cobra.CheckErr(cmd.MarkFlagRequired("proxy"))
	cobra.CheckErr(cmd.MarkFlagRequired("token-file"))
	return cmd
}

func newUninstallHookCommand() *cobra.Command {
	// Helm gives a hook five minutes, and shows nothing of one that it gave up on.
	guard := hooks.UninstallGuard{Wait: 4 * time.Minute}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Fail while an Envoy may still call the proxy",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := config.GetConfig()
			if err != nil {
				return err
			}
			if guard.Client, err = metadata.NewForConfig(cluster); err != nil {
				return err
			}
			return guard.Check(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&guard.Namespace, "namespace", "hapax-system", "the operator's namespace")
	return cmd
}
