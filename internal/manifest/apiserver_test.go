package manifest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/manifest"
)

var _ = Describe("Check and a real API server", Ordered, ContinueOnFailure, func() {
	const policies = "/apis/hapax.dev/v1alpha1/namespaces/default/idempotencypolicies"
	var server rest.Interface
	cluster := manifest.Options{Cluster: true}

	BeforeAll(func() {
		environment := &envtest.Environment{CRDDirectoryPaths: []string{"../../config/crd/bases"}, ErrorIfCRDPathMissing: true}
		environment.ControlPlaneStartTimeout, environment.ControlPlaneStopTimeout = 3*time.Minute, time.Minute
		environment.CRDInstallOptions.MaxTime = time.Minute
		config, err := environment.Start()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(environment.Stop)
		server = discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient()
	})

	// create sends JSON and asks for strictness, as kubectl does.
	create := func(ctx SpecContext, text string) (v1alpha1.IdempotencyPolicySpec, error) {
		GinkgoHelper()
		body, err := yaml.YAMLToJSON([]byte(text))
		Expect(err).NotTo(HaveOccurred())
		answer, err := server.Post().AbsPath(policies).Param("dryRun", "All").Param("fieldValidation", "Strict").Body(body).DoRaw(ctx)
		var stored v1alpha1.IdempotencyPolicy
		if err == nil {
			Expect(json.Unmarshal(answer, &stored)).To(Succeed())
		}
		return stored.Spec, err
	}
	beRefused := Or(MatchError(apierrors.IsInvalid, "IsInvalid"), MatchError(apierrors.IsBadRequest, "IsBadRequest"))

	DescribeTable("admit, with the same defaults", func(ctx SpecContext, c policyCase) {
		report := check(c.text, cluster)
		Expect(report.Mistakes).To(BeEmpty())
		Expect(create(ctx, c.text)).To(Equal(report.Policies[0].Spec))
	}, casesIn("testdata/valid/*"))

	DescribeTable("refuse", func(ctx SpecContext, c policyCase) {
		Expect(lines(check(c.text, cluster).Mistakes)).To(And(Not(BeEmpty()), Equal(c.errors)))
		err := server.Post().AbsPath(policies).Param("dryRun", "All").Param("fieldValidation", "Strict").
			SetHeader("Content-Type", "application/yaml").Body([]byte(c.text)).Do(ctx).Error()
		Expect(err).To(beRefused)
	}, casesIn("testdata/invalid/*"))

	DescribeTable("differ where the schema cannot see the mistake", func(ctx SpecContext, c policyCase) {
		Expect(lines(check(c.text, cluster).Mistakes)).To(And(Not(BeEmpty()), Equal(c.errors)))
		Expect(create(ctx, c.text)).Error().NotTo(HaveOccurred())
	}, casesIn("testdata/unusable/*"))

	DescribeTable("agree on an edit", func(ctx SpecContext, c policyCase) {
		before, after, _ := strings.Cut(c.text, "---\n")
		edit := manifest.Options{Cluster: true, Previous: check(before, cluster).Policies}
		Expect(lines(check(after, edit).Mistakes)).To(Equal(c.errors))

		apply := func(text string) error {
			return server.Patch(types.ApplyPatchType).AbsPath(policies, "payments").Param("fieldManager", "test").Body([]byte(text)).Do(ctx).Error()
		}
		Expect(apply(before)).To(Succeed())
		DeferCleanup(func(ctx SpecContext) error { return server.Delete().AbsPath(policies, "payments").Do(ctx).Error() })
		if len(c.errors) == 0 {
			Expect(apply(after)).To(Succeed())
		} else {
			Expect(apply(after)).To(MatchError(ContainSubstring("changing scope forgets every live key")))
		}
	}, casesIn("testdata/edits/*"))

	It("admit 1,000 routes that use every rule, within the budget for CEL, and refuse one more", func(ctx SpecContext) {
		var text strings.Builder
		text.WriteString(strings.Replace(minimal, "routes: [{name: pay}]", "targetRefs: [{kind: Service, name: payments}]\n  routes:", 1))
		for i := range 1000 {
			fmt.Fprintf(&text, `  - {name: r%d, path: {type: Template, value: "/%0200d/{id}"}, key: {name: X-Key}, hashing: {include: [$.a]},
     ttl: 1h, timeout: 1s, waitForResult: 1s, maxRequestSize: 1Mi, maxResponseSize: 1Mi}`+"\n", i, i)
		}
		Expect(check(text.String(), cluster).Mistakes).To(BeEmpty())
		Expect(create(ctx, text.String())).Error().NotTo(HaveOccurred())

		text.WriteString("  - {name: last}\n")
		Expect(lines(check(text.String(), cluster).Mistakes)).To(ConsistOf(ContainSubstring("spec.routes: must have at most 1000 items")))
		Expect(create(ctx, text.String())).Error().To(beRefused)
	})
})
