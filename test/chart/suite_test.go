package chart_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"hapax.dev/hapax/internal/cli"
)

const (
	chart     = "../../charts/hapax"
	namespace = "hapax-system"
	// everything turns on each switch, and names a Redis of the user's own.
	everything = "--values=testdata/everything.yaml"
	// asHapax makes this test binary stand in for the hapax binary, which saves linking that.
	asHapax = "RUN_AS_HAPAX"
)

func TestMain(m *testing.M) {
	if os.Getenv(asHapax) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

func TestChart(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Chart")
}

func hapax(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), asHapax+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func helmTemplate(args ...string) *exec.Cmd {
	return exec.Command("helm", append([]string{"template", "hapax", chart, "--namespace", namespace, "--kube-version=1.34.0"}, args...)...)
}

func output(cmd *exec.Cmd) []byte {
	GinkgoHelper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), "%s%s", stdout, &stderr)
	return stdout
}

// objects are keyed by kind and name, as in "Service/hapax-proxy".
type objects map[string]*unstructured.Unstructured

func render(args ...string) objects {
	GinkgoHelper()
	return parse(output(helmTemplate(args...)))
}

func parse(documents []byte) objects {
	GinkgoHelper()
	parsed := objects{}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(documents)); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return parsed
		}
		Expect(err).NotTo(HaveOccurred())
		if object != nil {
			parsed[object.GetKind()+"/"+object.GetName()] = object
		}
	}
}

// field converts the part of an object at path.
func field[T any](object *unstructured.Unstructured, path ...string) T {
	GinkgoHelper()
	Expect(object).NotTo(BeNil())
	part, _, err := unstructured.NestedMap(object.Object, path...)
	Expect(err).NotTo(HaveOccurred())
	var typed T
	Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(part, &typed)).To(Succeed())
	return typed
}

// pods returns the pod that each workload would make, by the workload's name.
func (o objects) pods() map[string]corev1.Pod {
	GinkgoHelper()
	pods := map[string]corev1.Pod{}
	for _, object := range o {
		switch object.GetKind() {
		case "Pod":
			pods[object.GetName()] = field[corev1.Pod](object)
		case "Deployment", "StatefulSet", "Job":
			pods[object.GetName()] = field[corev1.Pod](object, "spec", "template")
		}
	}
	return pods
}
