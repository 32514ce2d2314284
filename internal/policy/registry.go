package policy

import (
	"crypto/sha256"
	"crypto/subtle"
	"sync"
)

// Target is one place in Envoy where the filter is attached.
type Target struct {
	ID string
	// TokenDigest is the SHA-256 of the token that the target's Envoys present.
	TokenDigest [sha256.Size]byte
	Router      *Router
}

// Admits reports whether token is the target's.
func (t Target) Admits(token string) bool {
	digest := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(digest[:], t.TokenDigest[:]) == 1
}

// Registry holds the targets in force. Its zero value is empty and ready for concurrent use.
type Registry struct {
	mu      sync.RWMutex
	targets map[string]Target
	groups  map[string][]string
}

// Replace swaps all the targets of one group, such as a namespace, in one step. Groups share no target ID.
func (r *Registry) Replace(group string, targets []Target) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.targets == nil {
		r.targets, r.groups = map[string]Target{}, map[string][]string{}
	}
	for _, id := range r.groups[group] {
		delete(r.targets, id)
	}
	delete(r.groups, group)
	for _, target := range targets {
		r.targets[target.ID] = target
		r.groups[group] = append(r.groups[group], target.ID)
	}
}

// Lookup finds a target by its ID.
func (r *Registry) Lookup(id string) (Target, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	target, found := r.targets[id]
	return target, found
}

// Routes lists the routes of every target. One that several targets share comes once for each.
func (r *Registry) Routes() []*Route {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var routes []*Route
	for _, target := range r.targets {
		routes = append(routes, target.Router.routes...)
	}
	return routes
}
