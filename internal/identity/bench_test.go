package identity_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"hapax.dev/hapax/api/v1alpha1"
	"hapax.dev/hapax/internal/identity"
)

const mebibyte = 1 << 20

// payment has 260 bytes.
const payment = `{"idempotencyKey":"0b9d6c1e-52f7-4a38-9c41-7e3a5d8f2b60","amount":1250.75,"currency":"EUR","customer":{"id":"cus_4f9a2c",` +
	`"email":"buyer@example.com"},"description":"Order 1042, two items","capture":true,"tags":["web","eu"],"sentAt":"2026-03-14T09:26:53.589Z"}`

func repeated(before, item, after string, size int) string {
	return before + strings.Repeat(item, (size-len(before)-len(after))/len(item)) + after
}

func payments(size int) string { return repeated("[", payment+",", "0]", size) }

func wideObject(size int) string {
	var text strings.Builder
	text.WriteString("{")
	for i := uint32(1); text.Len() < size-32; i++ {
		fmt.Fprintf(&text, `"%08x":1,`, i*2654435761)
	}
	return text.String() + `"":1}`
}

func zipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return out.String()
}

type benchCase struct {
	name    string
	hashing v1alpha1.Hashing
	request *identity.Request
}

func benchCases() []benchCase {
	gzipped := func(body string) *identity.Request { return post(body, jsonType, gzipCode) }
	return []benchCase{
		{name: "260B", request: post(payment, jsonType)},
		{name: "260B-include", request: post(payment, jsonType), hashing: v1alpha1.Hashing{Include: []string{"$.amount", "$.currency"}}},
		{name: "100KiB", request: post(payments(100<<10), jsonType)},
		{name: "1MiB", request: post(payments(mebibyte), jsonType)},
		{name: "1MiB-exclude", request: post(payments(mebibyte), jsonType), hashing: v1alpha1.Hashing{Exclude: []string{"$..sentAt"}}},
		{name: "1MiB-filter", request: post(payments(mebibyte), jsonType), hashing: v1alpha1.Hashing{Include: []string{"$[?@.amount > 0]"}}},
		{name: "1MiB-gzip", request: gzipped(zipped(payments(mebibyte)))},
		{name: "100KiB-one-object", request: post(wideObject(100<<10), jsonType)},
		{name: "1MiB-one-object", request: post(wideObject(mebibyte), jsonType)},
		{name: "1MiB-zeros", request: post(repeated("[", "0,", "0]", mebibyte), jsonType)},
		{name: "1MiB-brackets", request: post(strings.Repeat("[", mebibyte), jsonType)},
		{name: "1MiB-exponents", request: post(repeated("[", "1e999999999,", "0]", mebibyte), jsonType)},
		{name: "1MiB-escapes", request: post(repeated("[", `"\u00e9\n",`, "0]", mebibyte), jsonType)},
		{name: "1MiB-duplicates", request: post(repeated("{", `"":0,`, `"":0}`, mebibyte), jsonType)},
		{name: "1MiB-gzip-bomb", request: gzipped(repeated("", zipped(strings.Repeat("0", 8*mebibyte)), "", mebibyte))},
		{name: "1MiB-empty-gzip-members", request: gzipped(repeated("", zipped(""), "", mebibyte))},
		{name: "1MiB-form-fields", request: post(repeated("", "a&", "", mebibyte), formType)},
		{name: "1MiB-parts", request: post(repeated("", "--b\r\n\r\n\r\n", "--b--", mebibyte), "content-type: multipart/mixed; boundary=b")},
	}
}

// BenchmarkFingerprint takes both digests of a request. Its cold-B is the memory that one takes with empty pools.
// Its cpu-ns/op, unlike ns/op, means something on a busy machine.
func BenchmarkFingerprint(b *testing.B) {
	for _, c := range benchCases() {
		b.Run(c.name, func(b *testing.B) {
			rules, errs := identity.Compile(identity.Config{Hashing: c.hashing})
			if len(errs) > 0 {
				b.Fatal(errs)
			}
			cold := coldBytes(func() { rules.Fingerprint(c.request) })
			b.SetBytes(int64(len(c.request.Body)))
			b.ReportAllocs()
			start := cpuTime(b)
			for b.Loop() {
				rules.Fingerprint(c.request)
			}
			b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(cold), "cold-B")
		})
	}
}

func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func coldBytes(work func()) uint64 {
	// A pool is empty after two collections.
	runtime.GC()
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
