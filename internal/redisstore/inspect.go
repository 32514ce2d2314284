package redisstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
)

const (
	scanCount = 1000
	// readBatch bounds how many records, with their answers, a scan holds for each primary.
	readBatch = 64
)

// Snapshot is one record as it was read, for people to look at and then change.
type Snapshot struct {
	Space record.Space
	// Name is the part of the Redis key that follows the space's prefix.
	Name string
	// Record lacks the answer's headers, body and trailers. It is nil if Err is set.
	Record *record.Record
	// Err is why a record that a scan came upon cannot be read.
	Err error
	// Now is the time on Redis's clock.
	Now time.Time

	value []byte
	entry record.Entry
}

// RedisKey is where the record is stored.
func (s *Snapshot) RedisKey() string { return s.Space.Prefix() + s.Name }

// Revision changes whenever the record does, but for the renewal of a lease.
func (s *Snapshot) Revision() string {
	rec := s.Record
	state := fmt.Appendf(nil, "%x %d %s %s", rec.Owner, rec.Attempts, rec.State, rec.Cause)
	if rec.Answer != nil {
		state = fmt.Appendf(state, " %d %s", rec.Answer.Status, rec.Answer.Omitted)
	}
	sum := sha256.Sum256(state)
	return hex.EncodeToString(sum[:6])
}

// MayBeRunning reports whether the service may still be at work on the request.
func (s *Snapshot) MayBeRunning() bool {
	return s.Record.State == record.Processing || s.Record.Answer == nil && s.Now.Before(s.Record.Deadline)
}

// Get reads one record.
func (s *Store) Get(ctx context.Context, space record.Space, name string) (*Snapshot, error) {
	r, err := s.run(ctx, readScript, space.Prefix()+name)
	if err != nil {
		return nil, err
	}
	if r.outcome == done && len(r.entry) == 0 {
		return nil, ErrNotFound
	}
	snap := snapshotOf(space, name, r.entry, r.now)
	return snap, snap.Err
}

// Answer decrypts and returns the whole answer of a snapshot, or nil if it has none.
func (s *Store) Answer(snap *Snapshot) (*record.Answer, error) {
	rec, err := snap.entry.Frames[0].Record(snap.RedisKey(), s.keys.current(), snap.Now)
	if err != nil {
		return nil, err
	}
	return rec.Answer, nil
}

func snapshotOf(space record.Space, name string, value []byte, now time.Time) *Snapshot {
	snap := &Snapshot{Space: space, Name: name, Now: now, value: value}
	if snap.entry, snap.Err = record.ParseEntry(value); snap.Err != nil {
		return snap
	}
	if frame := snap.entry.Current(now); frame == nil {
		snap.Err = ErrNotFound
	} else {
		snap.Record, snap.Err = frame.Summary(now)
	}
	return snap
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Scan reads every record of a space, on every primary, and visits them one at a time and in no order. As with SCAN,
// a record may be visited twice. An error from visit ends the scan.
func (s *Store) Scan(ctx context.Context, space record.Space, visit func(*Snapshot) error) error {
	var mu sync.Mutex
	var nodes []*redis.Client
	if err := s.eachPrimary(ctx, func(ctx context.Context, node *redis.Client) error {
		// SCAN is never redirected, so one node's share would pass for the whole.
		if node == s.client && node.InfoMap(ctx).Item("Cluster", "cluster_enabled") == "1" {
			return errIsCluster
		}
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	}); err != nil {
		return err
	}
	for _, node := range nodes {
		if err := s.scanNode(ctx, node, space, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) scanNode(ctx context.Context, node *redis.Client, space record.Space, visit func(*Snapshot) error) error {
	for cursor := uint64(0); ; {
		keys, next, err := node.Scan(ctx, cursor, globEscaper.Replace(space.Prefix())+"*", scanCount).Result()
		if err != nil {
			return explain(err)
		}
		for batch := range slices.Chunk(keys, readBatch) {
			if err := s.visitBatch(ctx, node, space, batch, visit); err != nil {
				return err
			}
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

func (s *Store) visitBatch(ctx context.Context, node *redis.Client, space record.Space, keys []string, visit func(*Snapshot) error) error {
	pipe := node.Pipeline()
	values := make([]*redis.StringCmd, len(keys))
	for i, key := range keys {
		values[i] = pipe.Get(ctx, key)
	}
	clock := pipe.Time(ctx)
	if _, err := pipe.Exec(ctx); !isReply(err) {
		return explain(err)
	}

	for i, key := range keys {
		var snap *Snapshot
		name := strings.TrimPrefix(key, space.Prefix())
		value, err := values[i].Bytes()
		if err == nil && clock.Err() == nil {
			snap = snapshotOf(space, name, value, clock.Val())
		} else if snap, err = s.Get(ctx, space, name); snap == nil && !errors.Is(err, ErrNotFound) {
			// Get tells a key that expired from one that moved to another node, or is of a foreign type.
			return err
		}
		if snap == nil || errors.Is(snap.Err, ErrNotFound) {
			continue
		}
		if err := visit(snap); err != nil {
			return err
		}
	}
	return nil
}
