package plan

import (
	"cmp"
	"slices"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Sidecar is Istio's resource of that name. Its zero value stands for having none.
type Sidecar struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec *networking.Sidecar `json:"spec"`
}

func (s Sidecar) String() string { return s.Namespace + "/" + s.Name }

// sidecarOf finds the one Sidecar that Istio applies: the oldest that selects the pod, else the namespace's default,
// else the mesh's.
func (p *planner) sidecarOf(podLabels map[string]string) Sidecar {
	rank := func(sidecar Sidecar) int {
		switch {
		case sidecar.Namespace != p.Namespace:
			return 2
		case sidecar.Spec.GetWorkloadSelector() == nil:
			return 1
		default:
			return 0
		}
	}
	var candidates []Sidecar
	for _, sidecar := range p.Mesh.Sidecars {
		selector := sidecar.Spec.GetWorkloadSelector()
		if selector == nil || sidecar.Namespace == p.Namespace && selects(selector.GetLabels(), podLabels) {
			candidates = append(candidates, sidecar)
		}
	}
	if len(candidates) == 0 {
		return Sidecar{}
	}
	return slices.MinFunc(candidates, func(a, b Sidecar) int {
		return cmp.Or(rank(a)-rank(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// checkProxyHidden reports a Sidecar under which the pods would get no endpoints for the proxy.
func (p *planner) checkProxyHidden(binding *Binding, selector labels.Set, pods []*corev1.Pod) (hidden bool) {
	if len(pods) == 0 {
		pods = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: selector}}}
	}
	for _, pod := range pods {
		if sidecar := p.sidecarOf(pod.Labels); !p.showsProxy(sidecar) {
			binding.report(ProxyHidden, "Sidecar %s hides the proxy from the pods of Service %s. Add %q to its egress hosts.",
				sidecar, binding.Ref.Name, p.Install.Namespace+"/"+p.Install.ProxyHost())
			return true
		}
	}
	return false
}

func (p *planner) showsProxy(sidecar Sidecar) bool {
	egress := sidecar.Spec.GetEgress()
	return len(egress) == 0 || slices.ContainsFunc(egress, func(listener *networking.IstioEgressListener) bool {
		port := listener.GetPort().GetNumber()
		return (port == 0 || int64(port) == int64(p.Install.ProxyPort)) && p.importsProxy(listener.GetHosts())
	})
}

// importsProxy reads hosts of the form namespace/name, in which a leading ~ excludes.
func (p *planner) importsProxy(hosts []string) bool {
	imported := false
	for _, host := range hosts {
		host, excluded := strings.CutPrefix(host, "~")
		namespace, name, _ := strings.Cut(host, "/")
		if namespace == "." {
			namespace = p.Namespace
		}
		if slices.Contains([]string{"", "*", p.Install.Namespace}, namespace) && hostMatches(name, p.Install.ProxyHost()) {
			if excluded {
				return false
			}
			imported = true
		}
	}
	return imported
}

// readsHTTP is false if the Sidecar lists the inbound ports itself, and port is not an HTTP one among them.
func (s Sidecar) readsHTTP(port int32) bool {
	ingress := s.Spec.GetIngress()
	return len(ingress) == 0 || slices.ContainsFunc(ingress, func(listener *networking.IstioIngressListener) bool {
		return int64(listener.GetPort().GetNumber()) == int64(port) && (!isOpaque(listener.GetPort().GetProtocol()) ||
			strings.EqualFold(listener.GetPort().GetProtocol(), "https") && listener.GetTls() != nil)
	})
}
