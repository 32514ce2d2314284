package chart_test

import (
	"context"
	"io"
	"net/http"
	"os/exec"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hapax.dev/hapax/internal/hooks"
	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

const walletPolicy = `
apiVersion: hapax.dev/v1alpha1
kind: IdempotencyPolicy
metadata: {name: wallet, namespace: default}
spec:
  targetRefs: [{kind: Service, name: wallet}]
  scope: [{from: Shared}]
  routes: [{name: deposit, path: {value: /deposits}}]
`

var _ = Describe("The chart's commands, run with the chart's roles", Ordered, func() {
	var (
		pods                          map[string]corev1.Pod
		redis                         *redistest.Server
		operator                      *gexec.Session
		proxyAddress, operatorAddress string
		tokenFile                     string
	)

	helmTest := func(tokenFile string) (string, error) {
		return combined(containerOf(pods["hapax-test"], "--proxy="+proxyAddress, "--token-file="+tokenFile))
	}
	uninstall := func() (string, error) { return combined(containerOf(pods["hapax-uninstall-guard"])) }

	BeforeAll(func(ctx context.Context) {
		all := render()
		for name, object := range all {
			// No workloads, whose immutable fields would get in the way of the admission specs.
			if group := object.GroupVersionKind().Group; group == "rbac.authorization.k8s.io" || group == "apiextensions.k8s.io" {
				Expect(apply(ctx, object)).To(Succeed(), name)
			}
		}
		Eventually(apply).WithContext(ctx).WithArguments(parse([]byte(walletPolicy))["IdempotencyPolicy/wallet"], client.DryRunAll).Should(Succeed())
		pods, redis = all.pods(), redistest.Start(redistest.Redis)

		operatorAddress = testbed.FreeAddress()
		operator = start(containerOf(pods["hapax-operator"], "--metrics="+operatorAddress))
		var secret corev1.Secret
		name := client.ObjectKey{Namespace: namespace, Name: pods["hapax-test"].Spec.Volumes[0].Secret.SecretName}
		Eventually(func() error { return cluster.Get(ctx, name, &secret) }).Should(Succeed())
		tokenFile = temporaryFile("token", secret.Data["token"])

		proxyAddress = testbed.FreeAddress()
		statusAddress := testbed.FreeAddress()
		start(containerOf(pods["hapax-proxy"], "--listen="+proxyAddress, "--metrics="+statusAddress,
			"--self-test-token-file="+tokenFile, "--redis="+redis.URL(), "--redis-timeout=10s"))
		Eventually(page).WithArguments(statusAddress, "/readyz").Should(HavePrefix("ok"))
	})

	It("make every Secret that a pod mounts", func(ctx context.Context) {
		sources := pods["hapax-proxy"].Spec.Volumes[0].Projected.Sources
		Expect(sources).To(HaveLen(2))
		for _, source := range sources {
			var secret corev1.Secret
			Expect(cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: source.Secret.Name}, &secret)).To(Succeed())
			Expect(secret.Data).To(HaveKeyWithValue(source.Secret.Items[0].Key, Not(BeEmpty())))
		}
	})

	It("pass helm test", func() {
		Expect(helmTest(tokenFile)).To(Equal("ok: a new key runs\nok: its retry gets the first answer\nok: another amount is refused\n"))
	})

	It("fail helm test with a wrong token", func() {
		printed, err := helmTest(temporaryFile("token", []byte("not-the-token-of-this-proxy")))
		Expect(err).To(HaveOccurred())
		Expect(printed).To(And(ContainSubstring("checking that a new key runs"), ContainSubstring("PermissionDenied")))
	})

	It("fail helm test while Redis is down", func() {
		redis.Kill()
		printed, err := helmTest(tokenFile)
		Expect(err).To(HaveOccurred())
		Expect(printed).To(ContainSubstring("store-unavailable"))
	})

	It("refuse to uninstall while there is a policy, and name it", func(ctx context.Context) {
		Expect(apply(ctx, parse([]byte(walletPolicy))["IdempotencyPolicy/wallet"])).To(Succeed())
		printed, err := uninstall()
		Expect(err).To(HaveOccurred())
		Expect(printed).To(ContainSubstring("idempotencypolicies default/wallet"))
	})

	It("report that policy under the labels that the alert reads", func() {
		Eventually(page).WithArguments(operatorAddress, "/metrics").Should(
			MatchRegexp(`(?m)^` + operatorMetric + `\{namespace="default",policy="wallet",reason="TargetNotFound"\} 0$`))
	})

	It("uninstall once the operator has cleared up after the policy", func(ctx context.Context) {
		Expect(cluster.Delete(ctx, parse([]byte(walletPolicy))["IdempotencyPolicy/wallet"])).To(Succeed())
		Expect(uninstall()).To(BeEmpty())
	})

	It("refuse to uninstall while a stopped operator has left something", func(ctx context.Context) {
		Eventually(operator.Terminate()).Should(gexec.Exit(0))
		Expect(cluster.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "left", Labels: label.For(label.Snapshot, "default"),
		}})).To(Succeed())

		guard := hooks.UninstallGuard{Client: metadata.NewForConfigOrDie(account("hapax-operator").Config()), Namespace: namespace, Wait: time.Millisecond}
		Expect(guard.Check(ctx)).To(MatchError(ContainSubstring("configmaps hapax-system/left")))

		By("and so does a guard that may not look")
		guard.Client = metadata.NewForConfigOrDie(account("hapax-proxy").Config())
		Expect(guard.Check(ctx)).To(MatchError(ContainSubstring("cannot tell whether it is safe")))
	})
})

func start(cmd *exec.Cmd) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		<-session.Kill().Exited
		Expect(string(session.Err.Contents())).NotTo(ContainSubstring("DATA RACE"))
	})
	return session
}

func combined(cmd *exec.Cmd) (string, error) {
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

func page(address, path string) (string, error) {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
