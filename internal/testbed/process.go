package testbed

import (
	"net/http"
	"os"
	"os/exec"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Hapax starts a hapax command. The spec fails if it has panicked or raced by the end.
func Hapax(env []string, args ...string) *gexec.Session {
	GinkgoHelper()
	session := start(env, args)
	DeferCleanup(end, session)
	return session
}

func start(env, args []string) *gexec.Session {
	GinkgoHelper()
	command := exec.Command("hapax", args...)
	// A program built with the race detector otherwise lingers for a second.
	command.Env = slices.Concat(os.Environ(), []string{"GORACE=atexit_sleep_ms=0"}, env)
	session, err := gexec.Start(command, nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return session
}

func end(session *gexec.Session) {
	<-session.Kill().Exited
	Expect(string(session.Err.Contents())).NotTo(MatchRegexp(`DATA RACE|(?m)^(panic|fatal error): `))
}

// Replica is a `hapax proxy`. Its Session is the latest process, which can be signalled and whose log is Err.
type Replica struct {
	*gexec.Session
	Addr        string
	MetricsAddr string

	args, env []string
}

func launchReplica(address string, flags, env []string) *Replica {
	GinkgoHelper()
	replica := &Replica{Addr: address, MetricsAddr: FreeAddress(), env: env}
	replica.args = append([]string{"proxy", "--listen", address, "--metrics", replica.MetricsAddr}, flags...)
	replica.Session = start(env, replica.args)
	DeferCleanup(func() { end(replica.Session) })
	return replica
}

// Crash ends the process with no warning.
func (r *Replica) Crash() { <-r.Kill().Exited }

// Drain tells the process to stop, and returns once it has done so cleanly.
func (r *Replica) Drain() {
	GinkgoHelper()
	Eventually(r.Terminate()).Should(gexec.Exit(0))
}

// Restart kills the process if it is running, and starts another on the same ports.
func (r *Replica) Restart() {
	GinkgoHelper()
	end(r.Session)
	r.Session = start(r.env, r.args)
	r.awaitReady()
}

func (r *Replica) awaitReady() {
	GinkgoHelper()
	Eventually(func() (*http.Response, error) {
		if r.ExitCode() >= 0 {
			return nil, StopTrying("the proxy has ended: " + string(r.Err.Contents()))
		}
		return http.Get("http://" + r.MetricsAddr + "/readyz")
	}).Should(And(HaveHTTPStatus(http.StatusOK), HaveHTTPBody("ok\n")))
}

// Scrape sums the series of a metric that have all the labels, each written name=value. A histogram gives its count.
func Scrape(address, name string, labels ...string) float64 {
	GinkgoHelper()
	response, err := http.Get("http://" + address + "/metrics")
	Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	Expect(err).NotTo(HaveOccurred())

	sum := 0.0
	for _, series := range families[name].GetMetric() {
		matching := 0
		for _, label := range series.GetLabel() {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matching++
			}
		}
		if matching == len(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}
