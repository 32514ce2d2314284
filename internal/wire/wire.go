// Package wire holds the names on which Envoy's configuration and the proxy agree. Old Envoy configurations talk to
// new proxies, so none of them may change.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Greeting is the gRPC metadata with which Envoy opens a stream. A caller cannot set it. It is one entry, because each
// costs Envoy about a twentieth of what the whole request does.
const Greeting = "x-hapax-stream"

// Greet returns the value of Greeting.
func Greet(role, target, token string) string { return role + ";" + target + ";" + token }

// ReadGreeting is the reverse of Greet.
func ReadGreeting(value string) (role, target, token string) {
	role, value, _ = strings.Cut(value, ";")
	target, token, _ = strings.Cut(value, ";")
	return role, target, token
}

// GatewayTarget is the ID of the target that has a token, for Envoy Gateway, which can send nothing else. The name of
// its route would not do: that holds a rule's position, which changes with an edit that the proxy hears of later.
func GatewayTarget(token string) string {
	digest := sha256.Sum256([]byte(token))
	return "gateway/" + hex.EncodeToString(digest[:16])
}

// The roles of a stream.
const (
	// RoleFront decides on a request, and records its answer when it runs Inline.
	RoleFront = "front"
	// RoleRecord follows the detached copy of a request to the service.
	RoleRecord = "record"
	// RoleDeliver hands a detached gRPC call's answer to its caller.
	RoleDeliver = "deliver"
)

// The headers that carry a detached request from one filter to the next. The service sees none of them.
const (
	HeaderPrefix = "x-hapax-"
	// Step wakes the filters after the front one. A caller can set it too, so they obey only MetadataStep.
	Step   = "x-hapax-step"
	Ticket = "x-hapax-ticket"
	// Replica is the address of the proxy that owns the run.
	Replica = "x-hapax-replica"
	// Destination is the address that the caller dialled, which a sidecar needs to find its service.
	Destination = "x-hapax-destination"
)

// Namespace is the dynamic metadata that the proxy writes.
const Namespace = "hapax"

// The members of Namespace.
const (
	MetadataOutcome = "outcome"
	MetadataPolicy  = "policy"
	MetadataRoute   = "route"
	// MetadataStep tells the filters after the front one what to do.
	MetadataStep      = "step"
	MetadataTicket    = "ticket"
	MetadataReplica   = "replica"
	MetadataTimeoutMS = "timeout_ms"
)

// The values of Step and MetadataStep.
const (
	// StepDetach sends a copy of the request, and answers with a placeholder for the front stream to replace.
	StepDetach = "detach"
	// StepDetachGRPC sends a copy of the request, and leaves the answer to a deliver stream.
	StepDetachGRPC = "detach-grpc"
	// StepPlaceholder only answers with the placeholder.
	StepPlaceholder = "placeholder"
)

// What Envoy tells the proxy beside the request itself.
const (
	AttributePeer     = "connection.uri_san_peer_certificate"
	AttributeDetails  = "response.code_details"
	AttributeAttempts = "upstream.request_attempt_count"
	JWTNamespace      = "envoy.filters.http.jwt_authn"
)

// The built-in target that `helm test` calls. No namespace can have the name of its policy's.
const (
	SelfTestTarget    = "self-test"
	SelfTestNamespace = "hapax.self-test"
	SelfTestPath      = "/self-test"
)
