package chart_test

import (
	"context"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("An API server that enforces restricted Pod Security", func() {
	// Pod Security only warns of a workload, and this cluster has no controller to make its pods.
	admit := func(ctx context.Context, name string, pod corev1.Pod) error {
		pod.Name, pod.Namespace = name, namespace
		if name == "hapax-redis" && len(pod.Spec.Volumes) == 1 {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-hapax-redis-0"},
			}})
		}
		return cluster.Create(ctx, &pod, client.DryRunAll)
	}

	DescribeTable("admits every object and pod", func(ctx context.Context, rendered func() objects, pods int) {
		all := rendered()
		for name, object := range all {
			// The Prometheus Operator's CRDs are not at hand.
			if object.GroupVersionKind().Group != "monitoring.coreos.com" && object.GetKind() != "Namespace" {
				Expect(apply(ctx, object, client.DryRunAll)).To(Succeed(), name)
			}
		}
		Expect(all.pods()).To(HaveLen(pods))
		for name, pod := range all.pods() {
			Expect(admit(ctx, name, pod)).To(Succeed(), name)
		}
	},
		Entry("of the defaults", func() objects { return render() }, 5),
		Entry("of every switch", func() objects { return render(everything) }, 4),
		Entry("of a Redis with no volume", func() objects {
			return render("--set=redis.bundled.persistence.enabled=false,networkPolicy.enabled=true,istio.authorizationPolicies=true", "--set-json=networkPolicy.metricsFrom=[]")
		}, 5),
		Entry("of the kustomize form", func() objects {
			return parse(output(exec.Command("kustomize", "build", "../../config/default")))
		}, 3),
	)

	It("would refuse a pod that may run as root", func(ctx context.Context) {
		pod := render("--set=proxy.podSecurityContext.runAsUser=0").pods()["hapax-proxy"]
		Expect(admit(ctx, "hapax-proxy", pod)).To(MatchError(ContainSubstring("violates PodSecurity")))
	})
})
