package render_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/plan/plantest"
	"hapax.dev/hapax/internal/render"
)

var update = flag.Bool("update", false, "rewrite testdata/*.out.yaml")

func TestRender(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Render")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func rendered(file string) []*unstructured.Unstructured {
	GinkgoHelper()
	in := must(plantest.Input(string(must(os.ReadFile(file)))))
	return must(render.Plan(in.Install, must(plan.Make(in))))
}

var _ = Describe("The generated objects", func() {
	inputs, _ := filepath.Glob("testdata/*.in.yaml")
	for _, input := range inputs {
		It("match the golden file of "+input, func() {
			var text bytes.Buffer
			for _, object := range rendered(input) {
				text.WriteString("---\n")
				text.Write(must(yaml.Marshal(object)))
			}
			golden := strings.Replace(input, ".in.", ".out.", 1)
			if *update {
				Expect(os.WriteFile(golden, text.Bytes(), 0o644)).To(Succeed())
			}
			Expect(strings.Split(text.String(), "\n")).To(BeComparableTo(strings.Split(string(must(os.ReadFile(golden))), "\n")),
				"If the change is meant, run: go test ./internal/render -update")
		})
	}

	It("differ between two policies on a sidecar only in what Envoy takes without a drain", func() {
		undrainable := func(file string) (parts []string) {
			for _, object := range rendered(file) {
				patches, _, err := unstructured.NestedSlice(object.Object, "spec", "configPatches")
				for _, patch := range must(patches, err) {
					if text := string(must(yaml.Marshal(patch))); !strings.HasPrefix(text, "applyTo: EXTENSION_CONFIG") {
						parts = append(parts, text)
					}
				}
			}
			return parts
		}
		Expect(undrainable("testdata/istio.in.yaml")).To(And(Not(BeEmpty()), Equal(undrainable("testdata/istio-shared.in.yaml"))))
	})

	// Istio builds its Envoy with fewer extensions than the one in these tests, and a sidecar refuses the others.
	// Before adding to the list, see extensions_build_config.bzl in istio/proxy, at 1.29.
	It("use only extensions that a sidecar has", func() {
		text := must(yaml.Marshal(append(rendered("testdata/istio.in.yaml"), rendered("testdata/istio-shared.in.yaml")...)))
		var used []string
		for _, match := range regexp.MustCompile(`type\.googleapis\.com/(?:envoy\.)?(?:extensions\.)?([\w.]+)\.v\w+\.`).FindAllSubmatch(text, -1) {
			used = append(used, string(match[1]))
		}
		Expect(used).To(HaveEach(BeElementOf(
			"common.matching", "type.matcher", "upstreams.http", "transport_sockets.tls", "filters.network.http_connection_manager",
			"filters.http.composite", "filters.http.ext_proc", "filters.http.lua", "filters.http.router", "filters.http.set_filter_state",
			"load_balancing_policies.override_host", "load_balancing_policies.round_robin",
		)))
	})

	DescribeTable("are of a new edition when a sidecar's clusters would change", func(change func(*plan.Install), renewed bool) {
		changed := plantest.Install()
		change(changed)
		edition := Equal(must(render.Edition(*plantest.Install())))
		if renewed {
			edition = Not(edition)
		}
		Expect(render.Edition(*changed)).To(edition)
	},
		Entry("the proxy's port", func(install *plan.Install) { install.ProxyPort++ }, true),
		Entry("the trust domain", func(install *plan.Install) { install.TrustDomain = "example.org" }, true),
		Entry("the key", func(install *plan.Install) { install.Key = []byte("other") }, true),
		Entry("not the drain", func(install *plan.Install) { install.Drain++ }, false),
	)
})
