package plan

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	sidecarContainer = "istio-proxy"

	includedPortsAnnotation = "traffic.sidecar.istio.io/includeInboundPorts"
	excludedPortsAnnotation = "traffic.sidecar.istio.io/excludeInboundPorts"
	interceptionAnnotation  = "sidecar.istio.io/interceptionMode"
)

// checkPods reports the pods whose requests on port would never meet the filter.
func (p *planner) checkPods(binding *Binding, pods []*corev1.Pod, port int32) {
	var bare, uncaptured []string
	for _, pod := range pods {
		sidecar := p.sidecarOf(pod.Labels)
		switch {
		case pod.DeletionTimestamp != nil:
		case !hasSidecar(pod):
			bare = append(bare, pod.Name)
		case !sidecar.readsHTTP(port):
			binding.report(PortNotCaptured, "Sidecar %s lists its ingress ports, and %d is not among them as HTTP. Add it, with protocol HTTP or GRPC.", sidecar, port)
			return
		case !captures(pod, port) && len(sidecar.Spec.GetIngress()) == 0:
			uncaptured = append(uncaptured, pod.Name)
		}
	}
	if len(bare) > 0 {
		binding.report(NoSidecar, "Pod %s has no Istio sidecar, so its requests are not protected. Turn on sidecar injection and restart the workload; ambient mode is not supported.", Some(bare))
	}
	if len(uncaptured) > 0 {
		binding.report(PortNotCaptured, "Port %d of pod %s bypasses the sidecar, so its requests are not protected. See the pod's annotations %s, %s and %s.",
			port, Some(uncaptured), excludedPortsAnnotation, includedPortsAnnotation, interceptionAnnotation)
	}
}

func hasSidecar(pod *corev1.Pod) bool {
	for container := range running(pod) {
		if container.Name == sidecarContainer {
			return true
		}
	}
	return false
}

func captures(pod *corev1.Pod, port int32) bool {
	lists := func(ports string) bool {
		return slices.Contains(strings.Split(strings.ReplaceAll(ports, " ", ""), ","), strconv.Itoa(int(port)))
	}
	if pod.Annotations[interceptionAnnotation] == "NONE" {
		return false
	}
	// Exclusions count only against the wildcard.
	if included, limited := pod.Annotations[includedPortsAnnotation]; limited && included != "*" {
		return lists(included)
	}
	return !lists(pod.Annotations[excludedPortsAnnotation])
}

// NamedPort returns the number of a pod's port, or 0.
func NamedPort(pod *corev1.Pod, name string) int32 {
	for container := range running(pod) {
		for _, port := range container.Ports {
			if port.Name == name {
				return port.ContainerPort
			}
		}
	}
	return 0
}

// running yields the containers that last as long as the pod, native sidecars included.
func running(pod *corev1.Pod) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i]) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			container := &pod.Spec.InitContainers[i]
			if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways && !yield(container) {
				return
			}
		}
	}
}

// TrimPod keeps only what a plan reads of a pod, since the operator holds every pod of the cluster.
func TrimPod(pod *corev1.Pod) *corev1.Pod {
	trimmed := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
		Labels: pod.Labels, DeletionTimestamp: pod.DeletionTimestamp,
	}}
	for _, key := range []string{includedPortsAnnotation, excludedPortsAnnotation, interceptionAnnotation} {
		if value, found := pod.Annotations[key]; found {
			metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, key, value)
		}
	}
	for container := range running(pod) {
		trimmed.Spec.Containers = append(trimmed.Spec.Containers, corev1.Container{Name: container.Name, Ports: container.Ports})
	}
	trimmed.Status.Phase = pod.Status.Phase
	return trimmed
}
