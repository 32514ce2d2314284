package plan_test

import (
	"encoding/json"
	"os"
	"regexp"

	luajson "github.com/alicebob/miniredis/v2/gopher-json"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/plan"
)

// captured lists the first group of each match in a file.
func captured(file, expression string) (found []string) {
	GinkgoHelper()
	text, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	for _, match := range regexp.MustCompile(expression).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	Expect(found).NotTo(BeEmpty())
	return found
}

var _ = Describe("The page on status", func() {
	const page = "../../docs/status.md"

	It("explains every reason", func() {
		Expect(captured(page, "(?m)^\\| `([A-Z]\\w+)` \\|")).To(ConsistOf(captured("problem.go", `Reason = "(\w+)"`)))
	})

	// Argo CD runs its checks with the same interpreter.
	health := func(policy *v1alpha1.IdempotencyPolicy) string {
		text, err := json.Marshal(policy)
		Expect(err).NotTo(HaveOccurred())
		state := lua.NewState()
		defer state.Close()
		object, err := luajson.Decode(state, text)
		Expect(err).NotTo(HaveOccurred())
		state.SetGlobal("obj", object)
		Expect(state.DoString(captured(page, "(?s)_IdempotencyPolicy: \\|\n(.*?)```")[0])).To(Succeed())
		return state.GetField(state.Get(-1), "status").String()
	}

	DescribeTable("has a health check for Argo CD", func(manifest, want string) {
		verdict := verdictOn(planOf(manifest+policy("wallet", walletService, deposit)), "wallet")
		Expect(health(verdict.Source)).To(Equal("Progressing"))

		verdict.Source.Status = verdict.Status(plan.Progress{Obstacle: func(plan.Seat) *plan.Problem { return nil }})
		Expect(health(verdict.Source)).To(Equal(want))

		verdict.Source.Generation++
		Expect(health(verdict.Source)).To(Equal("Progressing"))
	},
		Entry("in force", wallet, "Healthy"),
		Entry("waiting for its target", "", "Progressing"),
		Entry("stalled", service("wallet", "{}", httpPort), "Degraded"),
	)
})
