package chaos_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Headers by which a client scripts the service. They are no part of a fingerprint.
const (
	attemptHeader = "Test-Attempt"
	workHeader    = "Test-Work"
	statusHeader  = "Test-Status"
	runHeader     = "Test-Run"
)

// ServeHTTP is the service. A run counts from the moment that its headers arrive, and goes on if the caller leaves.
func (h *history) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	index, _ := strconv.Atoi(request.Header.Get(attemptHeader))
	status, _ := strconv.Atoi(request.Header.Get(statusHeader))
	work, _ := time.ParseDuration(request.Header.Get(workHeader))

	r := &run{status: status}
	h.update(func() {
		h.runs++
		r.start, r.number, r.by = time.Now(), h.runs, h.attempts[index]
		// Some answers are long enough to be compressed.
		r.body = strings.Repeat(fmt.Sprintf("run %d took %d\n", r.number, r.by.amount), 1+r.number%3*r.number%100)
		s := h.stories[request.Header.Get(keyHeader)]
		s.runs = append(s.runs, r)
	})
	_, _ = io.Copy(io.Discard, request.Body)
	time.Sleep(work)
	h.update(func() { r.end = time.Now() })

	w.Header().Set(runHeader, strconv.Itoa(r.number))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, r.body)
}
