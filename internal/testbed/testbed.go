// Package testbed stands real Envoy, real Redis and proxy processes in front of a service, for Ginkgo specs.
// Whatever it starts is stopped when the spec or container that started it ends.
package testbed

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/rogpeppe/go-internal/testscript"

	"hapax.dev/hapax/internal/cli"
	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/standalone"
)

// Main is the TestMain of a suite that uses the testbed. It puts the test binary on PATH as hapax, which saves building one.
func Main(m *testing.M) {
	SetDefaultEventuallyTimeout(redistest.Patience)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	testscript.Main(m, map[string]func(){"hapax": func() { os.Exit(cli.Main()) }})
}

// The namespace and name, and so the keyspace, of what Policy returns.
const (
	Namespace  = "shop"
	PolicyName = "payments"
)

// Policy wraps the lines of a spec, each indented by two spaces, in a whole document.
func Policy(spec string) string {
	return "apiVersion: hapax.dev/v1alpha1\nkind: IdempotencyPolicy\nmetadata: {name: " + PolicyName + ", namespace: " + Namespace + "}\nspec:\n" + spec + "\n"
}

// Options say what to start. Only Policy is required.
type Options struct {
	// Policy is the content of the policy file.
	Policy string
	// Plane defaults to Standalone.
	Plane Plane
	// Replicas defaults to 1.
	Replicas int
	// Upstream is the host:port of a service of the spec's own, in place of a Service.
	Upstream string
	// Redis is the URL of a store of the spec's own, in place of a new server.
	Redis string
	// Flags follow each replica's usual ones, and so override them. ReplicaFlags follow those.
	Flags        []string
	ReplicaFlags func(replica int) []string
	Env          []string
}

// Bed is one Envoy and all that stands behind it.
type Bed struct {
	*Client
	PolicyFile string
	Envoy      *standalone.Envoy
	Replicas   []*Replica
	// Service and Redis are nil if the spec brought its own.
	Service *Service
	Redis   *redistest.Server
}

// Start returns once requests can be sent.
func Start(options Options) *Bed {
	GinkgoHelper()
	bed := &Bed{PolicyFile: filepath.Join(TempDir(), "policy.yaml")}
	bed.EditPolicy(options.Policy)
	if options.Upstream == "" {
		bed.Service = NewService()
		options.Upstream = bed.Service.Addr
	}
	if options.Redis == "" {
		bed.Redis = redistest.Start(redistest.Redis)
		options.Redis = bed.Redis.URL()
	}

	site := Site{
		Listen:     Address(FreeAddress()),
		Upstream:   envoyconfig.Upstream{Scheme: "http", Address: Address(options.Upstream)},
		PolicyFile: bed.PolicyFile,
	}
	for range cmp.Or(options.Replicas, 1) {
		site.Proxies = append(site.Proxies, Address(FreeAddress()))
	}
	if options.Plane == nil {
		options.Plane = Standalone
	}
	wiring := options.Plane(site)

	for i, proxy := range site.Proxies {
		flags := slices.Concat(wiring.ProxyFlags, []string{"--redis", options.Redis, "--drain-delay", "0s"}, options.Flags)
		if options.ReplicaFlags != nil {
			flags = append(flags, options.ReplicaFlags(i)...)
		}
		bed.Replicas = append(bed.Replicas, launchReplica(proxy.String(), flags, slices.Concat(wiring.ProxyEnv, options.Env)))
	}
	for _, replica := range bed.Replicas {
		replica.awaitReady()
	}
	bed.Envoy = StartEnvoy(wiring.Envoy)
	bed.Client = NewClient("http://"+site.Listen.String(), wiring.ClientTLS)
	return bed
}

// EditPolicy replaces the policy file, which the replicas notice in a moment.
func (b *Bed) EditPolicy(content string) {
	GinkgoHelper()
	Expect(os.WriteFile(b.PolicyFile, []byte(content), 0o600)).To(Succeed())
}

// Metric sums a metric over the replicas. See Scrape.
func (b *Bed) Metric(name string, labels ...string) float64 {
	GinkgoHelper()
	sum := 0.0
	for _, replica := range b.Replicas {
		sum += Scrape(replica.MetricsAddr, name, labels...)
	}
	return sum
}

// Address parses host:port.
func Address(text string) envoyconfig.Address {
	GinkgoHelper()
	parsed, err := envoyconfig.ParseAddress(text)
	Expect(err).NotTo(HaveOccurred())
	return parsed
}
