// Package envoygateway holds the few fields of Envoy Gateway's API that Hapax reads or writes. Envoy Gateway's own
// module would bring a whole control plane with it.
package envoygateway

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

var groupVersion = schema.GroupVersion{Group: "gateway.envoyproxy.io", Version: "v1alpha1"}

// The kinds.
var (
	ExtensionPolicyKind = groupVersion.WithKind("EnvoyExtensionPolicy")
	TrafficPolicyKind   = groupVersion.WithKind("BackendTrafficPolicy")
	ProxyKind           = groupVersion.WithKind("EnvoyProxy")
)

// ExtensionPolicy is an EnvoyExtensionPolicy.
type ExtensionPolicy struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   ExtensionPolicySpec    `json:"spec"`
	Status gatewayv1.PolicyStatus `json:"status"`
}

// ExtensionPolicySpec says where a policy applies, and which processors it calls.
type ExtensionPolicySpec struct {
	Targets `json:",inline"`

	ExtProc []ExtProc `json:"extProc,omitempty"`
}

// Targets are the three ways in which a policy says where it applies.
type Targets struct {
	TargetRef       *gatewayv1.LocalPolicyTargetReferenceWithSectionName  `json:"targetRef,omitempty"`
	TargetRefs      []gatewayv1.LocalPolicyTargetReferenceWithSectionName `json:"targetRefs,omitempty"`
	TargetSelectors []TargetSelector                                      `json:"targetSelectors,omitempty"`
}

// TargetSelector chooses targets by their labels.
type TargetSelector struct {
	metav1.LabelSelector `json:",inline"`

	Kind       string           `json:"kind"`
	Namespaces *TargetNamespace `json:"namespaces,omitempty"`
}

// TargetNamespace widens a selector beyond its policy's namespace, unless From is Same.
type TargetNamespace struct {
	From string `json:"from"`
}

// ExtProc is one external processor.
type ExtProc struct {
	BackendRefs     []gatewayv1.BackendRef `json:"backendRefs"`
	BackendSettings BackendSettings        `json:"backendSettings"`
	FailOpen        bool                   `json:"failOpen"`
	StatusOnError   int32                  `json:"statusOnError"`
	MessageTimeout  gatewayv1.Duration     `json:"messageTimeout"`
	ProcessingMode  ProcessingMode         `json:"processingMode"`
	Metadata        Metadata               `json:"metadata"`
}

// BackendSettings configure the processor's cluster.
type BackendSettings struct {
	CircuitBreaker CircuitBreaker `json:"circuitBreaker"`
}

// CircuitBreaker bounds what one Envoy sends to the processor at once.
type CircuitBreaker struct {
	MaxConnections      int64 `json:"maxConnections"`
	MaxPendingRequests  int64 `json:"maxPendingRequests"`
	MaxParallelRequests int64 `json:"maxParallelRequests"`
	MaxParallelRetries  int64 `json:"maxParallelRetries"`
}

// ProcessingMode says what the processor is sent.
type ProcessingMode struct {
	Request  Phase `json:"request"`
	Response Phase `json:"response"`
}

// Phase is one direction of an exchange.
type Phase struct {
	Body       BodyMode `json:"body"`
	Attributes []string `json:"attributes,omitempty"`
}

// BodyMode is how a body reaches the processor.
type BodyMode string

// The modes that get a body past the gateway's 32 KiB buffer.
const (
	// Streamed shows each chunk on its way, and no trailers.
	Streamed BodyMode = "Streamed"
	// FullDuplex hands over body and trailers, and forwards what comes back. Envoy Gateway forbids FailOpen with it.
	FullDuplex BodyMode = "FullDuplexStreamed"
)

// Metadata names the namespaces of dynamic metadata that the processor reads and writes.
type Metadata struct {
	AccessibleNamespaces []string `json:"accessibleNamespaces,omitempty"`
	WritableNamespaces   []string `json:"writableNamespaces,omitempty"`
}

// TrafficPolicy is a BackendTrafficPolicy.
type TrafficPolicy struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec TrafficPolicySpec `json:"spec"`
}

// TrafficPolicySpec says where the gateway sends a failed request again.
type TrafficPolicySpec struct {
	Targets `json:",inline"`

	// MergeType is empty if a route's policy replaces its Gateway's whole.
	MergeType string `json:"mergeType,omitempty"`
	Retry     *Retry `json:"retry,omitempty"`
}

// Retry is the gateway's own retrying. Without triggers it covers a 503 and a broken gRPC call.
type Retry struct {
	NumRetries *int32 `json:"numRetries,omitempty"`
	RetryOn    struct {
		Triggers []string `json:"triggers,omitempty"`
	} `json:"retryOn"`
}

// Proxy is an EnvoyProxy.
type Proxy struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec ProxySpec `json:"spec"`
}

// ProxySpec holds the changes to Envoy Gateway's order of filters.
type ProxySpec struct {
	FilterOrder []FilterPosition `json:"filterOrder,omitempty"`
}

// FilterPosition moves the filter Name before or after another.
type FilterPosition struct {
	Name   string `json:"name"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}
