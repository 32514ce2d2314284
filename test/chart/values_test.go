package chart_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"hapax.dev/hapax/internal/policy"
)

// secretFiles maps each of the proxy's variables that names a mounted file to the Secret and key behind it.
func secretFiles(proxy corev1.Pod) map[string]string {
	container, files := proxy.Spec.Containers[0], map[string]string{}
	for _, source := range proxy.Spec.Volumes[0].Projected.Sources {
		item := source.Secret.Items[0]
		for _, variable := range container.Env {
			if variable.Value == container.VolumeMounts[0].MountPath+"/"+item.Path {
				files[variable.Name] = source.Secret.Name + "/" + item.Key
			}
		}
	}
	return files
}

var _ = Describe("Values", func() {
	DescribeTable("are refused with their cause", func(set, cause string) {
		printed, err := helmTemplate("--set", set).CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(printed)).To(ContainSubstring(cause))
	},
		Entry("a mistyped name", "proxy.replica=3", "replica"),
		Entry("no proxy", "proxy.replicas=0", "replicas"),
		Entry("a duration with no unit", "proxy.lease=15", "lease"),
		Entry("a drain delay that the grace period would not cover", "proxy.drainDelay=5m", "drainDelay"),
		Entry("a short digest", "image.digest=sha256:abc", "digest"),
		Entry("a URL with no scheme", "redis.url=redis:6379", "url"),
		Entry("a Secret with no key", "redis.secrets.password.name=redis", "key"),
		Entry("an alert that does not exist", "monitoring.alerts.rules.HapaxSlow.enabled=true", "HapaxSlow"),
		Entry("a password in the URL", "redis.url=redis://:secret@redis", "use redis.secrets.username"),
		Entry("two URLs", "redis.url=redis://a,redis.secrets.url.name=b,redis.secrets.url.key=url", "not both"),
		Entry("a CA without TLS", "redis.url=redis://a,redis.secrets.ca.name=b,redis.secrets.ca.key=ca", "start redis.url with rediss"),
		Entry("a certificate with no key", "redis.url=rediss://a,redis.secrets.cert.name=b,redis.secrets.cert.key=crt", "or neither"),
		Entry("a user for the bundled Redis", "redis.secrets.username.name=a,redis.secrets.username.key=b", "set redis.url too"),
		Entry("replicas of the bundled Redis", "redis.minReplicas=1", "has no replica"),
		Entry("an empty range of replicas", "proxy.autoscaling.enabled=true,proxy.autoscaling.maxReplicas=1", "above maxReplicas"),
	)

	It("take what a parent chart adds", func() {
		Expect(render("--set=enabled=true,global.team=payments")).To(HaveKey("Deployment/hapax-proxy"))
	})

	DescribeTable("name the image", func(set, image string) {
		Expect(render("--set", set).pods()["hapax-proxy"].Spec.Containers[0].Image).To(Equal(image))
	},
		Entry("by registry and tag", "image.registry=example.com:5000,image.tag=v2", "example.com:5000/hapax:v2"),
		Entry("by digest", "image.tag=v2,image.digest=sha256:"+strings.Repeat("a", 64), "hapax@sha256:"+strings.Repeat("a", 64)),
	)

	It("lead each of Redis's files to its Secret", func() {
		all := render(everything)
		Expect(all).NotTo(HaveKey("StatefulSet/hapax-redis"))
		Expect(secretFiles(all.pods()["hapax-proxy"])).To(Equal(map[string]string{
			"HAPAX_REDIS_USERNAME_FILE":          "redis-user/username",
			"HAPAX_REDIS_PASSWORD_FILE":          "redis-user/password",
			"HAPAX_REDIS_CA_FILE":                "redis-tls/ca.crt",
			"HAPAX_REDIS_CERT_FILE":              "redis-tls/tls.crt",
			"HAPAX_REDIS_KEY_FILE":               "redis-tls/tls.key",
			"HAPAX_REDIS_SENTINEL_USERNAME_FILE": "sentinel-user/username",
			"HAPAX_REDIS_SENTINEL_PASSWORD_FILE": "sentinel-user/password",
			"HAPAX_ENCRYPTION_KEYS_FILE":         "answers/keys",
		}))
	})

	It("take the whole URL from a Secret", func() {
		pods := render("--set=redis.secrets.url.name=redis,redis.secrets.url.key=url").pods()
		Expect(pods).NotTo(HaveKey("hapax-redis"))
		Expect(secretFiles(pods["hapax-proxy"])).To(BeEmpty())
		Expect(pods["hapax-proxy"].Spec.Containers[0].Env).To(ContainElement(And(
			HaveField("Name", "HAPAX_REDIS_URL"), HaveField("ValueFrom", HaveField("SecretKeyRef.Key", "url")))))
	})

	It("give the user's password to both the bundled Redis and the proxy", func() {
		pods := render("--set=redis.secrets.password.name=mine,redis.secrets.password.key=pw").pods()
		Expect(secretFiles(pods["hapax-proxy"])).To(Equal(map[string]string{"HAPAX_REDIS_PASSWORD_FILE": "mine/pw"}))
		Expect(pods["hapax-redis"].Spec.Volumes[0].Secret.SecretName).To(Equal("mine"))
		Expect(pods["hapax-operator"].Spec.Containers[0].Args).NotTo(ContainElement(HavePrefix("--redis-secret")))
	})

	It("cannot put the proxy's metrics port into the mesh, where the operator would not reach it", func() {
		Expect(render(everything).pods()["hapax-proxy"].Annotations).To(
			HaveKeyWithValue("traffic.sidecar.istio.io/excludeInboundPorts", "9090,6060"))
	})

	It("let only the proxy's identity reach the bundled Redis in a mesh that denies by default", func() {
		all := render("--set=istio.authorizationPolicies=true,istio.trustDomain=example.com")
		Expect(json.Marshal(all["AuthorizationPolicy/hapax-redis"])).To(ContainSubstring(
			`"principals":["example.com/ns/%s/sa/%s"]`, namespace, all.pods()["hapax-proxy"].Spec.ServiceAccountName))
	})

	It("admit nobody to the operator, rather than everybody, when no one may read metrics", func() {
		all := render("--set=networkPolicy.enabled=true", "--set-json=networkPolicy.metricsFrom=[]")
		Expect(field[networkingv1.NetworkPolicySpec](all["NetworkPolicy/hapax-operator"], "spec").Ingress).To(BeEmpty())
	})
})

var _ = Describe("The chart", func() {
	It("keeps the CRD, and so every policy, after an uninstall", func() {
		Expect(render()["CustomResourceDefinition/idempotencypolicies.hapax.dev"].GetAnnotations()).To(
			HaveKeyWithValue("helm.sh/resource-policy", "keep"))
	})

	It("gives a stopping proxy time for the longest drain delay, wait and run", func() {
		seconds := *render().pods()["hapax-proxy"].Spec.TerminationGracePeriodSeconds
		Expect(time.Duration(seconds) * time.Second).To(BeNumerically(">", time.Minute+policy.MaxWait+policy.MaxTimeout))
	})

	It("asks Istio to keep a stopping proxy within reach of its detached runs", func() {
		Expect(render()["Service/hapax-proxy"].GetLabels()).To(HaveKeyWithValue("istio.io/persistent-session", Not(BeEmpty())))
	})

	It("fixes no user on OpenShift", func() {
		Expect(render("--api-versions=security.openshift.io/v1").pods()).To(
			HaveEach(HaveField("Spec.SecurityContext.RunAsUser", BeNil())))
	})

	DescribeTable("renders only commands, flags and variables that the binary has", func(name string, args ...string) {
		container := render(args...).pods()[name].Spec.Containers[0]
		// The flags are parsed, values and all, before --help is heeded.
		help := string(output(hapax(append(slices.Clone(container.Args), "--help")...)))

		command := slices.DeleteFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
		Expect(help).To(MatchRegexp(`Usage:\s+hapax %s .*\[flags\]`, strings.Join(command, " ")))
		for _, variable := range container.Env {
			if strings.HasPrefix(variable.Name, "HAPAX_") {
				Expect(help).To(ContainSubstring("[$%s]", variable.Name))
			}
		}
	},
		Entry("for the operator", "hapax-operator"),
		Entry("for the proxy", "hapax-proxy", everything),
		Entry("for the test", "hapax-test"),
		Entry("for the uninstall guard", "hapax-uninstall-guard"),
	)
})
