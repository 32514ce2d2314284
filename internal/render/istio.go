package render

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	networking "istio.io/api/networking/v1alpha3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"hapax.dev/hapax/internal/envoyconfig"
	"hapax.dev/hapax/internal/plan"
)

// EnvoyFilterKind is the kind of both objects of a workload.
var EnvoyFilterKind = schema.GroupVersionKind{Group: "networking.istio.io", Version: "v1alpha3", Kind: "EnvoyFilter"}

// Edition sums up the supporting filter that this release renders with these settings, for plan.Install.
func Edition(install plan.Install) (string, error) {
	install.Edition = ""
	sample, err := supportFilter(&install, install.WorkloadTarget("sample", &plan.Workload{Port: 1}))
	if err != nil {
		return "", err
	}
	text, err := sample.MarshalJSON()
	digest := sha256.Sum256(text)
	return hex.EncodeToString(digest[:3]), err
}

func istioObjects(install *plan.Install, target *plan.Target) (Objects, error) {
	support, supportErr := supportFilter(install, target)
	attachment, attachmentErr := attachingFilter(target)
	return Objects{Support: []*unstructured.Unstructured{support}, Attachment: attachment}, errors.Join(supportErr, attachmentErr)
}

// planeOf names everything after the target, as one sidecar can carry several, and a former one while it drains.
func planeOf(target *plan.Target) envoyconfig.Plane {
	name := path.Base(target.ID)
	return envoyconfig.Plane{
		Name:                name,
		TargetID:            target.ID,
		Token:               target.Token,
		ProxyCluster:        name + ".proxy",
		ServiceRoutes:       []*routev3.Route{envoyconfig.ServiceRoute(inboundName(target))},
		OriginalDestination: true,
	}
}

// inboundName is what Istio calls both the cluster and the route table of a pod's port.
func inboundName(target *plan.Target) string {
	return fmt.Sprintf("inbound|%d||", target.Workload.Port)
}

// supportFilter does not depend on the policies: Envoy resets the streams of a cluster that is edited.
func supportFilter(install *plan.Install, target *plan.Target) (*unstructured.Unstructured, error) {
	plane := planeOf(target)
	proxy, err := meshProxyCluster(install, plane.ProxyCluster)
	if err != nil {
		return nil, err
	}

	var patches patchList
	for _, cluster := range append(plane.Clusters(), proxy) {
		patches.add(networking.EnvoyFilter_CLUSTER, inbound(), networking.EnvoyFilter_Patch_ADD, cluster)
	}
	patches.add(networking.EnvoyFilter_LISTENER, inbound(), networking.EnvoyFilter_Patch_ADD, plane.Listener())
	return patches.envoyFilter(target, supportMeta(target, target.Namespace, plane.Name))
}

// attachingFilter gives the filters' settings by ECDS, where an edit drains no connection.
func attachingFilter(target *plan.Target) (*unstructured.Unstructured, error) {
	var patches patchList
	for _, filter := range planeOf(target).Filters(target.Router().Routes()) {
		patches.add(networking.EnvoyFilter_HTTP_FILTER, routerOf(target), networking.EnvoyFilter_Patch_INSERT_BEFORE, discovered(filter))
		patches.add(networking.EnvoyFilter_EXTENSION_CONFIG, nil, networking.EnvoyFilter_Patch_ADD, filter)
	}
	patches.add(networking.EnvoyFilter_HTTP_ROUTE, routesOf(target), networking.EnvoyFilter_Patch_MERGE,
		&routev3.Route{RequestBodyBufferLimit: wrapperspb.UInt64(envoyconfig.BufferLimit)})
	return patches.envoyFilter(target, attachmentMeta(target))
}

func discovered(filter *corev3.TypedExtensionConfig) *hcmv3.HttpFilter {
	source := fromIstiod()
	// With no time limit, a listener never serves without its filters.
	source.InitialFetchTimeout = durationpb.New(0)
	return &hcmv3.HttpFilter{Name: filter.GetName(), ConfigType: &hcmv3.HttpFilter_ConfigDiscovery{ConfigDiscovery: &corev3.ExtensionConfigSource{
		ConfigSource: source,
		TypeUrls:     []string{filter.GetTypedConfig().GetTypeUrl()},
	}}}
}

type match = networking.EnvoyFilter_EnvoyConfigObjectMatch

func inbound() *match { return &match{Context: networking.EnvoyFilter_SIDECAR_INBOUND} }

// routerOf matches the last filter, so that what goes before it comes after authentication and authorization.
func routerOf(target *plan.Target) *match {
	router := inbound()
	router.ObjectTypes = &networking.EnvoyFilter_EnvoyConfigObjectMatch_Listener{Listener: &networking.EnvoyFilter_ListenerMatch{
		FilterChain: &networking.EnvoyFilter_ListenerMatch_FilterChainMatch{
			DestinationPort: uint32(target.Workload.Port),
			Filter: &networking.EnvoyFilter_ListenerMatch_FilterMatch{
				Name:      "envoy.filters.network.http_connection_manager",
				SubFilter: &networking.EnvoyFilter_ListenerMatch_SubFilterMatch{Name: "envoy.filters.http.router"},
			},
		},
	}}
	return router
}

func routesOf(target *plan.Target) *match {
	routes := inbound()
	routes.ObjectTypes = &networking.EnvoyFilter_EnvoyConfigObjectMatch_RouteConfiguration{
		RouteConfiguration: &networking.EnvoyFilter_RouteConfigurationMatch{Name: inboundName(target)},
	}
	return routes
}

// patchList collects patches, and any error in making them.
type patchList struct {
	patches []*networking.EnvoyFilter_EnvoyConfigObjectPatch
	err     error
}

func (l *patchList) add(to networking.EnvoyFilter_ApplyTo, where *match, operation networking.EnvoyFilter_Patch_Operation, message proto.Message) {
	value := &structpb.Struct{}
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	l.err = errors.Join(l.err, err, protojson.Unmarshal(text, value))
	l.patches = append(l.patches, &networking.EnvoyFilter_EnvoyConfigObjectPatch{
		ApplyTo: to, Match: where, Patch: &networking.EnvoyFilter_Patch{Operation: operation, Value: value},
	})
}

func (l *patchList) envoyFilter(target *plan.Target, meta metav1.ObjectMeta) (*unstructured.Unstructured, error) {
	if l.err != nil {
		return nil, l.err
	}
	return newObject(EnvoyFilterKind, meta, &networking.EnvoyFilter{
		WorkloadSelector: &networking.WorkloadSelector{Labels: target.Workload.Selector},
		ConfigPatches:    l.patches,
	})
}
