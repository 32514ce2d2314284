//go:build e2e

// Package e2e_test takes the chart through its life on the cluster that the kubeconfig names.
package e2e_test

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	chart     = "../../charts/hapax"
	crd       = "crd/idempotencypolicies.hapax.dev"
	namespace = "hapax-e2e"
)

var values = flag.String("values", chart+"/values.yaml", "a Helm values file, to name images that the cluster can get")

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "End to end")
}

func run(program string, args ...string) (string, error) {
	printed, err := exec.Command(program, append([]string{"--namespace", namespace}, args...)...).CombinedOutput()
	GinkgoWriter.Printf("$ %s %s\n%s\n", program, strings.Join(args, " "), printed)
	if err != nil {
		err = fmt.Errorf("%w: %s", err, printed)
	}
	return string(printed), err
}

func kubectl(args ...string) (string, error) { return run("kubectl", args...) }
func helm(args ...string) (string, error)    { return run("helm", args...) }

func get(object, path string) (string, error) {
	return kubectl("get", object, "--output", "jsonpath="+path)
}

func deploy(verb string, args ...string) (string, error) {
	return helm(append([]string{verb, "hapax", chart, "--wait", "--values=" + *values, "--set=operator.envoyDrain=5s"}, args...)...)
}

func passesHelmTest() {
	GinkgoHelper()
	Expect(helm("test", "hapax")).Error().NotTo(HaveOccurred())
	Expect(kubectl("logs", "hapax-test", "--container", "test")).To(ContainSubstring("ok: its retry gets the first answer"))
}

func selfTestRecords() (string, error) {
	return kubectl("exec", "deploy/hapax-proxy", "--container", "proxy", "--",
		"hapax", "keys", "list", "--namespace", "hapax.self-test", "--keyspace", "self-test")
}

var _ = Describe("The chart", Ordered, func() {
	BeforeAll(func() {
		Expect(kubectl("get", crd, "namespace/"+namespace, "--ignore-not-found")).To(BeEmpty(),
			"this cluster has, or had, Hapax: the test would delete its policies")
		Expect(kubectl("create", "namespace", namespace)).Error().NotTo(HaveOccurred())
		DeferCleanup(func() {
			Expect(helm("uninstall", "hapax", "--no-hooks", "--ignore-not-found")).Error().NotTo(HaveOccurred())
			// A namespace that is deleted with a proxy in it waits for minutes, by the pod's grace period.
			Expect(kubectl("delete", "pods", "--all")).Error().NotTo(HaveOccurred())
			Expect(kubectl("delete", crd, "namespace/"+namespace, "--ignore-not-found")).Error().NotTo(HaveOccurred())
		})
	})

	It("installs, and passes helm test", func() {
		Expect(deploy("install")).Error().NotTo(HaveOccurred())
		passesHelmTest()
	})

	It("keeps its records when Redis's pod is replaced", func() {
		Expect(selfTestRecords()).To(ContainSubstring("COMPLETED"))
		Expect(kubectl("delete", "pod/hapax-redis-0")).Error().NotTo(HaveOccurred())
		Eventually(selfTestRecords).Should(ContainSubstring("COMPLETED"))
	})

	It("reports on a policy", func() {
		Expect(kubectl("apply", "--filename", "testdata/wallet.yaml")).Error().NotTo(HaveOccurred())
		Eventually(get).WithArguments("idem/wallet", "{.status.observedGeneration}").Should(Equal("1"))
		Expect(get("idem/wallet", `{.status.conditions[?(@.type=="Ready")].reason}`)).NotTo(BeEmpty())
		Expect(kubectl("get", "idem")).To(MatchRegexp(`NAME +TARGET +MODE +READY +REASON +AGE\nwallet +wallet `))
	})

	It("upgrades, with the same secrets and records", func() {
		secrets := func() (string, error) {
			return kubectl("get", "secret", "hapax-redis", "hapax-token", "--output", "jsonpath={.items[*].metadata.resourceVersion}")
		}
		before, err := secrets()
		Expect(err).NotTo(HaveOccurred())

		Expect(deploy("upgrade", "--set=proxy.replicas=3,proxy.lease=20s,operator.replicas=2")).Error().NotTo(HaveOccurred())
		Expect(kubectl("rollout", "status", "deploy/hapax-proxy")).Error().NotTo(HaveOccurred())
		Expect(get("deploy/hapax-proxy", "{.status.updatedReplicas}")).To(Equal("3"))
		Expect(secrets()).To(Equal(before))
		Expect(selfTestRecords()).To(ContainSubstring("COMPLETED"))
		passesHelmTest()
	})

	It("refuses to uninstall while there is a policy, and names it", func() {
		_, err := helm("uninstall", "hapax")
		Expect(err).To(MatchError(ContainSubstring(namespace + "/wallet")))
		Expect(get("deploy/hapax-proxy", "{.status.readyReplicas}")).To(Equal("3"))
	})

	It("can be kept after that, by the rollback that the refusal names", func() {
		Expect(helm("rollback", "hapax", "2", "--wait")).Error().NotTo(HaveOccurred())
		Expect(helm("status", "hapax")).To(ContainSubstring("STATUS: deployed"))
	})

	It("uninstalls once the policy is gone, and leaves the CRD", func() {
		Expect(kubectl("delete", "idem/wallet")).Error().NotTo(HaveOccurred())
		Expect(helm("uninstall", "hapax", "--wait")).Error().NotTo(HaveOccurred())
		Expect(kubectl("get", "deployments,statefulsets,configmaps", "--output", "name")).NotTo(ContainSubstring("hapax"))
		Expect(kubectl("get", crd)).Error().NotTo(HaveOccurred())
	})
})
