package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IdempotencyPolicy makes a retried request run at most once, and gives the retry the first answer.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=idem,categories=hapax
// +kubebuilder:metadata:labels="gateway.networking.k8s.io/policy=Direct"
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.targetRefs[*].name`
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.status.mode`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.spec.scope == oldSelf.spec.scope || (has(self.spec.keyspace) ? self.spec.keyspace : self.metadata.name) != (has(oldSelf.spec.keyspace) ? oldSelf.spec.keyspace : self.metadata.name)",message="changing scope forgets every live key: to confirm that, set spec.keyspace to a new name in the same edit",fieldPath=".spec.scope"
type IdempotencyPolicy struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec says which requests are protected, and how.
	// +required
	Spec IdempotencyPolicySpec `json:"spec"`

	// Status says whether the policy is in force.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status IdempotencyPolicyStatus `json:"status,omitzero"`
}

// IdempotencyPolicyList is a list of policies.
//
// +kubebuilder:object:root=true
type IdempotencyPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []IdempotencyPolicy `json:"items"`
}

// IdempotencyPolicySpec says which requests are protected, and how.
type IdempotencyPolicySpec struct {
	// TargetRefs are the Services (Istio sidecars), or else the HTTPRoutes and GRPCRoutes (Envoy Gateway), to protect.
	// They are in the policy's namespace. Outside a cluster they are ignored and may be left out.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(t, t.kind == 'Service') || self.all(t, t.kind != 'Service')",message="Services and routes cannot be mixed: write one policy for each"
	TargetRefs []TargetRef `json:"targetRefs,omitempty"`

	// Scope says whose key it is. Callers whose values differ never see each other's answers, and a request that lacks
	// a value is refused. Changing it forgets every live key, so keyspace must change in the same edit.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="size(self) == 1 || self.all(s, s.from != 'Shared')",message="Shared must stand alone: remove it, or remove the other entries"
	Scope []ScopeSource `json:"scope"`

	// Keyspace names the set of records, within the namespace. Default: the policy's name.
	// Set it to keep the records across a rename. Changing it forgets every live key.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Keyspace string `json:"keyspace,omitempty"`

	// Routes select the requests to protect. The first match wins, and other requests pass untouched.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1000
	Routes []Route `json:"routes"`

	Settings `json:",inline"`
}

// TargetKind is the kind of object that a policy protects.
// +kubebuilder:validation:Enum=Service;HTTPRoute;GRPCRoute
type TargetKind string

// The kinds of target.
const (
	TargetService   TargetKind = "Service"
	TargetHTTPRoute TargetKind = "HTTPRoute"
	TargetGRPCRoute TargetKind = "GRPCRoute"
)

// TargetRef names an object in the policy's namespace, as Gateway API policies do.
//
// +kubebuilder:validation:XValidation:rule="!has(self.group) || (self.kind == 'Service' ? size(self.group) == 0 : self.group == 'gateway.networking.k8s.io')",message="the group does not fit the kind: leave it out",fieldPath=".group"
type TargetRef struct {
	// Group is the target's API group. It follows from the kind, and may be left out.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`

	// Kind is Service, HTTPRoute or GRPCRoute.
	// +required
	Kind TargetKind `json:"kind"`

	// Name is the target's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// SectionName is the name of one port of a Service, or of one rule of a route. Default: all of them.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	SectionName string `json:"sectionName,omitempty"`
}

// ScopeFrom is where a scope value is read.
// +kubebuilder:validation:Enum=JWTClaim;Header;Cookie;PeerIdentity;Shared
type ScopeFrom string

// The sources of a scope value.
const (
	ScopeFromJWTClaim     ScopeFrom = "JWTClaim"
	ScopeFromHeader       ScopeFrom = "Header"
	ScopeFromCookie       ScopeFrom = "Cookie"
	ScopeFromPeerIdentity ScopeFrom = "PeerIdentity"
	ScopeFromShared       ScopeFrom = "Shared"
)

// ScopeSource is one part of a caller's identity.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || self.from in ['PeerIdentity', 'Shared']",message="add the name of the claim, header or cookie",fieldPath=".name",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.name) || !(self.from in ['PeerIdentity', 'Shared'])",message="PeerIdentity and Shared take no name: remove it",fieldPath=".name",reason=FieldValueForbidden
// +kubebuilder:validation:XValidation:rule="!has(self.name) || !(self.from in ['Header', 'Cookie']) || self.name.matches('^[-A-Za-z0-9!#$%&*+.^_|~]+$')",message="not a header or cookie name: use letters, digits and hyphens, with no space or colon",fieldPath=".name"
type ScopeSource struct {
	// From is JWTClaim (of a token that Envoy verified), Header, Cookie, PeerIdentity (the URI in the caller's mTLS
	// certificate) or Shared (all callers share one set of keys).
	// +required
	From ScopeFrom `json:"from"`

	// Name is the claim, header or cookie.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name,omitempty"`
}
