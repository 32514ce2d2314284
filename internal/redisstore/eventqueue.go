package redisstore

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"hapax.dev/hapax/internal/record"
)

const (
	maxQueuedEvents = 1024
	maxEventBatch   = 128
)

// eventQueue writes to failed_events off the request's path. What does not fit, or Redis does not take, is dropped.
type eventQueue struct {
	write   func(context.Context, record.Space, []Event) error
	log     *slog.Logger
	queue   chan queuedEvent
	dropped atomic.Int64

	closing, closed chan struct{}
}

type queuedEvent struct {
	space record.Space
	event *Event
}

func newEventQueue(write func(context.Context, record.Space, []Event) error, log *slog.Logger) *eventQueue {
	q := &eventQueue{
		write: write, log: log, queue: make(chan queuedEvent, maxQueuedEvents),
		closing: make(chan struct{}), closed: make(chan struct{}),
	}
	go q.work()
	return q
}

func (q *eventQueue) post(space record.Space, event Event) {
	if space.Observed {
		return
	}
	select {
	case q.queue <- queuedEvent{space, &event}:
	default:
		q.dropped.Add(1)
	}
}

func (q *eventQueue) close(patience time.Duration) {
	close(q.closing)
	select {
	case <-q.closed:
	case <-time.After(patience):
	}
}

func (q *eventQueue) work() {
	defer close(q.closed)
	for {
		select {
		case first := <-q.queue:
			q.writeBatch(first)
		case <-q.closing:
			for len(q.queue) > 0 {
				q.writeBatch(<-q.queue)
			}
			return
		}
	}
}

func (q *eventQueue) writeBatch(first queuedEvent) {
	batch := map[record.Space][]Event{first.space: {*first.event}}
	for range min(len(q.queue), maxEventBatch) {
		next := <-q.queue
		batch[next.space] = append(batch[next.space], *next.event)
	}
	for space, events := range batch {
		if err := q.write(context.Background(), space, events); err != nil {
			q.log.Warn("Events are missing from failed_events", "namespace", space.Namespace, "keyspace", space.Keyspace, "count", len(events), "error", err)
		}
	}
	if count := q.dropped.Swap(0); count > 0 {
		q.log.Warn("Events are missing from failed_events", "count", count, "error", "they came faster than Redis took them")
	}
}
