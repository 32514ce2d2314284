// Package record holds what Hapax remembers about a key, and the format in which it is stored.
package record

import (
	"time"

	"hapax.dev/hapax/internal/header"
)

// Space is one set of records.
type Space struct {
	Namespace string
	Keyspace  string
	// Observed keeps what Observe mode writes apart from the records that are enforced.
	Observed bool
}

// ID names one record.
type ID struct {
	Space
	Scope []string
	Key   string
}

// Fingerprint tells requests apart.
type Fingerprint struct {
	// Canonical is the request under the policy's hashing rules.
	Canonical [32]byte
	// Raw covers the body's exact bytes, so that an identical retry matches after the rules were edited.
	Raw [16]byte
}

// Matches reports whether two fingerprints are of the same request.
func (f Fingerprint) Matches(other Fingerprint) bool {
	return f.Canonical == other.Canonical || f.Raw == other.Raw
}

// State is the stage that a key has reached.
type State string

// The states. A FAILED record without an answer is one whose outcome is unknown.
const (
	Processing State = "PROCESSING"
	Completed  State = "COMPLETED"
	Failed     State = "FAILED"
)

// Cause says why a record is FAILED.
type Cause string

// The causes. All but FailedAnswer leave the outcome unknown.
const (
	FailedAnswer Cause = "failed-answer"
	TimedOut     Cause = "timeout"
	Reset        Cause = "reset"
	CutOff       Cause = "cut-off"
	ClientLeft   Cause = "client-left"
	OwnerDied    Cause = "owner-died"
)

// Omission says why an answer's headers and body were not kept.
type Omission string

// The omissions.
const (
	TooLarge    Omission = "too-large"
	EventStream Omission = "event-stream"
	Erased      Omission = "erased"
	Observed    Omission = "observed"
)

// Answer is what the service said.
type Answer struct {
	// Status is the HTTP status; for gRPC, the HTTP equivalent of its code.
	Status   int
	Headers  header.List
	Body     []byte
	Trailers header.List
	// Omitted is empty if the answer is whole and can be replayed.
	Omitted Omission
}

// Request describes the request that ran, for the people who look into a failure.
type Request struct {
	Route  string
	Method string
	// Path has no query, which may hold secrets.
	Path      string
	RequestID string
}

// Owner is the random token of one claim.
type Owner [12]byte

// Record is what is known about one key. Its times are on Redis's clock.
type Record struct {
	State       State
	Cause       Cause
	Owner       Owner
	Key         string
	ScopeDigest [16]byte
	Request     Request
	Fingerprint Fingerprint
	Attempts    int

	Created time.Time
	// LeaseEnd is set while the state is Processing, and Completed after that.
	LeaseEnd  time.Time
	Completed time.Time
	// Deadline is when the latest run's timeout is over.
	Deadline time.Time
	Expires  time.Time

	// Answer is nil while the request runs, and when its outcome is unknown.
	Answer *Answer
}
