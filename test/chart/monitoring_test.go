package chart_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"hapax.dev/hapax/internal/engine"
	"hapax.dev/hapax/internal/metrics"
)

// operatorMetric is checked against a running operator in installation_test.go.
const operatorMetric = "hapax_policy_ready"

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert       string            `json:"alert,omitempty"`
	Record      string            `json:"record,omitempty"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func alertsOf(all objects) []rule {
	GinkgoHelper()
	return field[ruleFile](all["PrometheusRule/hapax-alerts"], "spec").Groups[0].Rules
}

// panelsOf gives the dashboard's queries as rules, with Grafana's intervals filled in.
func panelsOf(all objects) []rule {
	GinkgoHelper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	Expect(json.Unmarshal([]byte(field[corev1.ConfigMap](all["ConfigMap/hapax-dashboard"]).Data["hapax.json"]), &dashboard)).To(Succeed())
	intervals := strings.NewReplacer("$__range", "1h", "$__rate_interval", "1m")
	var rules []rule
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules = append(rules, rule{Record: "panel", Expr: intervals.Replace(target.Expr)})
		}
	}
	return rules
}

func writeRules(rules []rule) string {
	GinkgoHelper()
	text, err := json.Marshal(ruleFile{Groups: []ruleGroup{{Name: "hapax", Rules: rules}}})
	Expect(err).NotTo(HaveOccurred())
	return temporaryFile("rules.yaml", text)
}

// catalogue maps each series that is registered with it to its labels, whether or not it has a sample yet.
type catalogue struct {
	prometheus.Registerer

	labels map[string][]string
}

func (c catalogue) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		described := make(chan *prometheus.Desc, 1)
		collector.Describe(described)
		parts := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`).FindStringSubmatch((<-described).String())
		name, names := parts[1], strings.Split(parts[2], ",")
		if _, isHistogram := collector.(*prometheus.HistogramVec); isHistogram {
			name, names = name+"_bucket", append(names, "le")
		}
		c.labels[name] = names
	}
}

// submatches returns the first group of each match.
func submatches(expression, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(expression).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

var _ = Describe("Monitoring", Ordered, ContinueOnFailure, func() {
	var all objects
	BeforeAll(func() { all = render(everything) })

	It("has alerts that fire when they should, by promtool", func() {
		cases, err := os.ReadFile("testdata/alerts_test.yaml")
		Expect(err).NotTo(HaveOccurred())
		file := filepath.Join(filepath.Dir(writeRules(alertsOf(all))), "cases.yaml")
		Expect(os.WriteFile(file, cases, 0o600)).To(Succeed())
		Expect(string(output(exec.Command("promtool", "test", "rules", file)))).To(ContainSubstring("SUCCESS"))
		for _, alert := range alertsOf(all) {
			Expect(string(cases)).To(ContainSubstring("alertname: " + alert.Alert))
		}
	})

	It("has a dashboard whose queries parse", func() {
		panels := panelsOf(all)
		Expect(panels).NotTo(BeEmpty())
		for i := range panels {
			panels[i].Record += strings.Repeat("_", i) // promtool refuses rules of one name.
		}
		Expect(string(output(exec.Command("promtool", "check", "rules", writeRules(panels))))).To(ContainSubstring("%d rules found", len(panels)))
	})

	It("reads only metrics, labels and outcomes that exist", func() {
		known := catalogue{labels: map[string][]string{operatorMetric: {"namespace", "policy", "reason"}}}
		metrics.NewProxy(known)
		for _, query := range slices.Concat(alertsOf(all), panelsOf(all)) {
			names := submatches(`(hapax_\w+)`, query.Expr)
			Expect(names).NotTo(BeEmpty(), query.Expr)
			grouped := submatches(`(\w+)`, strings.Join(submatches(`by \((.*?)\)`, query.Expr), ","))
			for _, name := range names {
				selected := submatches(`(\w+)[=!]~?"`, strings.Join(submatches(name+`\{(.*?)\}`, query.Expr), ","))
				Expect(known.labels).To(HaveKey(name))
				for _, label := range slices.Concat(grouped, selected) {
					Expect(known.labels[name]).To(ContainElement(label), query.Expr)
				}
			}
			for _, outcome := range submatches(`outcome="(\w+)"`, query.Expr) {
				Expect(engine.Outcome(outcome)).To(BeElementOf(engine.Replayed, engine.Unknown, engine.Bypassed))
			}
		}
	})

	It("links each alert to its runbook", func() {
		runbooks, err := os.ReadFile("../../docs/runbooks.md")
		Expect(err).NotTo(HaveOccurred())
		for _, alert := range alertsOf(all) {
			Expect(alert.Annotations).To(HaveKeyWithValue("runbook_url", "docs/runbooks.md#"+strings.ToLower(alert.Alert)))
			Expect(string(runbooks)).To(ContainSubstring("\n## %s\n", alert.Alert))
		}
	})

	It("lets one alert be switched off", func() {
		rest := alertsOf(render(everything, "--set=monitoring.alerts.rules.HapaxProxyDown.enabled=false"))
		Expect(rest).To(And(HaveLen(len(alertsOf(all))-1), Not(ContainElement(HaveField("Alert", "HapaxProxyDown")))))
	})

	It("scrapes the proxy and the operator", func() {
		monitor := field[struct {
			Selector  metav1.LabelSelector `json:"selector"`
			Endpoints []struct {
				Port string `json:"port"`
			} `json:"endpoints"`
		}](all["ServiceMonitor/hapax-metrics"], "spec")
		for _, name := range []string{"Service/hapax-proxy", "Service/hapax-operator"} {
			service := field[corev1.Service](all[name])
			Expect(labels.SelectorFromSet(monitor.Selector.MatchLabels).Matches(labels.Set(service.Labels))).To(BeTrue(), name)
			Expect(service.Spec.Ports).To(ContainElement(HaveField("Name", monitor.Endpoints[0].Port)))
		}
	})
})
