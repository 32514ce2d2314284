package chaos_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"hapax.dev/hapax/internal/testbed"
)

const mebibyte = 1 << 20

// footprint is what the replicas hold together while no request is in flight.
type footprint struct{ goroutines, files, heapGoal, resident float64 }

func footprintOf(bed *testbed.Bed) footprint {
	awaitIdle(bed)
	return footprint{
		goroutines: bed.Metric("go_goroutines"),
		files:      bed.Metric("process_open_fds"),
		// The collector's goal follows the live heap, and does not swing with the garbage.
		heapGoal: bed.Metric("go_memstats_next_gc_bytes") / mebibyte,
		resident: bed.Metric("process_resident_memory_bytes") / mebibyte,
	}
}

var _ = Describe("The proxies", Label("soak"), func() {
	if *soak == 0 {
		return
	}
	It("do not grow under steady load", func() {
		const periods = 10
		r := newRig(testbed.Options{Redis: newRedis().URL()})
		var samples []footprint
		var report strings.Builder
		for range periods {
			stop := r.crowd(12, unruly)
			time.Sleep(*soak / periods)
			stop()
			f := footprintOf(r.bed)
			samples = append(samples, f)
			fmt.Fprintf(&report, "%8d  %10.0f  %5.0f  %13.1f  %12.1f\n", r.requests(), f.goroutines, f.files, f.heapGoal, f.resident)
		}
		AddReportEntry("three replicas together", "\nrequests  goroutines  files  heap goal MiB  resident MiB\n"+report.String())

		// The first period fills the pools. A leak raises even the lowest of the late samples.
		growth := func(of func(footprint) float64) float64 {
			values := make([]float64, len(samples))
			for i, sample := range samples {
				values[i] = of(sample)
			}
			return slices.Min(values[periods-3:]) - slices.Max(values[1:4])
		}
		Expect(growth(func(f footprint) float64 { return f.goroutines })).To(BeNumerically("<=", replicas), "goroutines")
		Expect(growth(func(f footprint) float64 { return f.heapGoal })).To(BeNumerically("<=", replicas), "MiB of heap")
		Expect(growth(func(f footprint) float64 { return f.resident })).To(BeNumerically("<=", 4*replicas), "MiB resident")
		r.expectSound()
	})
})
