package controllers_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
)

// BenchmarkPoliciesReady times 500 policies, each on a Service of its own, from the first create until all are Ready.
func BenchmarkPoliciesReady(b *testing.B) {
	const policies = 500
	runtimelog.SetLogger(logr.Discard())
	for _, namespaces := range []int{1, 50, policies} {
		b.Run(fmt.Sprintf("namespaces=%d", namespaces), func(b *testing.B) {
			RegisterTestingT(b)
			for range b.N {
				timeReadiness(b, policies, namespaces)
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
		})
	}
}

func timeReadiness(b *testing.B, policies, namespaces int) {
	b.Helper()
	b.StopTimer()
	cluster := &testCluster{log: slog.New(slog.DiscardHandler)}
	defer cluster.stop()
	cluster.start()
	namespace := func(i int) string { return fmt.Sprint("shop-", i%namespaces) }
	for i := range policies {
		if i < namespaces {
			cluster.create("", "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+namespace(i)+"}")
		}
		app := fmt.Sprint("app-", i)
		cluster.create(namespace(i), serviceManifest(app, "{app: "+app+"}", httpPort)+podManifest("{name: "+app+", labels: {app: "+app+"}}", ""))
	}

	b.StartTimer()
	defer b.StopTimer()
	for i := range policies {
		app := fmt.Sprint("app-", i)
		cluster.create(namespace(i), policyManifest(app, "{kind: Service, name: "+app+"}", "deposit"))
	}
	Eventually(func() int {
		return strings.Count(must(fetch(cluster.options.MetricsAddress, "/metrics")), `reason="Attached"} 1`)
	}).WithTimeout(10 * time.Minute).WithPolling(200 * time.Millisecond).Should(Equal(policies))
}
