package controllers_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// expectRepaired damages an object, and waits until it has its spec and labels back.
func expectRepaired(object *unstructured.Unstructured, damage func(client.Object)) {
	GinkgoHelper()
	damage(object.DeepCopy())
	Eventually(func(g Gomega) {
		repaired := object.DeepCopy()
		g.Expect(cluster.Get(ctx, client.ObjectKeyFromObject(object), repaired)).To(Succeed())
		g.Expect(repaired.Object["spec"]).To(Equal(object.Object["spec"]))
		g.Expect(repaired.GetLabels()).To(Equal(object.GetLabels()))
		g.Expect(revisionOf(repaired)).To(BeNumerically(">", revisionOf(object)))
	}).Should(Succeed())
}

func by(edit string) func(client.Object) { return func(object client.Object) { patch(object, edit) } }

func secretNamed(name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}
}

func dataOf(name string) (map[string][]byte, error) {
	secret := secretNamed(name)
	err := cluster.Get(ctx, client.ObjectKeyFromObject(secret), secret)
	return secret.Data, err
}

var _ = Describe("What the operator made", func() {
	var shop tenant
	BeforeEach(func() { shop = newTenant() })

	DescribeTable("is repaired", func(damage func(client.Object)) {
		shop.protect()
		expectRepaired(shop.attachment(), damage)
		expectRepaired(shop.support()[0], damage)
	},
		Entry("when it is deleted", remove),
		Entry("when a field is changed", by("{spec: {workloadSelector: {labels: {app: other}}}}")),
		Entry("when a field is added", by("{spec: {priority: 7}}")),
		Entry("when its labels are removed", by("{metadata: {labels: null}}")),
	)

	It("gets its snapshot back, with the generation that a rejected edit left in force", func() {
		shop.protect()
		patch(shop.policy("wallet"), badJSONPath)
		shop.expectUnready("wallet", "EditRejected", "")
		good := must(shop.snapshot())

		for _, damage := range []func(client.Object){remove, by("{binaryData: null}"), by("{metadata: {labels: null}}")} {
			damage(good.DeepCopy())
			Eventually(shop.snapshot).Should(And(HaveField("BinaryData", good.BinaryData), HaveField("Labels", good.Labels)))
		}
	})

	It("gets a deleted Secret back as it was", func() {
		Expect(dataOf("hapax-token")).To(HaveKeyWithValue("key", HaveLen(26)))
		Expect(dataOf("hapax-self-test")).To(HaveKeyWithValue("token", HaveLen(26)))
		before := must(dataOf("hapax-redis"))
		Expect(before).To(HaveKeyWithValue("password", MatchRegexp(`^[A-Z0-9]{26}$`)))

		remove(secretNamed("hapax-redis"))
		Eventually(dataOf).WithArguments("hapax-redis").Should(Equal(before))
	})

	It("is replaced, never edited, when the token's key changes, and both tokens work meanwhile", func() {
		old := shop.protect()
		patch(shop.policy("wallet"), "{spec: {timeout: 10m}}")
		shop.expectReady("wallet")
		support := shop.support()[0]

		whileStopped(func() { patch(secretNamed("hapax-token"), "{stringData: {key: "+string(shop)+"}}") })
		Eventually(func() string { return targetOf(shop.attachment()) }).ShouldNot(Equal(old))
		Expect(shop.support()).To(And(HaveLen(2), ContainElement(support)))
		for _, object := range shop.support() {
			target, _ := cluster.replicas[0].registry.Lookup(targetOf(object))
			Expect(target.Admits(tokenOf(object))).To(BeTrue())
		}
	})

	It("is not put back into a namespace that is being deleted", func() {
		shop.protect()
		// No controller empties the namespace here, so the spec does.
		remove(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(shop)}})
		Eventually(func() error {
			return cluster.Create(ctx, &corev1.ConfigMap{ObjectMeta: shop.meta("probe")}, client.DryRunAll)
		}).ShouldNot(Succeed())
		remove(shop.attachment())
		shop.expectUnready("wallet", "ApplyFailed", "being deleted")

		remove(shop.policy("wallet"))
		Eventually(shop.hasSnapshot).Should(BeFalse())
	})
})
