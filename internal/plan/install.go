package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"time"
)

// Install describes one installation of Hapax and the cluster around it.
type Install struct {
	// Namespace holds the operator and the proxy.
	Namespace           string
	ProxyService        string
	ProxyPort           int32
	ProxyServiceAccount string

	RootNamespace string
	TrustDomain   string
	ClusterDomain string
	// Drain is how long Envoy keeps serving old connections after a listener has changed.
	Drain time.Duration

	// Key is the secret from which every token is derived.
	Key []byte
	// Edition stands for the listener and clusters that this release and these settings give a sidecar. Editing those
	// would cancel runs, so the edition is part of a target's identity, and a new one replaces the target.
	Edition string
}

// ProxyHost is the proxy's name in the mesh.
func (i *Install) ProxyHost() string {
	return i.ProxyService + "." + i.Namespace + ".svc." + i.ClusterDomain
}

// Token is the secret of one subject. It is a DNS label, as on Envoy Gateway it has to be the name of a Service.
func (i *Install) Token(subject string) string {
	mac := hmac.New(sha256.New, i.Key)
	mac.Write([]byte(subject))
	return "hapax-" + hex.EncodeToString(mac.Sum(nil)[:16])
}

var tokens = regexp.MustCompile(`hapax-[0-9a-f]{32}`)

// HideTokens makes a message of the API server's or Envoy Gateway's fit for a condition or a log.
func HideTokens(message string) string { return tokens.ReplaceAllString(message, "<token>") }
