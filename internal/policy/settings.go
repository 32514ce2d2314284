package policy

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
)

// The schema's upper bounds, on which Envoy's buffers and the proxy's drain are sized.
const (
	MaxBodySize = 8 << 20
	MaxTimeout  = 10 * time.Minute
	MaxWait     = time.Minute
)

var builtIn = v1alpha1.Settings{
	Mode:            v1alpha1.ModeEnforce,
	Key:             &v1alpha1.KeySource{},
	OnMissingKey:    v1alpha1.AdmissionReject,
	TTL:             "24h",
	Hashing:         &v1alpha1.Hashing{},
	Execution:       v1alpha1.ExecutionAuto,
	Timeout:         "60s",
	WaitForResult:   "0s",
	ReleaseOn:       []v1alpha1.StatusPattern{"401", "403", "429"},
	FailOn:          []v1alpha1.StatusPattern{"5xx"},
	OnFailed:        v1alpha1.FailedReplay,
	OnUnknown:       v1alpha1.UnknownBlock,
	OnUnavailable:   v1alpha1.AdmissionReject,
	MaxRequestSize:  new(intstr.FromString("1Mi")),
	MaxResponseSize: new(intstr.FromString("1Mi")),
}

// Settings are a route's settings after inheritance.
type Settings struct {
	Observe          bool
	KeyOptional      bool
	RetryFailed      bool
	RetryUnknown     bool
	AllowUnavailable bool
	Execution        v1alpha1.Execution

	TTL           time.Duration
	Timeout       time.Duration
	WaitForResult time.Duration

	ReleaseOn Statuses
	FailOn    Statuses

	MaxRequestSize  int
	MaxResponseSize int
}

// FailsOpen reports whether requests pass when Redis or the proxy is down.
func (s *Settings) FailsOpen() bool { return s.Observe || s.AllowUnavailable }

// Statuses is a set of HTTP statuses and classes.
type Statuses []v1alpha1.StatusPattern

// Has reports whether the set holds status or its class.
func (s Statuses) Has(status int) bool {
	code := strconv.Itoa(status)
	return slices.ContainsFunc(s, func(pattern v1alpha1.StatusPattern) bool {
		return string(pattern) == code || string(pattern) == code[:1]+"xx"
	})
}

func inherit(own, parent v1alpha1.Settings) v1alpha1.Settings {
	// An empty list is a choice, and only a missing one inherits.
	statuses := func(own, parent []v1alpha1.StatusPattern) []v1alpha1.StatusPattern {
		if own == nil {
			return parent
		}
		return own
	}
	return v1alpha1.Settings{
		Mode:            cmp.Or(own.Mode, parent.Mode),
		Key:             cmp.Or(own.Key, parent.Key),
		OnMissingKey:    cmp.Or(own.OnMissingKey, parent.OnMissingKey),
		TTL:             cmp.Or(own.TTL, parent.TTL),
		Hashing:         cmp.Or(own.Hashing, parent.Hashing),
		Execution:       cmp.Or(own.Execution, parent.Execution),
		Timeout:         cmp.Or(own.Timeout, parent.Timeout),
		WaitForResult:   cmp.Or(own.WaitForResult, parent.WaitForResult),
		ReleaseOn:       statuses(own.ReleaseOn, parent.ReleaseOn),
		FailOn:          statuses(own.FailOn, parent.FailOn),
		OnFailed:        cmp.Or(own.OnFailed, parent.OnFailed),
		OnUnknown:       cmp.Or(own.OnUnknown, parent.OnUnknown),
		OnUnavailable:   cmp.Or(own.OnUnavailable, parent.OnUnavailable),
		MaxRequestSize:  cmp.Or(own.MaxRequestSize, parent.MaxRequestSize),
		MaxResponseSize: cmp.Or(own.MaxResponseSize, parent.MaxResponseSize),
	}
}

func resolve(source v1alpha1.Settings, scope []v1alpha1.ScopeSource, at *field.Path) (Settings, *identity.Rules, field.ErrorList) {
	source = inherit(source, builtIn)

	var errs field.ErrorList
	duration := func(name string, text v1alpha1.Duration) time.Duration {
		value, err := time.ParseDuration(string(text))
		if err != nil {
			errs = append(errs, field.Invalid(at.Child(name), text, "write a duration such as 90s or 1h30m"))
		}
		return value
	}
	size := func(name string, text *intstr.IntOrString) int {
		value, err := resource.ParseQuantity(text.String())
		if err != nil {
			errs = append(errs, field.Invalid(at.Child(name), text.String(), "write a size such as 64Ki or 1Mi"))
		}
		return int(value.Value())
	}
	settings := Settings{
		Observe:          source.Mode == v1alpha1.ModeObserve,
		KeyOptional:      source.OnMissingKey == v1alpha1.AdmissionAllow,
		RetryFailed:      source.OnFailed == v1alpha1.FailedRetry,
		RetryUnknown:     source.OnUnknown == v1alpha1.UnknownRetry,
		AllowUnavailable: source.OnUnavailable == v1alpha1.AdmissionAllow,
		Execution:        source.Execution,
		TTL:              duration("ttl", source.TTL),
		Timeout:          duration("timeout", source.Timeout),
		WaitForResult:    duration("waitForResult", source.WaitForResult),
		ReleaseOn:        source.ReleaseOn,
		FailOn:           source.FailOn,
		MaxRequestSize:   size("maxRequestSize", source.MaxRequestSize),
		MaxResponseSize:  size("maxResponseSize", source.MaxResponseSize),
	}

	rules, ruleErrs := identity.Compile(identity.Config{Key: *source.Key, Scope: scope, Hashing: *source.Hashing, MaxSize: settings.MaxRequestSize})
	for _, err := range ruleErrs {
		err.Field = at.String() + "." + err.Field
	}
	return settings, rules, append(errs, ruleErrs...)
}
