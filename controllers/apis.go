package controllers

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// apis watches the kinds of Istio and Envoy Gateway for as long as their CRDs are installed. It asks discovery, which
// takes no rights.
type apis struct {
	discovery  discovery.ServerResourcesInterface
	controller controller.Controller
	optional   []optionalWatch
	changed    func()

	served sync.Map // schema.GroupVersionKind to the cache.Cache that holds it
}

type optionalWatch struct {
	kind       schema.GroupVersionKind
	cache      cache.Cache
	namespaces handler.MapFunc
	only       []predicate.Predicate
}

func (a *apis) has(kind schema.GroupVersionKind) bool {
	_, served := a.served.Load(kind)
	return served
}

// list finds nothing of a kind that is not installed.
func (a *apis) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	holder, served := a.served.Load(kind)
	if !served {
		return nil, nil
	}
	return listKind(ctx, holder.(cache.Cache), kind, options...)
}

func (a *apis) refresh(ctx context.Context) error {
	offered := map[schema.GroupVersion][]metav1.APIResource{}
	for _, watch := range a.optional {
		version := watch.kind.GroupVersion()
		if _, asked := offered[version]; asked {
			continue
		}
		// Only "not found" means absent. To take any other failure for that would detach every policy.
		switch list, err := a.discovery.ServerResourcesForGroupVersion(version.String()); {
		case apierrors.IsNotFound(err):
			offered[version] = nil
		case err != nil:
			return fmt.Errorf("discover %s: %w", version, err)
		default:
			offered[version] = list.APIResources
		}
	}

	for _, watch := range a.optional {
		served := slices.ContainsFunc(offered[watch.kind.GroupVersion()], func(resource metav1.APIResource) bool { return resource.Kind == watch.kind.Kind })
		if served == a.has(watch.kind) {
			continue
		}
		if err := a.follow(ctx, watch, served); err != nil {
			return fmt.Errorf("watch %s: %w", watch.kind.Kind, err)
		}
		a.changed()
	}
	return nil
}

func (a *apis) follow(ctx context.Context, watch optionalWatch, served bool) error {
	if !served {
		a.served.Delete(watch.kind)
		return watch.cache.RemoveInformer(ctx, objectOf(watch.kind))
	}
	err := a.controller.Watch(source.Kind[client.Object](watch.cache, objectOf(watch.kind), handler.EnqueueRequestsFromMapFunc(watch.namespaces), watch.only...))
	if err == nil {
		a.served.Store(watch.kind, watch.cache)
	}
	return err
}

func objectOf(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func listKind(ctx context.Context, reader client.Reader, kind schema.GroupVersionKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := reader.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("list %s: %w", kind.Kind, err)
	}
	return list.Items, nil
}
