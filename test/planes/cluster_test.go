package planes_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"hapax.dev/hapax/internal/testbed"
)

var (
	ctx = context.Background()
	// The API server carries snapshots to the proxies.
	apiServer  corev1client.CoreV1Interface
	kubeconfig string
)

func startAPIServer() {
	runtimelog.SetLogger(GinkgoLogr)
	env := &envtest.Environment{
		BinaryAssetsDirectory:    filepath.Dir(must(exec.LookPath("kube-apiserver"))),
		ControlPlaneStartTimeout: 3 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}
	apiServer = must(corev1client.NewForConfig(must(env.Start())))
	DeferCleanup(env.Stop)
	kubeconfig = filepath.Join(testbed.TempDir(), "kubeconfig")
	Expect(os.WriteFile(kubeconfig, env.KubeConfig, 0o600)).To(Succeed())
}

func newNamespace() string {
	return must(apiServer.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "hapax-"}}, metav1.CreateOptions{})).Name
}
