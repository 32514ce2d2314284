package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/envoygateway"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/plan"
	"hapax.dev/hapax/internal/render"
)

// observeMesh returns nil without Istio.
func (r *reconciler) observeMesh(ctx context.Context, namespace string) (*plan.Mesh, error) {
	if !r.apis.has(render.EnvoyFilterKind) {
		return nil, nil
	}
	var services corev1.ServiceList
	var pods corev1.PodList
	mesh, local := &plan.Mesh{}, client.InNamespace(namespace)
	err := errors.Join(
		r.cluster.List(ctx, &services, local),
		r.cluster.List(ctx, &pods, local),
		collect(ctx, r.apis, &mesh.Sidecars, sidecarKind, local),
		collect(ctx, r.apis, &mesh.Sidecars, sidecarKind, client.InNamespace(r.install.RootNamespace)),
	)
	mesh.Services, mesh.Pods = services.Items, pods.Items
	return mesh, err
}

// observeGateways returns nil without Envoy Gateway.
func (r *reconciler) observeGateways(ctx context.Context, namespace string) (*plan.Gateways, error) {
	if !r.apis.has(envoygateway.ExtensionPolicyKind) {
		return nil, nil
	}
	gateways, local := &plan.Gateways{}, client.InNamespace(namespace)
	err := errors.Join(
		collect(ctx, r.apis, &gateways.Routes, httpRouteKind, local),
		collect(ctx, r.apis, &gateways.Routes, grpcRouteKind, local),
	)
	if err != nil || len(gateways.Routes) == 0 {
		return gateways, err
	}
	return gateways, errors.Join(
		collect(ctx, r.apis, &gateways.Parents, gatewayKind),
		collect(ctx, r.apis, &gateways.Parents, listenerSetKind),
		collect(ctx, r.apis, &gateways.Classes, gatewayClassKind),
		collect(ctx, r.apis, &gateways.Proxies, envoygateway.ProxyKind),
		collect(ctx, r.apis, &gateways.Traffic, envoygateway.TrafficPolicyKind),
		collect(ctx, r.apis, &gateways.Foreign, envoygateway.ExtensionPolicyKind),
	)
}

// collect appends the objects of a kind that Hapax did not make. It sorts them, or messages would name now one and
// now another.
func collect[T any](ctx context.Context, from *apis, into *[]T, kind schema.GroupVersionKind, options ...client.ListOption) error {
	objects, err := from.list(ctx, kind, options...)
	if err != nil {
		return err
	}
	slices.SortFunc(objects, func(a, b unstructured.Unstructured) int { return compareKeys(keyOf(&a), keyOf(&b)) })
	for i := range objects {
		if isGenerated(&objects[i]) {
			continue
		}
		typed, err := convert[T](&objects[i])
		if err != nil {
			return err
		}
		*into = append(*into, *typed)
	}
	return nil
}

// convert goes by way of JSON, which Istio's types need.
func convert[T any](object *unstructured.Unstructured) (*T, error) {
	text, err := object.MarshalJSON()
	typed := new(T)
	if err := errors.Join(err, json.Unmarshal(text, typed)); err != nil {
		return nil, fmt.Errorf("read %s: %w", keyOf(object), err)
	}
	return typed, nil
}

// observeGenerated finds what was made for a namespace, there and in the operator's own.
func (r *reconciler) observeGenerated(ctx context.Context, namespace string) (*objectSet, error) {
	ours := client.MatchingLabels{label.ManagedBy: label.Operator, label.Namespace: namespace}
	filters, filtersErr := r.apis.list(ctx, render.EnvoyFilterKind, ours, client.InNamespace(namespace))
	extensions, extensionsErr := r.apis.list(ctx, envoygateway.ExtensionPolicyKind, ours, client.InNamespace(namespace))
	grants, grantsErr := r.apis.list(ctx, render.ReferenceGrantKind, ours)
	services, servicesErr := listKind(ctx, r.home, render.ServiceKind, ours)
	return newObjectSet(r.writer, r.live, slices.Concat(filters, extensions, grants, services)), errors.Join(filtersErr, extensionsErr, grantsErr, servicesErr)
}
