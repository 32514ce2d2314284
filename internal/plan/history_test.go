package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/snapshot"
)

// after plans a manifest with no more memory than the stored form of the plan before.
func after(previous *plan.Plan, manifest string, now time.Time, attached ...string) *plan.Plan {
	GinkgoHelper()
	recalled, err := snapshot.Decode(previous.ConfigMap)
	Expect(err).NotTo(HaveOccurred())
	in := input(manifest)
	in.Previous, in.Now, in.Attached = *recalled, now, sets.New(attached...)
	return planFor(in)
}

var _ = Describe("A plan that follows another", func() {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	const edited = "wallet, generation: 2"

	It("rejects an edit that would take a route from its policy", func() {
		rival := wallet + policy("a", walletService, refund)
		second := after(planOf(rival+policy("wallet", walletService, deposit)), rival+policy(edited, walletService, refund), noon)
		Expect(verdictOn(second, "wallet").Rejection).To(HaveField("Reason", plan.Conflicted))
		Expect(seating(second)).To(ConsistOf("app=wallet 8080: a/refund wallet/deposit"))
	})

	It("takes a rejected edit once its target exists", func() {
		moved := wallet + policy(edited, "{kind: Service, name: bank}", deposit)
		rejected := after(planOf(wallet+policy("wallet", walletService, deposit)), moved, noon)
		Expect(seating(rejected)).To(ConsistOf("app=wallet 8080: wallet/deposit"))
		Expect(seating(after(rejected, moved+service("bank", "{app: bank}", httpPort), noon))).To(ConsistOf("app=bank 8080: wallet/deposit"))
	})

	It("lets an unsound policy be mended step by step", func() {
		first := planOf(wallet + policy("wallet", "{kind: Service, name: walet}, {kind: Service, name: bnak}", deposit))
		second := after(first, wallet+policy(edited, walletService+", {kind: Service, name: bnak}", deposit), noon)
		Expect(seating(second)).To(ConsistOf("app=wallet 8080: wallet/deposit"))
	})

	It("keeps a former target until its filter is off, Envoy has drained and its longest run is over", func() {
		first := planOf(wallet + policy("wallet", walletService, "{name: slow, timeout: 2m, waitForResult: 5s}"))
		stuck := after(first, wallet, noon.Add(-time.Hour), first.Targets[0].ID)
		Expect(stuck.Snapshot.Targets).To(ConsistOf(HaveField("Expires", BeZero())))

		draining, end := after(stuck, wallet, noon), noon.Add(3*time.Minute+5*time.Second)
		Expect(after(draining, wallet, end.Add(-time.Second)).Snapshot.Targets).To(ConsistOf(HaveField("Members", HaveLen(1))))
		Expect(after(draining, wallet, end).Snapshot.Empty()).To(BeTrue())
	})

	It("takes a draining target back", func() {
		manifest := wallet + policy("wallet", walletService, deposit)
		draining := after(planOf(manifest), wallet, noon)
		Expect(after(draining, manifest, noon).Snapshot.Targets).To(ConsistOf(HaveField("Expires", BeZero())))
	})

	// A gateway's configuration outlives an upgrade, during which old and new proxies must both know it.
	It("gives a route the token and the ID that earlier releases did", func() {
		target := planOf(object("HTTPRoute", "wallet", "{}") + policy("wallet", walletRoute, deposit)).Targets[0]
		Expect(target.Token).To(Equal("hapax-d70bfd37e3d4930a296c0e4d34456642"))
		Expect(target.ID).To(Equal("gateway/a118bf2be055f7af7f3055f7b50085ce"))
	})

	It("is the same when a route's rules change places, since the gateway hears of that first", func() {
		policies := policy("a", "{kind: HTTPRoute, name: wallet, sectionName: read}", deposit) + policy("b", "{kind: HTTPRoute, name: wallet, sectionName: pay}", refund)
		first := planOf(object("HTTPRoute", "wallet", "{rules: [{name: read}, {name: pay}]}") + policies)
		Expect(after(first, object("HTTPRoute", "wallet", "{rules: [{name: pay}, {name: read}]}")+policies, noon).ConfigMap).To(Equal(first.ConfigMap))
	})
})
