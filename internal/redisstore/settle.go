package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"hapax.dev/hapax/internal/record"
)

var (
	// ErrChanged marks a change that was not made, because the record is no longer as it was read.
	ErrChanged = errors.New("the record has changed since it was shown")
	// ErrNotLogged marks a change that was made, but is missing from failed_events.
	ErrNotLogged = errors.New("the change was made, but is missing from failed_events")
)

// Free forgets a record, so that the next request with its key runs. The run that it belonged to cannot bring it back.
func (s *Store) Free(ctx context.Context, shown *Snapshot, reason string) error {
	if err := s.change(ctx, shown, func(snap *Snapshot) (record.Entry, error) {
		spent := append(slices.Clone(snap.entry.Spent), record.Spent{Owner: snap.Record.Owner, Until: snap.Now.Add(spentFor)})
		return record.Entry{Spent: spent[max(0, len(spent)-maxSpent):]}, nil
	}); err != nil {
		return err
	}
	return s.logChange(ctx, shown, eventOf(KindReleased, shown.RedisKey(), shown.Record, shown.Now), reason)
}

// Resolve completes a record with an answer that a person has given. Its ttl starts again.
func (s *Store) Resolve(ctx context.Context, shown *Snapshot, answer *record.Answer, reason string) error {
	if shown.Record.Answer != nil {
		return errors.New("the record has an answer already")
	}
	if err := s.change(ctx, shown, func(snap *Snapshot) (record.Entry, error) {
		rec, frame := *snap.Record, snap.entry.Frames[0]
		rec.Cause, rec.Answer = "", answer
		ttl := frame.Expires.Sub(slices.MaxFunc([]time.Time{frame.End, frame.Deadline}, time.Time.Compare))

		frame.Stage, frame.End, frame.Expires = record.StageCompleted, snap.Now, snap.Now.Add(ttl)
		frame.Content = rec.Content(snap.RedisKey(), s.keys.current())
		// A new owner fences off the run's own late answer.
		_, _ = rand.Read(frame.Owner[:])
		return record.Entry{Spent: snap.entry.Spent, Frames: []record.Frame{frame}}, nil
	}); err != nil {
		return err
	}
	event := eventOf(KindResolved, shown.RedisKey(), shown.Record, shown.Now)
	event.Status = answer.Status
	return s.logChange(ctx, shown, event, reason)
}

// Erase drops the answer of a record, and of any that it replaced, and reports whether there was one. The key stays spent.
func (s *Store) Erase(ctx context.Context, shown *Snapshot) (erased bool, err error) {
	err = s.change(ctx, shown, func(snap *Snapshot) (record.Entry, error) {
		frames := slices.Clone(snap.entry.Frames)
		for i := range frames {
			rec, err := frames[i].Summary(snap.Now)
			if err != nil {
				return record.Entry{}, err
			}
			if rec.Answer != nil && rec.Answer.Omitted == "" {
				rec.Answer.Omitted, erased = record.Erased, true
				frames[i].Content = rec.Content(snap.RedisKey(), nil)
			}
		}
		return record.Entry{Spent: snap.entry.Spent, Frames: frames}, nil
	})
	return erased && err == nil, err
}

// change stores an edit of the record, provided that it still has the revision that was shown. Renewals and other
// owners' releases alter the stored bytes but not the revision, so those only cost another try.
func (s *Store) change(ctx context.Context, shown *Snapshot, edit func(*Snapshot) (record.Entry, error)) error {
	const tries = 8
	snap := shown
	for range tries {
		entry, err := edit(snap)
		if err != nil {
			return err
		}
		r, err := s.run(ctx, swapScript, snap.RedisKey(), "", snap.value, entry.Bytes(), entry.Expires().UnixMilli())
		if err != nil || r.outcome == done || r.outcome == repeated {
			return err
		}
		snap, err = s.Get(ctx, shown.Space, shown.Name)
		if errors.Is(err, ErrNotFound) || err == nil && snap.Revision() != shown.Revision() {
			return ErrChanged
		} else if err != nil {
			return err
		}
	}
	return ErrChanged
}

func (s *Store) logChange(ctx context.Context, shown *Snapshot, event Event, reason string) error {
	if shown.Space.Observed {
		return nil
	}
	event.Reason = reason
	if err := s.appendEvents(ctx, shown.Space, []Event{event}); err != nil {
		return fmt.Errorf("%w: %w", ErrNotLogged, err)
	}
	return nil
}
