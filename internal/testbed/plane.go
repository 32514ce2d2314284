package testbed

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/policyfile"
	"hapax.dev/hapax/internal/standalone"
)

// Site is where the parts of a Bed will stand.
type Site struct {
	Listen     envoyconfig.Address
	Upstream   envoyconfig.Upstream
	Proxies    []envoyconfig.Address
	PolicyFile string
}

// Wiring is how Envoy and the proxies come to enforce a site's policy.
type Wiring struct {
	Envoy      *bootstrapv3.Bootstrap
	ProxyFlags []string
	ProxyEnv   []string
	// ClientTLS is set if Envoy listens with TLS.
	ClientTLS *tls.Config
}

// Plane is a way to configure Envoy.
type Plane func(Site) Wiring

// Token is the one that Standalone uses.
const Token = "a-token-for-the-testbed"

// Standalone is the Plane of `hapax render envoy` and `hapax proxy -f`.
func Standalone(site Site) Wiring {
	GinkgoHelper()
	tokenFile := filepath.Join(TempDir(), "token")
	Expect(os.WriteFile(tokenFile, []byte(Token+"\n"), 0o600)).To(Succeed())
	file, err := policyfile.Open(site.PolicyFile)
	Expect(err).NotTo(HaveOccurred())

	config := envoyconfig.Standalone{Listen: site.Listen, Upstream: site.Upstream, Proxies: site.Proxies, Token: Token, Routes: file.Router().Routes()}
	return Wiring{Envoy: config.Bootstrap(), ProxyFlags: []string{"--filename", site.PolicyFile, "--token-file", tokenFile}}
}

// StandaloneWith is Standalone as an Envoy's owner might edit it.
func StandaloneWith(edit func(*hcmv3.HttpConnectionManager)) Plane {
	return func(site Site) Wiring {
		wiring := Standalone(site)
		EditManager(wiring.Envoy.GetStaticResources().GetListeners()[0], edit)
		return wiring
	}
}

// EditManager edits the HTTP connection manager of a listener that has one filter.
func EditManager(listener *listenerv3.Listener, edit func(*hcmv3.HttpConnectionManager)) {
	GinkgoHelper()
	packed, manager := listener.GetFilterChains()[0].GetFilters()[0].GetTypedConfig(), &hcmv3.HttpConnectionManager{}
	Expect(packed.UnmarshalTo(manager)).To(Succeed())
	edit(manager)
	Expect(packed.MarshalFrom(manager)).To(Succeed())
}

// StartEnvoy runs the Envoy on PATH, with one worker.
func StartEnvoy(config *bootstrapv3.Bootstrap) *standalone.Envoy {
	GinkgoHelper()
	path, err := standalone.FindEnvoy(context.Background(), "")
	Expect(err).NotTo(HaveOccurred())
	envoy, err := standalone.StartEnvoy(context.Background(), path, TempDir(), config, GinkgoWriter, "--concurrency", "1")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(envoy.Stop)
	return envoy
}

// EnvoyStat sums the counters and gauges of Envoy whose names match a regular expression.
func (b *Bed) EnvoyStat(expression string) int {
	GinkgoHelper()
	page, err := b.Envoy.Admin(context.Background(), "/stats?filter="+expression)
	Expect(err).NotTo(HaveOccurred())
	Expect(page).NotTo(BeEmpty(), "Envoy has no statistic like %s", expression)
	sum := 0
	for line := range strings.Lines(page) {
		_, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		value, err := strconv.Atoi(text)
		Expect(err).NotTo(HaveOccurred())
		sum += value
	}
	return sum
}
