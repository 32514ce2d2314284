package hooks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/label"
)

var (
	policies          = v1alpha1.GroupVersion.WithResource("idempotencypolicies")
	configMaps        = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	envoyFilters      = schema.GroupVersionResource{Group: "networking.istio.io", Version: "v1alpha3", Resource: "envoyfilters"}
	extensionPolicies = schema.GroupVersionResource{Group: "gateway.envoyproxy.io", Version: "v1alpha1", Resource: "envoyextensionpolicies"}
)

// UninstallGuard keeps the proxy from being removed while an Envoy may still call it.
type UninstallGuard struct {
	Client metadata.Interface
	// Namespace is the operator's.
	Namespace string
	// Wait is how long the operator gets to take down what deleted policies left.
	Wait time.Duration
}

// Check returns nil once it is safe to uninstall. Any policy is a reason to refuse, since one that is not attached
// can be attached at any moment.
func (g UninstallGuard) Check(ctx context.Context) error {
	deadline := time.Now().Add(g.Wait)
	for {
		present, err := g.names(ctx, policies, metav1.NamespaceAll, "")
		if err != nil {
			return err
		}
		if len(present) > 0 {
			return refusal("protected routes would fail without the proxy. Delete these policies, then uninstall again", present)
		}
		left, err := g.leftovers(ctx)
		if err != nil || len(left) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return refusal("the operator keeps these until the last run can have ended. See that it is running, and uninstall again later", left)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// leftovers includes the snapshots, which the operator keeps until the last run under a removed filter has ended.
func (g UninstallGuard) leftovers(ctx context.Context) ([]string, error) {
	var left []string
	for _, place := range []struct {
		resource  schema.GroupVersionResource
		namespace string
	}{{envoyFilters, metav1.NamespaceAll}, {extensionPolicies, metav1.NamespaceAll}, {configMaps, g.Namespace}} {
		names, err := g.names(ctx, place.resource, place.namespace, label.ManagedBy+"="+label.Operator)
		if err != nil {
			return nil, err
		}
		left = append(left, names...)
	}
	return left, nil
}

// names finds nothing, and no fault, where the resource's CRD is not installed.
func (g UninstallGuard) names(ctx context.Context, resource schema.GroupVersionResource, namespace, selector string) ([]string, error) {
	list, err := g.Client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot tell whether it is safe to uninstall: %w", err)
	}
	names := make([]string, len(list.Items))
	for i, item := range list.Items {
		names[i] = fmt.Sprintf("%s %s/%s", resource.Resource, item.Namespace, item.Name)
	}
	slices.Sort(names)
	return names, nil
}

// refusal is one line, since Helm prints a hook's log with its line breaks escaped. Helm also leaves the release as
// "uninstalling", which it refuses to upgrade.
func refusal(reason string, names []string) error {
	return fmt.Errorf("refusing to uninstall: %s: %s. To keep Hapax instead, `helm rollback` to the current revision",
		reason, strings.Join(names, ", "))
}
