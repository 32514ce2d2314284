package controllers_test

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/render"
	"hapax.dev/hapax/internal/snapshot"
)

// tenant is the namespace of one spec.
type tenant string

func newTenant() tenant {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shop-"}}
	Expect(cluster.Create(ctx, namespace)).To(Succeed())
	DeferCleanup(func() error {
		return cluster.DeleteAllOf(ctx, &v1alpha1.IdempotencyPolicy{}, client.InNamespace(namespace.Name))
	})
	return tenant(namespace.Name)
}

func serviceManifest(name, selector, port string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: %s, ports: [%s]}}\n", name, selector, port)
}

func podManifest(metadata, ports string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: %s, spec: {containers: [{name: app, image: app, ports: [%s]}, {name: istio-proxy, image: istio}]}}\n", metadata, ports)
}

// policyManifest makes a policy with one route, which is named like its path.
func policyManifest(name, target, route string) string {
	return fmt.Sprintf(`---
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: %s}
spec: {targetRefs: [%s], scope: [{from: Shared}], timeout: 100ms, routes: [{name: %[3]s, path: {value: /%[3]s}}]}
`, name, target, route)
}

const (
	httpPort      = "{name: http, port: 80, targetPort: 8080}"
	walletService = "{kind: Service, name: wallet}"
	twoRoutes     = "{spec: {routes: [{name: deposit, path: {value: /deposit}}, {name: refund, path: {value: /refund}}]}}"
	badJSONPath   = `{spec: {hashing: {include: ["$.amount["]}}}`
)

var walletWorkload = serviceManifest("wallet", "{app: wallet}", httpPort) + podManifest("{name: wallet-0, labels: {app: wallet}}", "")

func (t tenant) create(manifest string) []*unstructured.Unstructured {
	GinkgoHelper()
	return cluster.create(string(t), manifest)
}

// protect makes the Service wallet and its policy, and returns the ID of their target.
func (t tenant) protect() string {
	GinkgoHelper()
	t.create(walletWorkload + policyManifest("wallet", walletService, "deposit"))
	t.expectReady("wallet")
	return targetOf(t.attachment())
}

func (t tenant) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: string(t), Name: name}
}

func (t tenant) policy(name string) *v1alpha1.IdempotencyPolicy {
	policy := &v1alpha1.IdempotencyPolicy{ObjectMeta: t.meta(name)}
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(policy), policy)).To(Succeed())
	return policy
}

func (t tenant) service(name string) *corev1.Service {
	return &corev1.Service{ObjectMeta: t.meta(name)}
}

func (t tenant) snapshot() (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{}
	return stored, cluster.Get(ctx, client.ObjectKey{Namespace: home, Name: snapshot.ConfigMapName(string(t))}, stored)
}

func (t tenant) hasSnapshot() (bool, error) {
	_, err := t.snapshot()
	return err == nil, client.IgnoreNotFound(err)
}

// condition reads "Status Reason: message", or "" while the status describes an older generation.
func (t tenant) condition(name, kind string) func() string {
	return func() string {
		policy := t.policy(name)
		found := meta.FindStatusCondition(policy.Status.Conditions, kind)
		if found == nil || found.ObservedGeneration != policy.Generation || policy.Status.ObservedGeneration != policy.Generation {
			return ""
		}
		return fmt.Sprintf("%s %s: %s", found.Status, found.Reason, found.Message)
	}
}

func (t tenant) expectReady(name string) {
	GinkgoHelper()
	Eventually(t.condition(name, "Ready")).Should(HavePrefix("True Attached"))
	Expect(t.policy(name).Status.EnforcedGeneration).To(Equal(t.policy(name).Generation))
}

func (t tenant) expectUnready(name, reason, words string) {
	GinkgoHelper()
	Eventually(t.condition(name, "Ready")).Should(And(HavePrefix("False "+reason+":"), ContainSubstring(words)))
}

func (t tenant) generated(role string) []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, kind := range []schema.GroupVersionKind{render.EnvoyFilterKind, envoygateway.ExtensionPolicyKind, render.ServiceKind, render.ReferenceGrantKind} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		Expect(cluster.List(ctx, list, client.MatchingLabels(label.For(role, string(t))))).To(Succeed())
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	}
	return all
}

func (t tenant) attachments() []*unstructured.Unstructured { return t.generated(label.Attachment) }
func (t tenant) support() []*unstructured.Unstructured     { return t.generated(label.Support) }

func (t tenant) attachment() *unstructured.Unstructured {
	GinkgoHelper()
	attachments := t.attachments()
	Expect(attachments).To(HaveLen(1))
	return attachments[0]
}

func targetOf(object *unstructured.Unstructured) string { return object.GetAnnotations()[label.Target] }

func textOf(object *unstructured.Unstructured) string { return string(must(object.MarshalJSON())) }

func tokenOf(object *unstructured.Unstructured) string {
	return regexp.MustCompile(`hapax-[0-9a-f]{32}`).FindString(textOf(object))
}

// revisionOf orders writes, since one etcd numbers them all.
func revisionOf(object client.Object) int { return must(strconv.Atoi(object.GetResourceVersion())) }

func mergePatch(text string) client.Patch {
	return client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(text))))
}

func patch(object client.Object, text string) {
	GinkgoHelper()
	Expect(cluster.Patch(ctx, object, mergePatch(text))).To(Succeed())
}

func remove(object client.Object) {
	GinkgoHelper()
	Expect(cluster.Delete(ctx, object)).To(Succeed())
}

func expectRoute(target, path, route string) {
	GinkgoHelper()
	for _, replica := range cluster.replicas {
		Eventually(replica.route).WithArguments(target, path).Should(Equal(route))
	}
}

// holdBack keeps snapshots from a replica until the returned function is called.
func holdBack(replica *testReplica) (catchUp func()) {
	replica.lagging.Lock()
	catchUp = sync.OnceFunc(replica.lagging.Unlock)
	DeferCleanup(catchUp)
	return catchUp
}

// whileStopped does something behind the operator's back.
func whileStopped(do func()) {
	cluster.stopOperator()
	defer cluster.startOperator()
	do()
}
