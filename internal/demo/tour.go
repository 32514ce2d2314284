package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	clientPatience = 500 * time.Millisecond
	poll           = 50 * time.Millisecond
	longestTour    = 2 * time.Minute
)

// tour sends real requests and prints what really comes back. After its first surprise it sends no more.
type tour struct {
	out     io.Writer
	url     string
	service *payments

	chapters int
	err      error
}

func (t *tour) take(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestTour)
	defer cancel()
	fmt.Fprintln(t.out, "Envoy and Hapax stand in front of a payment service that charges for every request it gets.")

	first := payment{key: "order-001", body: `{"amount":100}`}
	t.chapter("A payment runs, and its retry gets the same answer.")
	t.send(ctx, first, fresh(http.StatusCreated))
	t.send(ctx, first, replayed(http.StatusCreated))
	t.count(first.key)

	t.chapter("The same key with another amount is a mistake, and so is no key.")
	t.send(ctx, payment{key: first.key, body: `{"amount":999}`}, fresh(http.StatusUnprocessableEntity))
	t.send(ctx, payment{body: `{"amount":100}`}, fresh(http.StatusBadRequest))
	t.count(first.key)

	t.chapter("A duplicate comes while the first request is still running.")
	t.duplicate(ctx, payment{key: "order-002", body: `{"amount":200,"simulate":"slow"}`})

	failing := payment{key: "order-003", body: `{"amount":300,"simulate":"error"}`}
	t.chapter("The service fails. Money may have moved, so the retry does not run.")
	t.send(ctx, failing, fresh(http.StatusInternalServerError))
	t.send(ctx, failing, replayed(http.StatusInternalServerError))
	t.count(failing.key)

	t.chapter("The client times out. The service finishes undisturbed, and the retry gets its answer.")
	t.timeOut(ctx, payment{key: "order-004", body: `{"amount":400,"simulate":"slow"}`})
	return t.err
}

func (t *tour) duplicate(ctx context.Context, slow payment) {
	if t.err != nil {
		return
	}
	t.say("→", slow.String())
	answered := make(chan result, 1)
	go func() { answered <- slow.send(ctx, t.url) }()
	t.await(ctx, func() bool { return t.service.runsOf(slow.key) > 0 })
	t.send(ctx, slow, fresh(http.StatusConflict))
	t.receive(<-answered, fresh(http.StatusCreated))
	t.count(slow.key)
}

func (t *tour) timeOut(ctx context.Context, slow payment) {
	if t.err != nil {
		return
	}
	t.say("→", slow.String())
	hurried, cancel := context.WithTimeout(ctx, clientPatience)
	defer cancel()
	if early := slow.send(hurried, t.url); !errors.Is(early.err, context.DeadlineExceeded) {
		t.err = fmt.Errorf("the client was meant to time out, but got %s", early)
		return
	}
	t.say("×", fmt.Sprintf("the client hangs up after %s, and retries until the run is over", clientPatience))

	var retry result
	t.await(ctx, func() bool { retry = slow.send(ctx, t.url); return retry.status != http.StatusConflict })
	t.say("→", slow.String())
	t.receive(retry, replayed(http.StatusCreated))
	t.count(slow.key)
}

func (t *tour) chapter(title string) {
	if t.chapters++; t.err == nil {
		fmt.Fprintf(t.out, "\n%d. %s\n", t.chapters, title)
	}
}

func (t *tour) say(sign, line string) {
	if t.err == nil {
		fmt.Fprintf(t.out, "   %s %s\n", sign, line)
	}
}

func (t *tour) send(ctx context.Context, request payment, want verdict) {
	if t.err == nil {
		t.say("→", request.String())
		t.receive(request.send(ctx, t.url), want)
	}
}

func (t *tour) receive(got result, want verdict) {
	if t.say("←", got.String()); t.err == nil && (got.err != nil || got.verdict != want) {
		t.err = fmt.Errorf("the tour expected %s, and got %s", want, got)
	}
}

func (t *tour) count(key string) {
	runs := t.service.runsOf(key)
	if t.say("=", fmt.Sprintf("runs of %s at the service: %d", key, runs)); t.err == nil && runs != 1 {
		t.err = fmt.Errorf("the service ran %s %d times", key, runs)
	}
}

func (t *tour) await(ctx context.Context, done func() bool) {
	t.err = wait.PollUntilContextCancel(ctx, poll, true, func(context.Context) (bool, error) { return done(), nil })
}
