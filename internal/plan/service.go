package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Argo Rollouts rewrites this label in a Service's selector at every release. Following it would leave each new
// release unprotected for a moment.
const rolloutLabel = "rollouts-pod-template-hash"

// Mesh is what decides where Istio applies a filter in a namespace.
type Mesh struct {
	Services []corev1.Service
	Pods     []corev1.Pod
	// Sidecars are those of the namespace and of Istio's root namespace.
	Sidecars []Sidecar
}

func (p *planner) resolveService(binding *Binding) []*Target {
	service := p.usableService(binding)
	if service == nil {
		return nil
	}
	selector := labels.Set(maps.Clone(service.Spec.Selector))
	if len(selector) > 1 {
		delete(selector, rolloutLabel)
	}
	pods := p.Mesh.podsOf(selector)
	names := sets.New[string]()
	for _, pod := range pods {
		names.Insert(pod.Name)
	}

	var targets []*Target
	for _, port := range httpPorts(binding, service) {
		for _, number := range p.portNumbers(binding, port, pods) {
			target := p.Install.WorkloadTarget(p.Namespace, &Workload{Selector: selector, Port: number, pods: names})
			target.Held = p.checkProxyHidden(binding, selector, pods)
			p.checkPods(binding, slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return podPort(pod, port) != number }), number)
			targets = append(targets, target)
		}
	}
	return targets
}

func (p *planner) usableService(binding *Binding) *corev1.Service {
	name := binding.Ref.Name
	if p.Mesh == nil {
		binding.report(IstioNotInstalled, "A Service is protected by Istio's sidecars, and this cluster has no EnvoyFilter API. Install Istio, or target an HTTPRoute on Envoy Gateway.")
		return nil
	}
	if p.Namespace == p.Install.RootNamespace {
		binding.report(RootNamespace, "A filter in Istio's root namespace %s would apply to pods in every namespace. Move the workload and its policy to another one.", p.Namespace)
		return nil
	}
	for i := range p.Mesh.Services {
		service := &p.Mesh.Services[i]
		if service.Name != name {
			continue
		}
		if len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
			binding.report(NoSelector, "Service %s selects no pods by label, so there is no sidecar to configure. Target a Service that has a selector.", name)
			return nil
		}
		return service
	}
	binding.report(TargetNotFound, "Service %s is not in namespace %s. Create it, or correct targetRefs.", name, p.Namespace)
	return nil
}

func (m *Mesh) podsOf(selector labels.Set) []*corev1.Pod {
	var pods []*corev1.Pod
	for i := range m.Pods {
		pod := &m.Pods[i]
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && selects(selector, pod.Labels) {
			pods = append(pods, pod)
		}
	}
	return pods
}

func httpPorts(binding *Binding, service *corev1.Service) []corev1.ServicePort {
	section := binding.Ref.SectionName
	ports := slices.DeleteFunc(slices.Clone(service.Spec.Ports), func(port corev1.ServicePort) bool { return section != "" && port.Name != section })
	if len(ports) == 0 && section != "" {
		binding.report(TargetNotFound, "Service %s has no port named %s. Set sectionName to the name of one of its ports, or leave it out.", service.Name, section)
		return nil
	}
	if ports = slices.DeleteFunc(ports, func(port corev1.ServicePort) bool { return !speaksHTTP(port) }); len(ports) == 0 {
		binding.report(PortNotHTTP, "Istio passes the targeted ports of Service %s through as TCP or TLS, without reading requests. "+
			"If the service speaks plain HTTP or gRPC there, set the port's appProtocol to http or grpc.", service.Name)
	}
	return ports
}

// speaksHTTP follows Istio's choice of protocol, in which a port that declares none is sniffed.
func speaksHTTP(port corev1.ServicePort) bool {
	declared := port.Name
	if port.AppProtocol != nil {
		declared = *port.AppProtocol
	}
	declared, _, _ = strings.Cut(declared, "-")
	serverSpeaksFirst := []int32{25, 53, 3306, 27017}
	return (port.Protocol == "" || port.Protocol == corev1.ProtocolTCP) &&
		(isHTTP(declared) || !isOpaque(declared) && !slices.Contains(serverSpeaksFirst, port.Port))
}

func isHTTP(protocol string) bool {
	return slices.Contains([]string{"http", "http2", "http_proxy", "grpc", "grpc-web", "kubernetes.io/h2c", "kubernetes.io/ws"}, strings.ToLower(protocol))
}

func isOpaque(protocol string) bool {
	return slices.Contains([]string{"tcp", "udp", "tls", "https", "mongo", "mysql", "redis", "kubernetes.io/wss"}, strings.ToLower(protocol))
}

// portNumbers resolves a Service's target port. During a rollout one name can stand for several numbers.
func (p *planner) portNumbers(binding *Binding, port corev1.ServicePort, pods []*corev1.Pod) []int32 {
	if port.TargetPort.Type == intstr.Int {
		return []int32{podPort(nil, port)}
	}
	found := sets.New[int32]()
	for _, pod := range pods {
		found.Insert(podPort(pod, port))
	}
	numbers, key := sets.List(found.Delete(0)), binding.Ref.Name+"/"+port.TargetPort.StrVal
	if len(pods) == 0 {
		// The filter stays, so that the first pod to come back starts with it.
		numbers = p.Previous.Ports[key]
	}
	if len(numbers) == 0 {
		binding.report(NoPods, "Service %s sends traffic to the port named %s, and no pod that it selects has one. Start the pods, or give targetPort as a number.",
			binding.Ref.Name, port.TargetPort.StrVal)
		return nil
	}
	p.ports[key] = numbers
	return numbers
}

// podPort returns the number on which a pod gets a Service port's traffic, or 0.
func podPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		if port.TargetPort.IntVal == 0 {
			return port.Port
		}
		return port.TargetPort.IntVal
	}
	return NamedPort(pod, port.TargetPort.StrVal)
}
