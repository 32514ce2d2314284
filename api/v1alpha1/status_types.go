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

	// Conditions are Accepted (nothing in the spec was refused), Ready (this generation is in force on every target),
	// Stalled (a person must act) and, while there is something to warn of, Warning.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Ancestors hold the conditions of each target, as Gateway API policies report them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Ancestors []AncestorStatus `json:"ancestors,omitempty"`
}

// AncestorStatus says whether the policy is in force on one target.
type AncestorStatus struct {
	// AncestorRef is the target. While an edit is rejected, it is a target of the generation that stays in force.
	// +required
	AncestorRef TargetRef `json:"ancestorRef"`

	// ControllerName is hapax.dev/operator.
	// +required
	// +kubebuilder:validation:MaxLength=253
	ControllerName string `json:"controllerName"`

	// Conditions are Accepted and Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The types of condition.
const (
	ConditionAccepted = "Accepted"
	ConditionReady    = "Ready"
	ConditionStalled  = "Stalled"
	ConditionWarning  = "Warning"
)
