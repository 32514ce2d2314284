package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Settings may stand on the policy and on each route. None has a schema default, which on a route would mask the
// policy's value.
type Settings struct {
	// Mode is Enforce, or Observe, which changes no request or response and counts what Enforce would have done.
	// Default: Enforce.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Key says where the idempotency key is. Default: the header Idempotency-Key.
	// +optional
	Key *KeySource `json:"key,omitempty"`

	// OnMissingKey is Reject (400), or Allow, which lets a request without a key pass unprotected. Default: Reject.
	// +optional
	OnMissingKey Admission `json:"onMissingKey,omitempty"`

	// TTL is how long a key is remembered after its run ends, from 1s to 8760h. Default: 24h.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('8760h')",message="must be from 1s to 8760h"
	TTL Duration `json:"ttl,omitempty"`

	// Hashing says what makes two requests with one key the same request. Default: method, path, query and body.
	// +optional
	Hashing *Hashing `json:"hashing,omitempty"`

	// Execution is Detached (the run outlives a caller who leaves), Inline (it ends with the caller's connection) or
	// Auto (Detached where the data plane and the request allow it). Default: Auto.
	// +optional
	Execution Execution `json:"execution,omitempty"`

	// Timeout is the longest that a request may run, from 100ms to 10m. Past it the outcome is unknown. Default: 60s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms') && duration(self) <= duration('10m')",message="must be from 100ms to 10m"
	Timeout Duration `json:"timeout,omitempty"`

	// WaitForResult is how long a duplicate waits for the first answer before it gets 409, at most 1m. Default: 0s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="duration(self) <= duration('1m')",message="must be at most 1m"
	WaitForResult Duration `json:"waitForResult,omitempty"`

	// ReleaseOn lists the answers which mean that nothing happened, so that the key may run again. It beats failOn.
	// Default: ["401", "403", "429"]. An empty list means none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	ReleaseOn []StatusPattern `json:"releaseOn,omitzero"`

	// FailOn lists the answers that make a record FAILED. Default: ["5xx"]. An empty list means none.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	FailOn []StatusPattern `json:"failOn,omitzero"`

	// OnFailed is what a retry gets after an answer in failOn: Replay of that answer, or Retry, a new run.
	// Default: Replay.
	// +optional
	OnFailed FailedAction `json:"onFailed,omitempty"`

	// OnUnknown is what a retry gets when nobody knows whether the first run took effect: Block (500), or Retry, a new
	// run once the first one's timeout is over. Retry can run a request twice. Default: Block.
	// +optional
	OnUnknown UnknownAction `json:"onUnknown,omitempty"`

	// OnUnavailable applies when Redis or the proxy is down: Reject (503), or Allow, which lets requests pass
	// unprotected. Default: Reject.
	// +optional
	OnUnavailable Admission `json:"onUnavailable,omitempty"`

	// MaxRequestSize is the largest request body, in bytes or with a unit, at most 8Mi. A larger one gets 413.
	// Default: 1Mi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? (self >= 1 && self <= 8388608) : (!quantity(self).isLessThan(quantity('1')) && !quantity(self).isGreaterThan(quantity('8Mi')))",message="must be from 1 byte to 8Mi"
	MaxRequestSize *intstr.IntOrString `json:"maxRequestSize,omitempty"`

	// MaxResponseSize is the largest answer body to store, in bytes or with a unit, at most 8Mi. The first caller still
	// gets a larger one, and a retry gets 410. Default: 1Mi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[0-9]{1,10}(\.[0-9]{1,3})?(Ki|Mi|Gi|k|M|G)?$`
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? (self >= 1 && self <= 8388608) : (!quantity(self).isLessThan(quantity('1')) && !quantity(self).isGreaterThan(quantity('8Mi')))",message="must be from 1 byte to 8Mi"
	MaxResponseSize *intstr.IntOrString `json:"maxResponseSize,omitempty"`
}

// Duration is a length of time in h, m, s and ms, such as 90s or 1h30m.
// +kubebuilder:validation:MaxLength=28
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(h|m|s|ms)){1,4}$`
type Duration string

// StatusPattern is an HTTP status, such as "429", or a class, such as "5xx".
// +kubebuilder:validation:MaxLength=3
// +kubebuilder:validation:Pattern=`^[2-5]([0-9]{2}|xx)$`
type StatusPattern string

// Mode says whether a policy acts or only counts.
// +kubebuilder:validation:Enum=Enforce;Observe
type Mode string

// The modes.
const (
	ModeEnforce Mode = "Enforce"
	ModeObserve Mode = "Observe"
)

// Admission is what becomes of a request that cannot be protected.
// +kubebuilder:validation:Enum=Reject;Allow
type Admission string

// The admissions.
const (
	AdmissionReject Admission = "Reject"
	AdmissionAllow  Admission = "Allow"
)

// Execution says whether a run outlives its caller.
// +kubebuilder:validation:Enum=Auto;Detached;Inline
type Execution string

// The ways to run a request.
const (
	ExecutionAuto     Execution = "Auto"
	ExecutionDetached Execution = "Detached"
	ExecutionInline   Execution = "Inline"
)

// FailedAction is what a retry gets after a failed answer.
// +kubebuilder:validation:Enum=Replay;Retry
type FailedAction string

// The actions after a failed answer.
const (
	FailedReplay FailedAction = "Replay"
	FailedRetry  FailedAction = "Retry"
)

// UnknownAction is what a retry gets after a run whose outcome is unknown.
// +kubebuilder:validation:Enum=Block;Retry
type UnknownAction string

// The actions after an unknown outcome.
const (
	UnknownBlock UnknownAction = "Block"
	UnknownRetry UnknownAction = "Retry"
)
