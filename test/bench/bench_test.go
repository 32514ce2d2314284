//go:build bench

// Package bench measures what Hapax costs. Run it with `make bench`, on Linux and on a machine that is otherwise idle.
package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	"hapax.dev/hapax/internal/redistest"
	"hapax.dev/hapax/internal/testbed"
)

const smallBody = 260

var (
	rounds   = flag.Int("rounds", 5, "how often each contender is measured")
	duration = flag.Duration("duration", 3*time.Second, "how long one measurement lasts, at full speed and again at a fixed rate")
	records  = flag.Int("records", 1_000_000, "how many records the full Redis holds")
	only     = flag.String("only", "", "a regular expression that picks contenders, such as '260 B.*(No-op|Inline)'")
)

// The fixed rates are well within what the slowest contender manages on two slow cores.
var bodies = []struct {
	name       string
	size, rate int
}{{"260 B", smallBody, 150}, {"10 KiB", 10 << 10, 100}, {"500 KiB", 500 << 10, 10}}

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(redistest.Patience)
	RunSpecs(t, "Benchmark")
}

var _ = It("measures each contender in turn, round after round", func() {
	all, picked := contenders(), regexp.MustCompile(*only)
	faults := 0
	for _, body := range bodies {
		field := slices.DeleteFunc(slices.Clone(all), func(c contender) bool {
			return c.smallOnly && body.size != smallBody || !picked.MatchString(body.name+" "+c.name)
		})
		results := map[string][]sample{}
		for range *rounds {
			for _, c := range field {
				result := c.measure(order(body.size), body.rate)
				results[c.name], faults = append(results[c.name], result), faults+result.errors+result.secondRuns
			}
			slices.Reverse(field) // So that a drift in the machine's speed favours no place in the order.
		}
		if len(results) > 0 {
			fmt.Printf("\n%s each way; latency at %d requests/s\n\n", body.name, body.rate)
			report(os.Stdout, all, results)
		}
	}
	Expect(faults).To(BeZero(), "errors and second runs")
})

// sample is one contender in one round.
type sample struct {
	perSecond float64
	// latencies are at the fixed rate.
	latencies []time.Duration
	// cpu is in seconds per request, and memory in bytes.
	cpu        map[string]float64
	memory     map[string]float64
	errors     int
	secondRuns int
}

func (c contender) measure(body []byte, rate int) sample {
	defer c.stack.tidy()
	result := sample{cpu: map[string]float64{}, memory: map[string]float64{}}
	traffic := load{address: c.stack.address, path: c.path, body: body}
	if c.replays {
		traffic.series, traffic.keys = rand.Uint32(), 2*connections
		c.record(traffic)
	}
	send := func(rate int, duration time.Duration) tally {
		if traffic.rate = rate; !c.replays {
			traffic.series = rand.Uint32()
		}
		before := c.runs()
		sent := traffic.run(duration)
		result.errors += sent.errors
		if runs := c.runs() - before; c.replays {
			result.secondRuns += runs
		} else {
			result.secondRuns += max(runs-sent.requests(), 0)
		}
		return sent
	}

	send(0, *duration/10) // Opens the connections behind Envoy.
	for name, pid := range c.stack.pids {
		result.cpu[name] = -statOf(pid).CPUTime()
	}
	flatOut := send(0, *duration)
	result.perSecond = float64(len(flatOut.latencies)) / flatOut.elapsed.Seconds()
	for name, pid := range c.stack.pids {
		stat := statOf(pid)
		result.cpu[name], result.memory[name] = (result.cpu[name]+stat.CPUTime())/float64(flatOut.requests()), float64(stat.ResidentMemory())
	}
	result.latencies = send(rate, *duration).latencies
	return result
}

// record runs each of the keys that will be replayed.
func (c contender) record(traffic load) {
	client := testbed.NewClient("http://"+traffic.address, nil)
	for number := range traffic.keys {
		Expect(client.Send(testbed.Request{Target: traffic.path, Key: traffic.key(number), Body: string(traffic.body)})).To(testbed.BeFresh(201))
	}
}

func (c contender) runs() int {
	runs, err := strconv.Atoi(testbed.NewClient("http://"+c.stack.service, nil).Send(testbed.Request{Method: "GET", Target: "/runs"}).Body)
	Expect(err).NotTo(HaveOccurred())
	return runs
}

func statOf(pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	Expect(err).NotTo(HaveOccurred())
	stat, err := process.Stat()
	Expect(err).NotTo(HaveOccurred())
	return stat
}
