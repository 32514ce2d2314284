// Package policyfile reads policies from a file, and follows its edits.
package policyfile

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/manifest"
	"hapax.dev/hapax/internal/policy"
)

// pollInterval is how often the file is read. Reading sees through renames and symbolic links, as notifications do not.
const pollInterval = 250 * time.Millisecond

// File is a policy file and its last good content.
type File struct {
	path   string
	data   []byte
	router *policy.Router
	// scopes holds the scope under which each keyspace has been used.
	scopes map[keyspace][]v1alpha1.ScopeSource
}

type keyspace struct{ namespace, policy, name string }

// Open reads a file that must be good.
func Open(path string) (*File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s must be a regular file, since it is read again when it changes", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file := &File{path: path, data: data}
	return file, file.accept(data)
}

// Router holds the file's routes, in the order written.
func (f *File) Router() *policy.Router { return f.router }

// Follow calls apply after each good edit and refused after each bad one, until ctx ends.
func (f *File) Follow(ctx context.Context, log *slog.Logger, apply func(*policy.Router), refused func()) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	previous := f.data
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		data, err := os.ReadFile(f.path)
		// A half-written file can be valid and lack routes, so an edit counts once it has been read twice.
		settled := bytes.Equal(data, previous)
		if previous = data; !settled || bytes.Equal(data, f.data) {
			continue
		}
		if f.data = data; err == nil {
			err = f.accept(data)
		}
		if err != nil {
			refused()
			log.ErrorContext(ctx, "the edit is refused, and the last good policy stays in force", slog.Any("error", err))
			continue
		}
		apply(f.router)
		log.InfoContext(ctx, "reloaded the policy file", slog.Int("routes", len(f.router.Routes())))
	}
}

func (f *File) accept(data []byte) error {
	sources, err := manifest.Load(f.path, data, manifest.Options{})
	if err != nil {
		return err
	}
	policies := make([]*policy.Policy, len(sources))
	scopes := map[keyspace][]v1alpha1.ScopeSource{}
	for i, source := range sources {
		if policies[i], err = policy.Compile(source); err != nil {
			return err
		}
		space := keyspace{source.Namespace, source.Name, policies[i].Keyspace}
		if before, used := f.scopes[space]; used && !slices.Equal(before, source.Spec.Scope) {
			return fmt.Errorf("%s: %s: changing scope forgets every live key: to confirm that, set spec.keyspace to a new name in the same edit",
				f.path, policies[i])
		}
		scopes[space] = source.Spec.Scope
	}
	f.router, f.scopes = policy.NewRouter(policies...), scopes
	return nil
}
