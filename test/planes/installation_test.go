package planes_test

import (
	"encoding/json"
	"net/http"
	"os"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/plan/plantest"
	"hapax.dev/hapax/internal/render"
	"hapax.dev/hapax/internal/snapshot"
	"hapax.dev/hapax/internal/testbed"
)

// mesh stands in for Istio or Envoy Gateway.
type mesh struct {
	target v1alpha1.TargetRef
	// surroundings returns the manifest of the target.
	surroundings func(testbed.Site) string
	// open prepares the way from a site's address to Envoy, and returns the port for Envoy to listen on.
	open      func(testbed.Site) uint16
	translate func(*installation, []*unstructured.Unstructured) *xdsConfig
}

// installation is Hapax on one site, with the spec in the operator's place.
type installation struct {
	mesh mesh
	// adjust, if set, edits Envoy's configuration last.
	adjust func(*xdsConfig)

	site       testbed.Site
	listenPort uint16
	install    *plan.Install
	planned    *plan.Plan
	xds        *controlPlane
}

func planeOf(m mesh) testbed.Plane {
	return func(site testbed.Site) testbed.Wiring { return (&installation{mesh: m}).wire(site) }
}

func (i *installation) wire(site testbed.Site) testbed.Wiring {
	i.site, i.listenPort, i.install, i.xds = site, i.mesh.open(site), plantest.Install(), startControlPlane()
	i.install.Namespace = newNamespace()
	i.plan(string(must(os.ReadFile(site.PolicyFile))), 1)
	must(apiServer.ConfigMaps(i.install.Namespace).Create(ctx, i.planned.ConfigMap, metav1.CreateOptions{}))
	i.push(i.objects())
	return testbed.Wiring{
		Envoy:      i.xds.bootstrap(),
		ProxyFlags: []string{"--snapshots-namespace", i.install.Namespace},
		ProxyEnv:   []string{"KUBECONFIG=" + kubeconfig},
	}
}

func (i *installation) plan(policy string, generation int64) {
	in := must(plantest.Input(policy + "\n---\n" + i.mesh.surroundings(i.site)))
	in.Install, in.Policies[0].Generation, in.Policies[0].Spec.TargetRefs = i.install, generation, []v1alpha1.TargetRef{i.mesh.target}
	i.planned = must(plan.Make(in))
	Expect(i.planned.Targets).To(HaveLen(1), "%+v", i.planned.Verdicts)
}

func (i *installation) objects() []*unstructured.Unstructured {
	return must(render.Plan(i.install, i.planned))
}

func (i *installation) push(objects []*unstructured.Unstructured) {
	config := i.mesh.translate(i, objects)
	if i.adjust != nil {
		i.adjust(config)
	}
	i.xds.serve(config)
}

// edit keeps the operator's order: the snapshot, its confirmation, the filter.
func (i *installation) edit(bed *testbed.Bed, policy string) {
	i.plan(policy, i.planned.Verdicts[0].Accepted.Generation+1)
	must(apiServer.ConfigMaps(i.install.Namespace).Update(ctx, i.planned.ConfigMap, metav1.UpdateOptions{}))
	for _, replica := range bed.Replicas {
		Eventually(snapshot.Ask).WithArguments(ctx, http.DefaultClient, replica.MetricsAddr, testbed.Namespace).Should(Equal(i.planned.Targets[0].Receipts()))
	}
	i.push(i.objects())
}

func specOf[Spec any](object *unstructured.Unstructured) *Spec {
	spec := new(Spec)
	Expect(json.Unmarshal(must(json.Marshal(object.Object["spec"])), spec)).To(Succeed())
	return spec
}
