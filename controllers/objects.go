package controllers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
)

type objectKey struct{ kind, namespace, name string }

func keyOf(object *unstructured.Unstructured) objectKey {
	return objectKey{object.GetKind(), object.GetNamespace(), object.GetName()}
}

func compareKeys(a, b objectKey) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}

// String leaves out the name, which for some kinds is a token.
func (k objectKey) String() string { return "a " + k.kind + " in namespace " + k.namespace }

// writeError keeps the name out of the API server's message too.
type writeError struct {
	verb  string
	key   objectKey
	cause error
}

func (e writeError) Unwrap() error { return e.cause }
func (e writeError) Error() string {
	return fmt.Sprintf("%s %s: %s", e.verb, e.key, plan.HideTokens(e.cause.Error()))
}

// objectSet is what has been generated for one namespace. It follows its own writes, which the cache does only later.
type objectSet struct {
	writer client.Writer
	live   client.Reader

	mu      sync.Mutex
	objects map[objectKey]*unstructured.Unstructured
}

func newObjectSet(writer client.Writer, live client.Reader, found []unstructured.Unstructured) *objectSet {
	set := &objectSet{writer: writer, live: live, objects: map[objectKey]*unstructured.Unstructured{}}
	for i := range found {
		set.objects[keyOf(&found[i])] = &found[i]
	}
	return set
}

func (s *objectSet) get(key objectKey) *unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

func (s *objectSet) withRole(role string) []*unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.objects)), func(object *unstructured.Unstructured) bool {
		return object.GetLabels()[label.Role] != role
	})
}

// attached returns the IDs of the targets whose filter is attached.
func (s *objectSet) attached() sets.Set[string] {
	ids := sets.New[string]()
	for _, attachment := range s.withRole(label.Attachment) {
		ids.Insert(attachment.GetAnnotations()[label.Target])
	}
	return ids
}

// lists reports whether an annotation of an object, which may be nil, has an entry.
func lists(object *unstructured.Unstructured, annotation, entry string) bool {
	return object != nil && slices.Contains(strings.Split(object.GetAnnotations()[annotation], ","), entry)
}

// apply replaces the whole spec. Server-side apply would leave in place a field that someone added by hand.
func (s *objectSet) apply(ctx context.Context, wanted *unstructured.Unstructured) error {
	key := keyOf(wanted)
	current := s.get(key)
	outdated := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	written, err := s.write(ctx, current, wanted)
	if outdated(err) || apierrors.IsNotFound(err) {
		err = retry.OnError(retry.DefaultRetry, outdated, func() error {
			current = objectOf(wanted.GroupVersionKind())
			switch err := s.live.Get(ctx, client.ObjectKeyFromObject(wanted), current); {
			case apierrors.IsNotFound(err):
				current = nil
			case err != nil:
				return err
			}
			written, err = s.write(ctx, current, wanted)
			return err
		})
	}
	if err != nil {
		return writeError{"write", key, err}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = written
	return nil
}

func (s *objectSet) write(ctx context.Context, current, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if current == nil {
		created := wanted.DeepCopy()
		return created, s.writer.Create(ctx, created)
	}
	allLabels, allAnnotations := labels.Merge(current.GetLabels(), wanted.GetLabels()), labels.Merge(current.GetAnnotations(), wanted.GetAnnotations())
	if maps.Equal(allLabels, current.GetLabels()) && maps.Equal(allAnnotations, current.GetAnnotations()) && sameSpec(current, wanted) {
		return current, nil
	}
	updated := current.DeepCopy()
	updated.SetLabels(allLabels)
	updated.SetAnnotations(allAnnotations)
	updated.Object["spec"] = wanted.DeepCopy().Object["spec"]
	return updated, s.writer.Update(ctx, updated)
}

// sameSpec passes over the fields of a Service that the API server fills in to suit the cluster's network.
func sameSpec(current, wanted *unstructured.Unstructured) bool {
	spec, _ := current.Object["spec"].(map[string]any)
	spec = maps.Clone(spec)
	delete(spec, "clusterIPs")
	delete(spec, "ipFamilies")
	return reflect.DeepEqual(spec, wanted.Object["spec"])
}

func (s *objectSet) remove(ctx context.Context, object *unstructured.Unstructured) error {
	key := keyOf(object)
	if err := s.writer.Delete(ctx, object.DeepCopy()); client.IgnoreNotFound(err) != nil {
		return writeError{"delete", key, err}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
	return nil
}
