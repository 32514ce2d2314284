package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IdempotencyPolicyStatus says whether the policy is in force.
type IdempotencyPolicyStatus struct {
	// ObservedGeneration is the generation that the conditions describe, or -1 until the operator has seen the policy.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// EnforcedGeneration is the generation that traffic gets. It stays behind when an edit is rejected.
	// +optional
	EnforcedGeneration int64 `json:"enforcedGeneration,omitempty"`

	// Mode is the mode of the routes in force: Enforce, Observe or Mixed.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	Mode string `json:"mode,omitempty"`

	// Conditions are Accepted, Ready and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
