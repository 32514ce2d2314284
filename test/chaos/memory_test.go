package chaos_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	. "hapax.dev/hapax/internal/testbed"
)

// chartProxy is how the chart sizes a replica by default.
type chartProxy struct {
	MaxBuffered string
	GoMemLimit  string
	Resources   corev1.ResourceRequirements
}

func readChart() chartProxy {
	GinkgoHelper()
	text, err := os.ReadFile("../../charts/hapax/values.yaml")
	Expect(err).NotTo(HaveOccurred())
	var values struct{ Proxy chartProxy }
	Expect(yaml.Unmarshal(text, &values)).To(Succeed())
	return values.Proxy
}

// peakMemory is the most that the process ever had resident, in bytes.
func peakMemory(replica *Replica) int {
	GinkgoHelper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", replica.Command.Process.Pid))
	Expect(err).NotTo(HaveOccurred())
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	Expect(err).NotTo(HaveOccurred())
	return kibibytes << 10
}

// lineItems is JSON of just under this size, which compresses badly.
func lineItems(size int) string {
	var text strings.Builder
	for text.WriteString("["); text.Len() < size-100; {
		fmt.Fprintf(&text, `{"id":"%016x%016x","amount":%d},`, rand.Uint64(), rand.Uint64(), rand.IntN(1e6))
	}
	return text.String() + "{}]"
}

const (
	answered = "answered"
	refused  = "refused"

	mostTries = 30
)

func resultOf(bed *Bed, request Request, answer string) string {
	switch response, err := bed.Try(context.Background(), request); {
	case response.Status == 0, response.Status == http.StatusServiceUnavailable, response.Status == http.StatusConflict:
		return refused // A refusal in mid-upload can reach the client as a broken connection.
	case err == nil && response.Body == answer:
		return answered
	default:
		return fmt.Sprintf("%d %s, %v", response.Status, response.Problem(), err)
	}
}

// Only a long run has these, as the race detector multiplies memory.
var _ = Describe("One replica stays within the chart's memory limit", Label("memory"), func() {
	if !*long {
		return
	}
	for _, execution := range executions {
		DescribeTable(execution, func(count, requestSize, answerSize int) {
			chart := readChart()
			bed := Start(Options{
				Policy: eachExecution, Env: []string{"GOMEMLIMIT=" + chart.GoMemLimit},
				Flags: []string{"--max-buffered", chart.MaxBuffered, "--log-level", "error"},
			})
			body, answer := lineItems(requestSize), lineItems(answerSize)
			bed.Service.Answer(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
				_, _ = io.WriteString(w, answer)
			})
			gate := bed.Service.Hold()

			// All are sent at once, and all are answered at once.
			var clients sync.WaitGroup
			var mu sync.Mutex
			results := tally{}
			for range count {
				clients.Go(func() {
					request := Request{Target: "/" + execution + "/pay", Key: NewKey(), Body: body}
					for range mostTries {
						result := resultOf(bed, request, answer)
						mu.Lock()
						results[result]++
						mu.Unlock()
						if result != refused {
							return
						}
						time.Sleep(time.Second + rand.N(time.Second))
					}
				})
			}
			Eventually(bed.Service.Runs).Should(Equal(count), func() string { mu.Lock(); defer mu.Unlock(); return results.String() })
			gate.Open()
			clients.Wait()
			awaitIdle(bed)

			peak := peakMemory(bed.Replicas[0])
			results["MiB at the peak"], results["store errors"] = peak/mebibyte, int(bed.Metric("hapax_store_errors_total"))
			results["unknown outcomes"] = int(bed.Metric("hapax_requests_total", "outcome=unknown"))
			AddReportEntry("tally", "\n"+results.String())
			Expect(peak).To(BeNumerically("<", chart.Resources.Limits.Memory().Value()))
			Expect(results).To(And(HaveKeyWithValue(answered, count), HaveKeyWithValue("unknown outcomes", 0)))
			Expect(bed.Service.Runs()).To(Equal(count))
		},
			Entry("with 2,000 slow requests", 2000, 260, 260),
			Entry("with 500 bodies of 1 MiB", 500, mebibyte, 260),
			Entry("with 500 answers of 1 MiB", 500, 260, mebibyte),
		)
	}
})
