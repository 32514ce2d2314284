package traffic

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"hapax.dev/hapax/internal/redistest"
	. "hapax.dev/hapax/internal/testbed"
)

func writeFile(name string, content []byte) string {
	GinkgoHelper()
	path := filepath.Join(TempDir(), name)
	Expect(os.WriteFile(path, content, 0o600)).To(Succeed())
	return path
}

func dial(address string) error {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return connection.Close()
}

var _ = Describe("hapax run", func() {
	var service *Service
	var policy string
	BeforeEach(func() {
		service, policy = NewService(), writeFile("policy.yaml", []byte(Policy(routes)))
	})
	launch := func(listen string, flags ...string) *gexec.Session {
		return Hapax(nil, append([]string{"run", "-f", policy, "--upstream", "http://" + service.Addr, "--listen", listen}, flags...)...)
	}
	run := func(flags ...string) (*gexec.Session, *Client) {
		GinkgoHelper()
		listen := FreeAddress()
		session := launch(listen, flags...)
		Eventually(dial).WithArguments(listen).Should(Succeed())
		DeferCleanup(func() { Eventually(session.Terminate()).Should(gexec.Exit()) })
		return session, NewClient("http://"+listen, nil)
	}
	order := Request{Target: "/payments", Key: "order-001", Body: `{"amount":100}`}

	It("serves as soon as it listens, from a store that it warns of and in which keys expire", func() {
		metrics := FreeAddress()
		session, client := run("--metrics", metrics)
		brief := Request{Target: "/brief", Key: "brief"}
		first := client.Send(brief)
		Expect(first).To(BeFresh(201))
		Expect(client.Send(brief)).To(BeReplayOf(first))
		Eventually(client.Send).WithArguments(brief).Should(BeFresh(201))
		Expect(session.Err).To(gbytes.Say("forgotten on exit"))
		Expect(Scrape(metrics, "hapax_requests_total", "outcome=executed")).To(Equal(2.0))
	})

	It("shares a Redis with another one, lets a run finish when told to stop, and takes its Envoy along", func() {
		redis := redistest.Start(redistest.Redis)
		session, client := run("--redis", redis.URL())
		_, other := run("--redis", redis.URL())

		gate := service.Hold()
		call := client.Begin(order)
		Eventually(service.Runs).Should(Equal(1))
		Expect(other.Send(order)).To(BeProblem(409, "in-progress"))
		Eventually(session.Interrupt().Err).Should(gbytes.Say("draining"))
		gate.Open()
		first := call.Wait()
		Expect(first).To(BeFresh(201))

		Eventually(session).Should(gexec.Exit(0))
		Expect(dial(strings.TrimPrefix(client.URL, "http://"))).NotTo(Succeed())
		Expect(other.Send(order)).To(BeReplayOf(first))
		Expect(string(session.Err.Contents())).NotTo(Or(ContainSubstring("WARN"), ContainSubstring("ERROR"), ContainSubstring("envoy:")))
	})

	It("checks the certificate of an https service", func() {
		secure := httptest.NewTLSServer(http.HandlerFunc(Created))
		DeferCleanup(secure.Close)
		ca := writeFile("ca.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
		_, trusting := run("--upstream", secure.URL, "--upstream-ca-file", ca)
		Expect(trusting.Send(order)).To(BeFresh(201))
		_, misnamed := run("--upstream", strings.Replace(secure.URL, "127.0.0.1", "localhost", 1), "--upstream-ca-file", ca)
		Expect(misnamed.Send(order)).To(And(BeFresh(503), HaveField("Body", ContainSubstring("connection failure"))))
	})

	It("finds a service by its name", func() {
		_, client := run("--upstream", "http://"+strings.Replace(service.Addr, "127.0.0.1", "localhost", 1))
		Expect(client.Send(order)).To(BeFresh(201))
	})

	It("fails if its address is taken", func() {
		session := launch(service.Addr)
		Eventually(session).Should(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("Address already in use"))
	})
})

var _ = Describe("hapax render envoy", func() {
	It("prints what Envoy needs to call hapax proxy", func() {
		service, listen, proxy := NewService(), FreeAddress(), FreeAddress()
		policy, token := writeFile("policy.yaml", []byte(Policy(onePayment))), writeFile("token", []byte("\ufeff"+Token+"\r\n"))
		config, err := exec.Command("hapax", "render", "envoy", "-f", policy,
			"--listen", listen, "--upstream", "http://"+service.Addr, "--proxy", proxy, "--token-file", token).Output()
		Expect(err).NotTo(HaveOccurred())

		envoy, err := gexec.Start(exec.Command("envoy", "-c", writeFile("envoy.yaml", config), "--disable-hot-restart", "--concurrency", "1", "-l", "error"), GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { <-envoy.Kill().Exited })
		Eventually(dial).WithArguments(listen).Should(Succeed())
		client, order := NewClient("http://"+listen, nil), Request{Target: "/payments", Key: NewKey()}
		Expect(client.Send(order)).To(BeFresh(503), "with no proxy yet")

		Hapax(nil, "proxy", "-f", policy, "--listen", proxy, "--metrics", "", "--token-file", token, "--redis", redistest.Start(redistest.Redis).URL())
		Eventually(client.Send).WithArguments(order).Should(BeFresh(201))
		Expect(client.Send(order)).To(BeReplay(201))
		Expect(service.Runs()).To(Equal(1))
	})
})

var _ = Describe("hapax demo", func() {
	It("prints the tour that the README shows, and exits with 0", func() {
		tour, err := exec.Command("hapax", "demo").Output()
		Expect(err).NotTo(HaveOccurred())
		Expect(string(tour)).To(HaveSuffix("runs of order-004 at the service: 1\n"))
		readme, err := os.ReadFile("../../README.md")
		Expect(err).NotTo(HaveOccurred())
		Expect(string(readme)).To(ContainSubstring(string(tour)))
	})

	It("stays up with --keep", func() {
		session := Hapax(nil, "demo", "--keep")
		Eventually(session.Out).Should(gbytes.Say("take effect"))
		client := NewClient(regexp.MustCompile(`http://[\d.:]+`).FindString(string(session.Out.Contents())), nil)
		Expect(client.Send(Request{Target: "/payments", Key: "order-001", Body: `{"amount":100}`})).To(BeReplay(201))
		Eventually(session.Interrupt()).Should(gexec.Exit(0))
	})
})
