package plan_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/plan/plantest"
)

func TestPlan(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Plan")
}

const (
	walletService = "{kind: Service, name: wallet}"
	walletRoute   = "{kind: HTTPRoute, name: wallet}"
	deposit       = "{name: deposit, path: {value: /deposit}}"
	refund        = "{name: refund, path: {value: /refund}}"
	httpPort      = "{name: http, port: 80, targetPort: 8080}"
)

var wallet = service("wallet", "{app: wallet}", httpPort)

// object takes the rest of the metadata after the name, as in "waf, namespace: edge".
func object(kind, name, spec string) string {
	return fmt.Sprintf("---\n{kind: %s, metadata: {name: %s}, spec: %s}\n", kind, name, spec)
}

func service(name, selector, ports string) string {
	return object("Service", name, fmt.Sprintf("{selector: %s, ports: [%s]}", selector, ports))
}

func pod(name string) string {
	return object("Pod", name, "{containers: [{name: app}, {name: istio-proxy}]}")
}

// policy makes policies of one age, so their names decide between them.
func policy(name, targets, routes string) string {
	return object("IdempotencyPolicy", name, fmt.Sprintf("{targetRefs: [%s], scope: [{from: Shared}], routes: [%s]}", targets, routes))
}

func input(manifest string) *plan.Input {
	GinkgoHelper()
	in, err := plantest.Input(manifest)
	Expect(err).NotTo(HaveOccurred())
	return in
}

func planFor(in *plan.Input) *plan.Plan {
	GinkgoHelper()
	planned, err := plan.Make(in)
	Expect(err).NotTo(HaveOccurred())
	return planned
}

func planOf(manifest string) *plan.Plan {
	GinkgoHelper()
	return planFor(input(manifest))
}

// findings lists the problems and warnings of a policy, each as "Reason: message".
func findings(planned *plan.Plan, name string) []string {
	GinkgoHelper()
	var found []string
	for _, binding := range verdictOn(planned, name).Bindings {
		for _, problem := range append(binding.Problems, binding.Warnings...) {
			found = append(found, string(problem.Reason)+": "+problem.Message)
		}
	}
	return found
}

func verdictOn(planned *plan.Plan, name string) (verdict plan.Verdict) {
	GinkgoHelper()
	Expect(planned.Verdicts).To(ContainElement(HaveField("Source.Name", name), &verdict))
	return verdict
}

// expectFinding expects one finding that starts with want, or none if want is empty.
func expectFinding(planned *plan.Plan, name, want string) {
	GinkgoHelper()
	if want == "" {
		Expect(findings(planned, name)).To(BeEmpty())
	} else {
		Expect(findings(planned, name)).To(ConsistOf(HavePrefix(want)))
	}
}

// seating describes each target as "place: policy/route ...".
func seating(planned *plan.Plan) []string {
	var lines []string
	for _, target := range planned.Targets {
		var words []string
		if workload := target.Workload; workload != nil {
			words = append(words, fmt.Sprintf("%s %d:", workload.Selector, workload.Port))
		} else {
			words = append(words, path.Join(target.Route.Name, target.Route.Rule)+":")
		}
		for _, route := range target.Router().Routes() {
			words = append(words, route.Policy.Name+"/"+route.Name)
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}
