package proxy

import (
	"context"
	"crypto/sha256"
	"fmt"

	extensionv3 "github.com/envoyproxy/go-control-plane/envoy/service/extension/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/policy"
	"hapax.dev/hapax/internal/policyfile"
	"hapax.dev/hapax/internal/snapshot"
	"hapax.dev/hapax/internal/wire"
)

// loadPolicies fills the registry, and returns what keeps it current.
func (r *replica) loadPolicies() (follow func(context.Context), err error) {
	if r.SelfTestToken != "" {
		selfTest, err := policy.Compile(&selfTestPolicy)
		if err != nil {
			return nil, err
		}
		r.enforce(wire.SelfTestNamespace, wire.SelfTestTarget, r.SelfTestToken, policy.NewRouter(selfTest))
	}
	if r.PolicyFile != "" {
		return r.loadFile()
	}
	return r.loadSnapshots()
}

func (r *replica) enforce(group, targetID, token string, router *policy.Router) {
	r.registry.Replace(group, []policy.Target{{ID: targetID, TokenDigest: sha256.Sum256([]byte(token)), Router: router}})
}

func (r *replica) loadFile() (func(context.Context), error) {
	file, err := policyfile.Open(r.PolicyFile)
	if err != nil {
		return nil, err
	}
	plane := envoyconfig.StandalonePlane(r.Token)
	feed := newFilterFeed(r)
	extensionv3.RegisterExtensionConfigDiscoveryServiceServer(r.grpc, feed)

	// The proxy learns of a route before Envoy sends it that route's requests, which it would otherwise let pass.
	apply := func(router *policy.Router) {
		r.enforce(plane.TargetID, plane.TargetID, r.Token, router)
		feed.publish(plane.Filters(router.Routes())[0])
	}
	apply(file.Router())
	r.loaded = func() bool { return true }
	return func(ctx context.Context) { file.Follow(ctx, r.Logger, apply, r.metrics.ReloadFailures.Inc) }, nil
}

func (r *replica) loadSnapshots() (func(context.Context), error) {
	cluster, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	watcher, err := snapshot.NewWatcher(cluster, r.SnapshotsNamespace, &r.registry, r.Logger)
	if err != nil {
		return nil, err
	}
	r.loaded = watcher.Synced
	r.http.Handle(snapshot.ConfirmationPattern, watcher)
	return watcher.Run, nil
}

var selfTestPolicy = v1alpha1.IdempotencyPolicy{
	ObjectMeta: metav1.ObjectMeta{Namespace: wire.SelfTestNamespace, Name: wire.SelfTestTarget},
	Spec: v1alpha1.IdempotencyPolicySpec{
		Scope:    []v1alpha1.ScopeSource{{From: v1alpha1.ScopeFromShared}},
		Routes:   []v1alpha1.Route{{Name: wire.SelfTestTarget, Path: &v1alpha1.PathMatch{Type: v1alpha1.PathExact, Value: wire.SelfTestPath}}},
		Settings: v1alpha1.Settings{Execution: v1alpha1.ExecutionInline, TTL: "5m"},
	},
}
