// Package plantest makes the input of a plan from manifests, for tests.
package plantest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"hapax.dev/hapax/internal/plan"
)

// Namespace is the one that is planned. An object that names none stands in it.
const Namespace = "shop"

// Install has the chart's defaults.
func Install() *plan.Install {
	return &plan.Install{
		Namespace: "hapax-system", ProxyService: "hapax-proxy", ProxyPort: 9002, ProxyServiceAccount: "hapax-proxy",
		RootNamespace: "istio-system", TrustDomain: "cluster.local", ClusterDomain: "cluster.local",
		Drain: time.Minute, Key: []byte("test"), Edition: "test",
	}
}

// Input is a cluster with Istio, Envoy Gateway and the objects of a manifest. They need no apiVersion.
func Input(manifest string) (*plan.Input, error) {
	in := &plan.Input{Install: Install(), Namespace: Namespace, Mesh: &plan.Mesh{}, Gateways: &plan.Gateways{}}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		var object json.RawMessage
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return in, nil
		}
		if err := errors.Join(err, add(in, object)); err != nil {
			return nil, err
		}
	}
}

func add(in *plan.Input, object json.RawMessage) error {
	var head metav1.TypeMeta
	if err := json.Unmarshal(object, &head); err != nil {
		return err
	}
	switch head.Kind {
	case "IdempotencyPolicy":
		return appendTo(&in.Policies, object)
	case "Service":
		return appendTo(&in.Mesh.Services, object)
	case "Pod":
		return appendTo(&in.Mesh.Pods, object)
	case "Sidecar":
		return appendTo(&in.Mesh.Sidecars, object)
	case "HTTPRoute", "GRPCRoute":
		return appendTo(&in.Gateways.Routes, object)
	case "Gateway", "ListenerSet":
		return appendTo(&in.Gateways.Parents, object)
	case "GatewayClass":
		return appendTo(&in.Gateways.Classes, object)
	case "EnvoyProxy":
		return appendTo(&in.Gateways.Proxies, object)
	case "BackendTrafficPolicy":
		return appendTo(&in.Gateways.Traffic, object)
	case "EnvoyExtensionPolicy":
		return appendTo(&in.Gateways.Foreign, object)
	default:
		return fmt.Errorf("a plan reads no %q", head.Kind)
	}
}

// appendTo fills in what the API server would.
func appendTo[T any, Object interface {
	*T
	metav1.Object
}](list *[]T, text json.RawMessage) error {
	object := Object(new(T))
	object.SetNamespace(Namespace)
	object.SetGeneration(1)
	if err := json.Unmarshal(text, object); err != nil {
		return err
	}
	object.SetUID(types.UID("uid-" + object.GetName()))
	*list = append(*list, *object)
	return nil
}
