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
	TargetRef       *gatewayv1.LocalPolicyTargetReferenceWithSectionName  `json:"targetRef,omitempty"`
	TargetRefs      []gatewayv1.LocalPolicyTargetReferenceWithSectionName `json:"targetRefs,omitempty"`
	TargetSelectors []TargetSelector                                      `json:"targetSelectors,omitempty"`
	ExtProc         []ExtProc                                             `json:"extProc,omitempty"`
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
	Body       string   `json:"body"`
	Attributes []string `json:"attributes,omitempty"`
}

// Metadata names the namespaces of dynamic metadata that the processor reads and writes.
type Metadata struct {
	AccessibleNamespaces []string `json:"accessibleNamespaces,omitempty"`
	WritableNamespaces   []string `json:"writableNamespaces,omitempty"`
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
