package controllers_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/controllers"
)

const home = "hapax-system"

var ctx = context.Background()

// testCluster is a real API server with the operator and two replicas, each under exactly its generated rights.
type testCluster struct {
	client.Client

	log       *slog.Logger
	env       *envtest.Environment
	istioCRDs []*apiextensionsv1.CustomResourceDefinition
	options   controllers.Options
	asProxy   *rest.Config
	replicas  []*testReplica
	operator  func()
	writes    writeLog
}

func (c *testCluster) start() {
	c.istioCRDs = readCRDs(filepath.Join(moduleDir("istio.io/api"), "kubernetes", "customresourcedefinitions.gen.yaml"), "EnvoyFilter", "Sidecar")
	crds := []string{"../config/crd/bases", "testdata/envoy-gateway-crds.yaml"}
	standard := filepath.Join(moduleDir("sigs.k8s.io/gateway-api"), "config", "crd", "standard")
	for _, plural := range []string{"gatewayclasses", "gateways", "grpcroutes", "httproutes", "referencegrants"} {
		crds = append(crds, filepath.Join(standard, "gateway.networking.k8s.io_"+plural+".yaml"))
	}
	c.env = &envtest.Environment{
		CRDDirectoryPaths: crds, ErrorIfCRDPathMissing: true, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
		BinaryAssetsDirectory:    filepath.Dir(must(exec.LookPath("kube-apiserver"))),
		ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	c.env.ControlPlane.GetAPIServer().Configure().Set("service-cluster-ip-range", "10.0.0.0/16")
	config := must(c.env.Start())
	kinds := runtime.NewScheme()
	Expect(errors.Join(scheme.AddToScheme(kinds), apiextensionsv1.AddToScheme(kinds), v1alpha1.AddToScheme(kinds))).To(Succeed())
	c.Client = must(client.New(config, client.Options{Scheme: kinds}))
	c.installCRDs(c.istioCRDs)

	c.create("", `
{apiVersion: v1, kind: Namespace, metadata: {name: hapax-system}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: istio-system}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: hapax-system, name: hapax-proxy}, spec: {selector: {app: proxy}, ports: [{name: grpc, port: 9002}]}}`)
	c.options = controllers.Options{
		Config: c.userWith("../config/rbac/operator_role.yaml"), Log: c.log, LeaderElection: true,
		Namespace: home, ProxyService: "hapax-proxy", ProxyPort: 9002, ProxyServiceAccount: "hapax-proxy",
		TokenSecret: "hapax-token", RedisSecret: "hapax-redis", SelfTestSecret: "hapax-self-test",
		IstioRootNamespace: "istio-system", TrustDomain: "cluster.local", ClusterDomain: "cluster.local", EnvoyDrain: time.Second,
	}
	c.options.Config.Wrap(c.writes.wrap)
	c.asProxy = c.userWith("../config/rbac/proxy_role.yaml")
	c.replicas = []*testReplica{c.startReplica("proxy-0"), c.startReplica("proxy-1")}
	c.startOperator()
}

func (c *testCluster) stop() {
	c.stopOperator()
	for _, replica := range c.replicas {
		replica.stop()
	}
	if c.env != nil {
		Expect(c.env.Stop()).To(Succeed())
	}
}

func (c *testCluster) installCRDs(crds []*apiextensionsv1.CustomResourceDefinition) {
	options := envtest.CRDInstallOptions{MaxTime: time.Minute}
	for _, crd := range crds {
		options.CRDs = append(options.CRDs, crd.DeepCopy())
	}
	must(envtest.InstallCRDs(c.env.Config, options))
}

// userWith returns a user who has the roles in a file and no others.
func (c *testCluster) userWith(file string) *rest.Config {
	name := filepath.Base(file)
	for _, role := range c.create("", string(must(os.ReadFile(file)))) {
		c.create(role.GetNamespace(), fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]sBinding
metadata: {name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: %[2]s}
subjects: [{kind: User, name: %[3]s}]`, role.GetKind(), role.GetName(), name))
	}
	return must(c.env.AddUser(envtest.User{Name: name}, nil)).Config()
}

func (c *testCluster) startOperator() {
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	c.options.MetricsAddress = listener.Addr().String()
	Expect(listener.Close()).To(Succeed())

	running, cancel := context.WithCancel(ctx)
	done, options := make(chan error, 1), c.options
	go func() { done <- controllers.Run(running, options) }()
	c.operator = func() {
		cancel()
		Expect(<-done).To(Succeed())
	}
	Eventually(func() error {
		if len(done) > 0 {
			c.operator = nil
			return StopTrying("the operator has exited").Wrap(<-done)
		}
		_, err := fetch(options.MetricsAddress, "/readyz")
		return err
	}).WithTimeout(time.Minute).Should(Succeed())
}

func (c *testCluster) stopOperator() {
	if stop := c.operator; stop != nil {
		c.operator = nil
		stop()
	}
}

// create makes the objects of a manifest, in namespace if that is not empty.
func (c *testCluster) create(namespace, manifest string) []*unstructured.Unstructured {
	objects := decodeAll[unstructured.Unstructured]([]byte(manifest))
	for _, object := range objects {
		if namespace != "" {
			object.SetNamespace(namespace)
		}
		ExpectWithOffset(1, c.Create(ctx, object, client.FieldValidation("Strict"))).To(Succeed())
	}
	return objects
}

func readCRDs(file string, kinds ...string) []*apiextensionsv1.CustomResourceDefinition {
	return slices.DeleteFunc(decodeAll[apiextensionsv1.CustomResourceDefinition](must(os.ReadFile(file))), func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return !slices.Contains(kinds, crd.Spec.Names.Kind)
	})
}

func decodeOne(manifest string) *unstructured.Unstructured {
	return decodeAll[unstructured.Unstructured]([]byte(manifest))[0]
}

func decodeAll[T any](manifest []byte) []*T {
	var all []*T
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		object := new(T)
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return all
		}
		ExpectWithOffset(2, err).NotTo(HaveOccurred())
		all = append(all, object)
	}
}

func moduleDir(module string) string {
	return strings.TrimSpace(string(must(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module).Output())))
}

func must[T any](value T, err error) T {
	ExpectWithOffset(1, err).NotTo(HaveOccurred())
	return value
}
