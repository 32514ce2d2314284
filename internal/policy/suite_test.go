package policy_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/policy"
)

func TestPolicy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Policy")
}

// compile takes the fields of a spec, as in YAML's {...}. No schema checks them.
func compile(fields string) (*policy.Policy, error) {
	GinkgoHelper()
	source := &v1alpha1.IdempotencyPolicy{}
	Expect(yaml.UnmarshalStrict([]byte("{metadata: {namespace: shop, name: payments}, spec: {"+fields+"}}"), source)).To(Succeed())
	return policy.Compile(source)
}

func mustCompile(fields string) *policy.Policy {
	GinkgoHelper()
	compiled, err := compile(fields)
	Expect(err).NotTo(HaveOccurred())
	return compiled
}

func route(fields string) *policy.Route {
	GinkgoHelper()
	return mustCompile("routes: [{" + fields + "}]").Routes[0]
}
