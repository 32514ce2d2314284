package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Reason is the reason of a condition. Users' alerts depend on these words.
type Reason string

// Reasons why something in a spec is refused.
const (
	Invalid             Reason = "Invalid"
	DetachedUnsupported Reason = "DetachedUnsupported"
	SnapshotTooLarge    Reason = "SnapshotTooLarge"
	TargetNotFound      Reason = "TargetNotFound"
	NoSelector          Reason = "NoSelector"
	RootNamespace       Reason = "RootNamespace"
	PortNotHTTP         Reason = "PortNotHTTP"
	Conflicted          Reason = "Conflicted"
	ForeignPolicy       Reason = "ForeignPolicy"
)

// Reasons why a policy is not in force, although its spec may be sound.
const (
	EditRejected             Reason = "EditRejected"
	IstioNotInstalled        Reason = "IstioNotInstalled"
	EnvoyGatewayNotInstalled Reason = "EnvoyGatewayNotInstalled"
	NoPods                   Reason = "NoPods"
	NoSidecar                Reason = "NoSidecar"
	PortNotCaptured          Reason = "PortNotCaptured"
	ProxyHidden              Reason = "ProxyHidden"
	ProxyUnavailable         Reason = "ProxyUnavailable"
	ReplicaBehind            Reason = "ReplicaBehind"
	ApplyFailed              Reason = "ApplyFailed"
	GatewayPending           Reason = "GatewayPending"
	GatewayRejected          Reason = "GatewayRejected"
	Deleting                 Reason = "Deleting"
)

// Reasons for a warning.
const (
	GatewayRetries          Reason = "GatewayRetries"
	RunsBeforeAuthorization Reason = "RunsBeforeAuthorization"
	FailsClosed             Reason = "FailsClosed"
)

// Refusal reports whether the reason makes Accepted false.
func (r Reason) Refusal() bool {
	return slices.Contains([]Reason{
		Invalid, DetachedUnsupported, SnapshotTooLarge, TargetNotFound, NoSelector, RootNamespace, PortNotHTTP, Conflicted, ForeignPolicy,
	}, r)
}

// Passing reports whether the reason tends to go away by itself. A target, for one, often comes in the same apply as
// its policy, and a deployment tool should not give up on it.
func (r Reason) Passing() bool {
	return slices.Contains([]Reason{TargetNotFound, NoPods, ProxyUnavailable, ReplicaBehind, ApplyFailed, GatewayPending, Deleting}, r)
}

// Problem is a reason, and a message that gives the cause and the cure.
type Problem struct {
	Reason  Reason
	Message string
}

// Problemf makes a problem.
func Problemf(reason Reason, format string, args ...any) Problem {
	return Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Some names the first few of a list, to keep a message short and steady.
func Some(names []string) string {
	const shown = 3
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Shorten cuts a message to at most limit bytes.
func Shorten(message string, limit int) string {
	const ellipsis = "…"
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(ellipsis)], "") + ellipsis
}
