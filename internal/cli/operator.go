package cli

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"hapax.dev/hapax/controllers"
	"hapax.dev/hapax/internal/plan"
)

func newOperatorCommand() *cobra.Command {
	var install plan.Install
	var options controllers.Options
	kubeconfig := clientcmd.NewDefaultClientConfigLoadingRules()
	cmd := &cobra.Command{
		Use:   "operator",
		Short: "Attach a cluster's policies to Istio sidecars and Envoy Gateway",
		Long: `Attach a cluster's policies to Istio sidecars and Envoy Gateway.

The Helm chart runs this command. A cluster has room for one installation.`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	addProxyPlaceFlags(flags, &install, "namespace")
	addMeshFlags(flags, &install)
	flags.StringVar(&kubeconfig.ExplicitPath, "kubeconfig", "", "the cluster to work on (default: $KUBECONFIG, ~/.kube/config, or the pod's own)")
	flags.StringVar(&options.MetricsAddress, "metrics", ":9090", "the address of /metrics, /healthz and /readyz")
	flags.BoolVar(&options.LeaderElection, "leader-elect", true, "act only while holding the lease, so that several operators may run")
	flags.StringVar(&options.TokenSecret, "token-secret", "hapax-token", "the Secret from which Envoy's tokens are derived; made if missing")
	flags.StringVar(&options.RedisSecret, "redis-secret", "", "a Secret to make, with a password for the bundled Redis")
	flags.StringVar(&options.SelfTestSecret, "self-test-secret", "", "a Secret to make, with a token for helm test")
	flags.DurationVar(&options.EnvoyDrain, "envoy-drain", time.Minute, "how long Envoy keeps old connections after a filter is taken off")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := checkInstall(&install); err != nil {
			return err
		}
		if options.EnvoyDrain < 0 {
			return misuse("--envoy-drain cannot be negative")
		}
		if options.Config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(kubeconfig, nil).ClientConfig(); err != nil {
			return fmt.Errorf("find a cluster: %w", err)
		}
		options.Namespace, options.ProxyService, options.ProxyPort = install.Namespace, install.ProxyService, install.ProxyPort
		options.ProxyServiceAccount, options.IstioRootNamespace = install.ProxyServiceAccount, install.RootNamespace
		options.TrustDomain, options.ClusterDomain = install.TrustDomain, install.ClusterDomain

		options.Log = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		runtimelog.SetLogger(logr.FromSlogHandler(options.Log.Handler()))
		klog.SetSlogLogger(options.Log)
		return controllers.Run(cmd.Context(), options)
	}
	return cmd
}

func addProxyPlaceFlags(flags *pflag.FlagSet, install *plan.Install, namespaceFlag string) {
	flags.StringVar(&install.Namespace, namespaceFlag, "hapax-system", "the namespace of the operator and the proxy")
	flags.StringVar(&install.ProxyService, "proxy-service", "hapax-proxy", "the Service of the proxy")
	flags.Int32Var(&install.ProxyPort, "proxy-port", 9002, "the gRPC port of that Service")
}

func addMeshFlags(flags *pflag.FlagSet, install *plan.Install) {
	flags.StringVar(&install.ProxyServiceAccount, "proxy-service-account", "hapax-proxy", "the proxy's service account, which sidecars expect in its certificate")
	flags.StringVar(&install.RootNamespace, "istio-root-namespace", "istio-system", "Istio's root namespace")
	flags.StringVar(&install.TrustDomain, "trust-domain", "cluster.local", "Istio's trust domain")
	flags.StringVar(&install.ClusterDomain, "cluster-domain", "cluster.local", "the cluster's DNS domain")
}

// checkInstall catches what would otherwise show only as a filter that cannot reach the proxy.
func checkInstall(install *plan.Install) error {
	for _, name := range []string{install.Namespace, install.ProxyService} {
		if mistakes := validation.IsDNS1123Label(name); len(mistakes) > 0 {
			return misuse("%q cannot name the proxy's namespace or Service: %s", name, strings.Join(mistakes, "; "))
		}
	}
	return checkPort("--proxy-port", install.ProxyPort)
}

func checkPort(flag string, port int32) error {
	if mistakes := validation.IsValidPortNum(int(port)); len(mistakes) > 0 {
		return misuse("%s %s", flag, mistakes[0])
	}
	return nil
}
