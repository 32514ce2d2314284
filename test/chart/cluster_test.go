package chart_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var (
	environment *envtest.Environment
	cluster     client.Client
)

var _ = BeforeSuite(func(ctx context.Context) {
	istio := strings.TrimSpace(string(output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "istio.io/api"))))
	environment = &envtest.Environment{
		CRDDirectoryPaths:        []string{filepath.Join(istio, "kubernetes", "customresourcedefinitions.gen.yaml")},
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 2 * time.Minute},
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  2 * time.Minute,
	}
	config, err := environment.Start()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(environment.Stop)
	cluster, err = client.New(config, client.Options{FieldValidation: metav1.FieldValidationStrict})
	Expect(err).NotTo(HaveOccurred())
	Expect(cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}})).To(Succeed())
})

func apply(ctx context.Context, object *unstructured.Unstructured, options ...client.ApplyOption) error {
	return cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), append(options, client.FieldOwner("test"))...)
}

// account has the rights that the chart gives to one of its service accounts.
func account(name string) *envtest.AuthenticatedUser {
	GinkgoHelper()
	user, err := environment.AddUser(envtest.User{Name: "system:serviceaccount:" + namespace + ":" + name}, nil)
	Expect(err).NotTo(HaveOccurred())
	return user
}

// containerOf stands in for the kubelet, which this cluster lacks. Flags given here replace the chart's.
func containerOf(pod corev1.Pod, flags ...string) *exec.Cmd {
	GinkgoHelper()
	var args []string
	for _, arg := range pod.Spec.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, "$(POD_NAMESPACE)", namespace))
	}
	cmd := hapax(append(args, flags...)...)
	if name := pod.Spec.ServiceAccountName; name != "" {
		kubeconfig, err := account(name).KubeConfig()
		Expect(err).NotTo(HaveOccurred())
		cmd.Env = append(cmd.Env, "KUBECONFIG="+temporaryFile("kubeconfig", kubeconfig))
	}
	return cmd
}

func temporaryFile(name string, content []byte) string {
	GinkgoHelper()
	file := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(file, content, 0o600)).To(Succeed())
	return file
}
