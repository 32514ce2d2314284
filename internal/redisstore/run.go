package redisstore

import (
	"context"
	"fmt"
	"time"

	"hapax.dev/hapax/internal/record"
)

const (
	// spentFor is how long a released owner's delayed commands are refused.
	spentFor = 2 * time.Minute
	// maxSpent bounds the tokens at a key that is released over and over, as by a rate limit.
	maxSpent = 32

	largeAnswer    = 128 << 10
	maxLargeWrites = 4
	// longestTurn is well within the time that Envoy waits for the proxy.
	longestTurn = 5 * time.Second
)

// Claim takes the key, or returns the record that stands in the way. It may be repeated with the same owner until it
// wins. After an error that is not record.ErrNotApplied, the caller must release the claim.
func (s *Store) Claim(ctx context.Context, c *record.Claim) (record.Verdict, error) {
	key := c.ID.RedisKey()
	args := leaseArgs(c, key)
	r, err := s.run(ctx, claimScript, key, append(args, replaceable(c))...)
	if err != nil {
		return record.Verdict{}, err
	}
	if r.outcome == notOwner {
		return record.Verdict{}, fmt.Errorf("%w: %w", record.ErrNotApplied, record.ErrNotOwner)
	}

	earlier, err := s.earlierRecord(key, r)
	if err != nil {
		return record.Verdict{}, s.leaveAlone(ctx, c, r, err)
	}
	if r.lapsed {
		s.events.post(c.ID.Space, eventOf(KindFailed, key, earlier, r.now))
	}
	if r.outcome != won {
		return record.Verdict{Found: earlier, Lapsed: r.lapsed, Now: r.now}, nil
	}
	if s.minReplicas > 0 && !c.ID.Observed {
		if err := s.awaitReplicas(ctx, key, args); err != nil {
			return record.Verdict{}, err
		}
	}
	return record.Verdict{Won: true, Lapsed: r.lapsed, Now: r.now}, nil
}

// earlierRecord decodes the record that a claim lost to or replaced. It is nil if the claim found the key free.
func (s *Store) earlierRecord(key string, r reply) (*record.Record, error) {
	if r.outcome == won && len(r.entry) == 0 {
		return nil, nil
	}
	entry, err := record.ParseEntry(r.entry)
	if err != nil {
		return nil, err
	}
	if r.outcome == won {
		if entry.Frames = entry.Frames[1:]; len(entry.Frames) == 0 {
			return nil, nil
		}
	}
	return entry.Frames[0].Record(key, s.keys.current(), r.now)
}

// leaveAlone undoes a claim that met an unreadable record. The script sees only a record's head, so it may have won.
func (s *Store) leaveAlone(ctx context.Context, c *record.Claim, r reply, cause error) error {
	if r.outcome == won && s.Release(ctx, c) != nil {
		return cause
	}
	return fmt.Errorf("%w: %w", record.ErrNotApplied, cause)
}

// Renew extends the lease, even one that has lapsed, unless the key has gone to another owner.
func (s *Store) Renew(ctx context.Context, c *record.Claim) error {
	key := c.ID.RedisKey()
	r, err := s.run(ctx, renewScript, key, leaseArgs(c, key)...)
	if err != nil {
		return err
	}
	return r.ownership()
}

// Finish stores how the run ended. It is safe to repeat, and an answer replaces the same run's unknown outcome.
func (s *Store) Finish(ctx context.Context, c *record.Claim, ending record.Ending) error {
	key, rec := c.ID.RedisKey(), recordOf(c)
	rec.Cause, rec.Answer = ending.Cause, ending.Answer
	if ending.Answer != nil && len(ending.Answer.Body) >= largeAnswer {
		if err := s.awaitTurn(ctx); err != nil {
			return err
		}
		defer s.largeWrites.Release(1)
	}

	var r reply
	// The answer is packed behind the breaker, so that retries cost nothing during an outage.
	if err := s.call(ctx, key, func(ctx context.Context) (err error) {
		r, err = parseReply(finishScript.Run(ctx, s.client, []string{key},
			c.Owner[:], rec.Content(key, s.keys.current()), string(ending.Stage()), c.TTL.Milliseconds(), c.Timeout.Milliseconds()))
		return err
	}); err != nil {
		return err
	}
	if r.outcome == done && ending.Stage() != record.StageCompleted {
		if failed, err := summaryOf(r.entry, r.now); err == nil {
			s.events.post(c.ID.Space, eventOf(KindFailed, key, failed, r.now))
		}
	}
	return r.ownership()
}

// awaitTurn lets only a few large answers go to Redis at a time. All at once, each would hold its packed copies, time
// out behind the others and be sent again, and claims would queue behind them all.
func (s *Store) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestTurn)
	defer cancel()
	if s.largeWrites.Acquire(ctx, 1) != nil {
		return fmt.Errorf("%w: other large answers are ahead of this one", record.ErrNotApplied)
	}
	return nil
}

// Release gives up a claim whose request did nothing, and puts back any record that it replaced. It is safe to
// repeat, and on a claim that never landed. The owner cannot be used again.
func (s *Store) Release(ctx context.Context, c *record.Claim) error {
	_, err := s.run(ctx, releaseScript, c.ID.RedisKey(), c.Owner[:], spentFor.Milliseconds(), maxSpent)
	return err
}

func recordOf(c *record.Claim) record.Record {
	return record.Record{Key: c.ID.Key, ScopeDigest: c.ID.ScopeDigest(c.ID.Scope), Request: c.Request, Fingerprint: c.Fingerprint}
}

func summaryOf(value []byte, now time.Time) (*record.Record, error) {
	entry, err := record.ParseEntry(value)
	if err != nil {
		return nil, err
	}
	frame := entry.Current(now)
	if frame == nil {
		return nil, ErrNotFound
	}
	return frame.Summary(now)
}

func leaseArgs(c *record.Claim, key string) []any {
	rec := recordOf(c)
	return append(make([]any, 0, 6),
		c.Owner[:], rec.Content(key, nil), c.Lease.Milliseconds(), c.Timeout.Milliseconds(), c.TTL.Milliseconds())
}

// replaceable lists the stages that the claim may run again.
func replaceable(c *record.Claim) (stages string) {
	if c.RetryFailed {
		stages += string(record.StageFailed)
	}
	if c.RetryUnknown {
		stages += string(record.StageUnknown) + string(record.StageLapsed)
	}
	return stages
}
