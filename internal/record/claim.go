package record

import (
	"errors"
	"time"
)

// Claim is one request's bid to run under a key. Every later step of that run names the same claim.
type Claim struct {
	ID          ID
	Owner       Owner
	Fingerprint Fingerprint
	Request     Request

	Lease   time.Duration
	Timeout time.Duration
	TTL     time.Duration

	// RetryFailed lets the claim replace a failed answer to the same request.
	RetryFailed bool
	// RetryUnknown lets it replace an unknown outcome of the same request, once that run's deadline has passed.
	RetryUnknown bool
}

// Verdict is the store's reply to a claim.
type Verdict struct {
	// Won is true if the claim holds the key, and its request may run.
	Won bool
	// Found is the record that stood in the way, if the claim lost. One whose lease has lapsed is FAILED by OwnerDied.
	Found *Record
	// Lapsed is true if this claim, won or lost, was the first to see that an earlier run's lease had ended.
	Lapsed bool
	// Now is the time on Redis's clock.
	Now time.Time
}

// Ending is how a run ended.
type Ending struct {
	State State
	Cause Cause
	// Answer is nil if the outcome is unknown.
	Answer *Answer
}

var (
	// ErrUnreadable marks a record of a newer format, a damaged one, or one whose encryption key is not at hand.
	ErrUnreadable = errors.New("the record cannot be read")
	// ErrNotApplied marks a failed step that provably changed nothing. After any other failure it may have been applied.
	ErrNotApplied = errors.New("the store did not take the command")
	// ErrNotOwner marks a step of a run whose key now belongs to someone else.
	ErrNotOwner = errors.New("the key has another owner")
)
