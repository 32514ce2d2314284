//go:build bench

package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

var processes = []string{"Envoy", "ext_proc", "Redis", "service"}

// report prints a Markdown table of medians. A ratio is taken within each round, and shown with its lowest and highest.
func report(out io.Writer, contenders []contender, results map[string][]sample) {
	fmt.Fprintln(out, "| Path | Requests/s | Ratio (range) | Against | p50 ms | p99 ms | CPU µs: "+strings.Join(processes, ", ")+" | MiB: Envoy, ext_proc |")
	fmt.Fprintln(out, "|---|--:|---|---|--:|--:|---|---|")
	var faults []string
	for _, c := range contenders {
		samples := results[c.name]
		if len(samples) == 0 {
			continue
		}
		perProcess := func(names []string, value func(sample, string) float64) string {
			var cells []string
			for _, name := range names {
				cell := "–"
				if _, runs := c.stack.pids[name]; runs {
					cell = fmt.Sprintf("%.0f", median(samples, func(s sample) float64 { return value(s, name) }))
				}
				cells = append(cells, cell)
			}
			return strings.Join(cells, ", ")
		}
		fmt.Fprintf(out, "| %s | %.0f | %s | %s | %.1f | %.1f | %s | %s |\n", c.name,
			median(samples, func(s sample) float64 { return s.perSecond }), ratio(samples, results[c.baseline]), c.baseline,
			percentile(samples, 50).Seconds()*1e3, percentile(samples, 99).Seconds()*1e3,
			perProcess(processes, func(s sample, name string) float64 { return s.cpu[name] * 1e6 }),
			perProcess(processes[:2], func(s sample, name string) float64 { return s.memory[name] / (1 << 20) }))

		for round, s := range samples {
			if s.errors+s.secondRuns > 0 {
				faults = append(faults, fmt.Sprintf("%s, round %d: %d ERRORS and %d SECOND RUNS", c.name, round+1, s.errors, s.secondRuns))
			}
		}
	}
	if len(faults) == 0 {
		faults = []string{"No errors and no second runs."}
	}
	fmt.Fprintf(out, "\n%s\n", strings.Join(faults, "\n"))
}

func ratio(samples, baseline []sample) string {
	if len(baseline) == 0 {
		return "–"
	}
	ratios := make([]float64, len(samples))
	for round := range samples {
		ratios[round] = samples[round].perSecond / baseline[round].perSecond
	}
	slices.Sort(ratios)
	return fmt.Sprintf("%.2f (%.2f–%.2f)", ratios[len(ratios)/2], ratios[0], ratios[len(ratios)-1])
}

// percentile pools the rounds, since one alone has too few requests to show a tail.
func percentile(samples []sample, p int) time.Duration {
	var latencies []time.Duration
	for _, s := range samples {
		latencies = append(latencies, s.latencies...)
	}
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*p/100]
}

func median(samples []sample, value func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = value(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
