package render

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/wire"
)

// The kinds that support an EnvoyExtensionPolicy, in the operator's namespace.
var (
	ServiceKind        = corev1.SchemeGroupVersion.WithKind("Service")
	ReferenceGrantKind = schema.GroupVersionKind{Group: gatewayv1.GroupName, Version: "v1beta1", Kind: "ReferenceGrant"}
)

const (
	// The default stops at 1,024 requests. The proxy has limits of its own, with a clearer answer.
	gatewayConcurrency = 100_000

	// How long the gateway waits for each of the proxy's replies. In full duplex it waits without limit.
	closedReplyTimeout = "30s"
	openReplyTimeout   = "5s"
)

// gatewayObjects spells out the schemas' defaults, so that what is stored compares equal to what is rendered.
func gatewayObjects(install *plan.Install, target *plan.Target) (Objects, error) {
	service, serviceErr := tokenService(install, target)
	grant, grantErr := referenceGrant(install, target)
	attachment, attachmentErr := extensionPolicy(install, target)
	return Objects{Support: []*unstructured.Unstructured{service, grant}, Attachment: attachment}, errors.Join(serviceErr, grantErr, attachmentErr)
}

// tokenService exists for its name, which Envoy Gateway sends as the authority of each stream. So that no pod can
// learn the name, it has no address or endpoint for DNS to tell of, and Istio keeps it from every sidecar.
func tokenService(install *plan.Install, target *plan.Target) (*unstructured.Unstructured, error) {
	meta := supportMeta(target, install.Namespace, target.Token)
	meta.Annotations["networking.istio.io/exportTo"] = "~"
	return newObject(ServiceKind, meta, corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
		SessionAffinity: corev1.ServiceAffinityNone, InternalTrafficPolicy: new(corev1.ServiceInternalTrafficPolicyCluster),
		Ports: []corev1.ServicePort{{Name: "grpc", Protocol: corev1.ProtocolTCP, Port: install.ProxyPort, TargetPort: intstr.FromInt32(install.ProxyPort)}},
	})
}

func referenceGrant(install *plan.Install, target *plan.Target) (*unstructured.Unstructured, error) {
	from, service := envoygateway.ExtensionPolicyKind, gatewayv1.Kind(ServiceKind.Kind)
	return newObject(ReferenceGrantKind, supportMeta(target, install.Namespace, target.Token), gatewayv1.ReferenceGrantSpec{
		From: []gatewayv1.ReferenceGrantFrom{{Group: gatewayv1.Group(from.Group), Kind: gatewayv1.Kind(from.Kind), Namespace: gatewayv1.Namespace(target.Namespace)}},
		To: []gatewayv1.ReferenceGrantTo{
			{Kind: service, Name: new(gatewayv1.ObjectName(target.Token))},
			{Kind: service, Name: new(gatewayv1.ObjectName(install.ProxyService))},
		},
	})
}

func extensionPolicy(install *plan.Install, target *plan.Target) (*unstructured.Unstructured, error) {
	route := gatewayv1.LocalPolicyTargetReferenceWithSectionName{LocalPolicyTargetReference: gatewayv1.LocalPolicyTargetReference{
		Group: gatewayv1.GroupName, Kind: gatewayv1.Kind(target.Route.Kind), Name: gatewayv1.ObjectName(target.Route.Name),
	}}
	if target.Route.Rule != "" {
		route.SectionName = new(gatewayv1.SectionName(target.Route.Rule))
	}
	return newObject(envoygateway.ExtensionPolicyKind, attachmentMeta(target), envoygateway.ExtensionPolicySpec{
		Targets: envoygateway.Targets{TargetRefs: []gatewayv1.LocalPolicyTargetReferenceWithSectionName{route}},
		ExtProc: []envoygateway.ExtProc{processor(install, target)},
	})
}

// processor depends on the policies as little as it can, since a change to it drains the gateway's connections.
func processor(install *plan.Install, target *plan.Target) envoygateway.ExtProc {
	backend := func(name string, weight int32) gatewayv1.BackendRef {
		return gatewayv1.BackendRef{Weight: &weight, BackendObjectReference: gatewayv1.BackendObjectReference{
			Group: new(gatewayv1.Group("")), Kind: new(gatewayv1.Kind(ServiceKind.Kind)),
			Namespace: new(gatewayv1.Namespace(install.Namespace)), Name: gatewayv1.ObjectName(name), Port: new(install.ProxyPort),
		}}
	}
	processor := envoygateway.ExtProc{
		// The first backend gives the authority. With weight 0 it needs no endpoints, and gets no traffic.
		BackendRefs: []gatewayv1.BackendRef{backend(target.Token, 0), backend(install.ProxyService, 1)},
		BackendSettings: envoygateway.BackendSettings{CircuitBreaker: envoygateway.CircuitBreaker{
			MaxConnections: gatewayConcurrency, MaxPendingRequests: gatewayConcurrency,
			MaxParallelRequests: gatewayConcurrency, MaxParallelRetries: gatewayConcurrency,
		}},
		StatusOnError:  http.StatusServiceUnavailable,
		MessageTimeout: closedReplyTimeout,
		ProcessingMode: envoygateway.ProcessingMode{
			Request:  envoygateway.Phase{Body: envoygateway.FullDuplex, Attributes: []string{wire.AttributePeer}},
			Response: envoygateway.Phase{Body: envoygateway.Streamed, Attributes: []string{wire.AttributeDetails, wire.AttributeAttempts}},
		},
		Metadata: envoygateway.Metadata{AccessibleNamespaces: []string{wire.JWTNamespace}, WritableNamespaces: []string{wire.Namespace}},
	}
	switch {
	case target.CarriesGRPC():
		processor.ProcessingMode.Response.Body = envoygateway.FullDuplex
	case target.FailsOpen():
		processor.ProcessingMode.Request.Body, processor.FailOpen, processor.MessageTimeout = envoygateway.Streamed, true, openReplyTimeout
	}
	return processor
}
