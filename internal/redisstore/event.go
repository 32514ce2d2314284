package redisstore

import (
	"context"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
)

const (
	// maxEvents is about how many events a keyspace keeps.
	maxEvents = 10_000
	// eventsTTL removes the stream of a keyspace that has had no event for this long.
	eventsTTL = 30 * 24 * time.Hour

	eventVersion = "1"
)

// EventKind says what happened to a record.
type EventKind string

// A run fails; people release and resolve.
const (
	KindFailed   EventKind = "failed"
	KindReleased EventKind = "released"
	KindResolved EventKind = "resolved"
)

// Event is one entry of failed_events. It holds nothing of a body.
type Event struct {
	// ID is the entry's place in the stream.
	ID   string    `json:"id"`
	Kind EventKind `json:"event"`
	Time time.Time `json:"time"`
	// Record names the record to people who do not know its scope's values.
	Record      string `json:"record"`
	Key         string `json:"key"`
	ScopeDigest string `json:"scopeDigest"`
	Route       string `json:"route"`
	Method      string `json:"method"`
	Path        string `json:"path"`
	RequestID   string `json:"requestId"`
	// Cause is why the run failed; on a release or a resolve, why it had.
	Cause record.Cause `json:"cause,omitempty"`
	// Status is that of the answer, if there is one.
	Status   int       `json:"status,omitempty"`
	Attempts int       `json:"attempts"`
	Created  time.Time `json:"created"`
	Deadline time.Time `json:"deadline"`
	// Reason is what the person gave for a release or a resolve.
	Reason string `json:"reason,omitempty"`
}

func eventOf(kind EventKind, key string, rec *record.Record, now time.Time) Event {
	e := Event{
		Kind: kind, Time: now, Record: record.NameIn(key), Key: rec.Key, ScopeDigest: hex.EncodeToString(rec.ScopeDigest[:]),
		Route: rec.Request.Route, Method: rec.Request.Method, Path: rec.Request.Path, RequestID: rec.Request.RequestID,
		Cause: rec.Cause, Attempts: rec.Attempts, Created: rec.Created, Deadline: rec.Deadline,
	}
	if rec.Answer != nil {
		e.Status = rec.Answer.Status
	}
	return e
}

func (e *Event) fields() []string {
	return []string{
		"version", eventVersion, "event", string(e.Kind), "time", e.Time.Format(time.RFC3339Nano),
		"record", e.Record, "key", e.Key, "scopeDigest", e.ScopeDigest,
		"route", e.Route, "method", e.Method, "path", e.Path, "requestId", e.RequestID,
		"cause", string(e.Cause), "status", strconv.Itoa(e.Status), "attempts", strconv.Itoa(e.Attempts),
		"created", e.Created.Format(time.RFC3339Nano), "deadline", e.Deadline.Format(time.RFC3339Nano),
		"reason", e.Reason,
	}
}

// parseEvent leaves zero what it cannot read, so that one odd entry hides no other.
func parseEvent(message redis.XMessage) Event {
	text := func(name string) string { value, _ := message.Values[name].(string); return value }
	number := func(name string) int { n, _ := strconv.Atoi(text(name)); return n }
	moment := func(name string) time.Time { t, _ := time.Parse(time.RFC3339Nano, text(name)); return t }
	return Event{
		ID: message.ID, Kind: EventKind(text("event")), Time: moment("time"),
		Record: text("record"), Key: text("key"), ScopeDigest: text("scopeDigest"),
		Route: text("route"), Method: text("method"), Path: text("path"), RequestID: text("requestId"),
		Cause: record.Cause(text("cause")), Status: number("status"), Attempts: number("attempts"),
		Created: moment("created"), Deadline: moment("deadline"), Reason: text("reason"),
	}
}

func (s *Store) appendEvents(ctx context.Context, space record.Space, events []Event) error {
	key := space.EventsKey()
	return s.call(ctx, key, func(ctx context.Context) error {
		pipe := s.client.Pipeline()
		for i := range events {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: key, MaxLen: maxEvents, Approx: true, Values: events[i].fields()})
		}
		pipe.PExpire(ctx, key, eventsTTL)
		_, err := pipe.Exec(ctx)
		return err
	})
}

// Events returns, oldest first, what the space's failed_events holds after the given ID. An empty ID is the start.
func (s *Store) Events(ctx context.Context, space record.Space, after string) ([]Event, error) {
	const pageSize = 1000
	var events []Event
	for key := space.EventsKey(); ; after = events[len(events)-1].ID {
		start := "-"
		if after != "" {
			start = "(" + after
		}
		var page []redis.XMessage
		if err := s.call(ctx, key, func(ctx context.Context) (err error) {
			page, err = s.client.XRangeN(ctx, key, start, "+", pageSize).Result()
			return err
		}); err != nil {
			return nil, err
		}
		for _, message := range page {
			events = append(events, parseEvent(message))
		}
		if len(page) < pageSize {
			return events, nil
		}
	}
}
