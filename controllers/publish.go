package controllers

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/snapshot"
)

func (r *reconciler) snapshotKey(namespace string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.install.Namespace, Name: snapshot.ConfigMapName(namespace)}
}

// storedSnapshot returns nil if there is none.
func (r *reconciler) storedSnapshot(ctx context.Context, from client.Reader, namespace string) (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{}
	switch err := from.Get(ctx, r.snapshotKey(namespace), stored); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the snapshot: %w", err)
	}
	return stored, nil
}

// recall takes up where the previous leader left off.
func (r *reconciler) recall(ctx context.Context, namespace string) (*memory, error) {
	if known, found := r.memories.Load(namespace); found {
		return known.(*memory), nil
	}
	stored, err := r.storedSnapshot(ctx, r.live, namespace)
	if err != nil {
		return nil, err
	}
	recalled := &memory{}
	if stored != nil {
		if previous, err := snapshot.Decode(stored); err == nil {
			recalled.published = *previous
		} else {
			r.log.WarnContext(ctx, "cannot read a snapshot, and will make it anew from the policies", "namespace", namespace, "error", err)
		}
	}
	r.memories.Store(namespace, recalled)
	return recalled, nil
}

// publish reports whether it had to write. It compares with the API server's copy, since the cache can still show
// the very snapshot that an undone edit leads back to.
func (r *reconciler) publish(ctx context.Context, namespace string, wanted *corev1.ConfigMap) (bool, error) {
	stored, err := r.storedSnapshot(ctx, r.live, namespace)
	switch {
	case err != nil:
		return false, err
	case stored == nil:
		return true, r.writer.Create(ctx, wanted)
	}
	allLabels := labels.Merge(stored.Labels, wanted.Labels)
	if maps.Equal(allLabels, stored.Labels) && equality.Semantic.DeepEqual(stored.BinaryData, wanted.BinaryData) {
		return false, nil
	}
	stored.Labels, stored.Data, stored.BinaryData = allLabels, nil, wanted.BinaryData
	return true, r.writer.Update(ctx, stored)
}

// forget deletes a snapshot that has been emptied. Its absence tells the uninstall hook that all has drained.
func (r *reconciler) forget(ctx context.Context, namespace string, emptied *corev1.ConfigMap) error {
	if err := r.writer.Delete(ctx, emptied); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the snapshot: %w", err)
	}
	r.memories.Delete(namespace)
	return nil
}
