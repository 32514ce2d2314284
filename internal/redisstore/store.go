// Package redisstore keeps records in Redis. Each step of a run is one script on one key, and is safe to send twice.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"hapax.dev/hapax/internal/record"
)

// DefaultTimeout bounds one step in Redis, with its retries.
const DefaultTimeout = time.Second

const refusalLogInterval = 10 * time.Second

// ErrNotFound marks a key that has no record.
var ErrNotFound = errors.New("the key has no record")

var errIsCluster = errors.New("this Redis is a Cluster, so its URL must start with redis+cluster:// or rediss+cluster://")

// Options say where Redis is and how to use it. Only URL is required.
type Options struct {
	URL string

	// These files are read for each new connection, so they may rotate. They beat the URL's user and password.
	UsernameFile string
	PasswordFile string
	CAFile       string
	CertFile     string
	KeyFile      string

	// These are for the Sentinels themselves, and are read once.
	SentinelUsernameFile string
	SentinelPasswordFile string

	// EncryptionKeysFile turns on the encryption of stored answers. It may change while the store is open.
	EncryptionKeysFile string
	// MinReplicas is how many replicas must acknowledge a claim before it counts as won.
	MinReplicas int
	Timeout     time.Duration
	Logger      *slog.Logger
}

// Store is a connection to one Redis deployment. It is safe for concurrent use.
type Store struct {
	client      redis.UniversalClient
	timeout     time.Duration
	minReplicas int
	keys        *keysFile
	breakers    *breakers
	largeWrites *semaphore.Weighted
	events      *eventQueue
	log         *slog.Logger
	refusals    rate.Sometimes
	close       func() error
}

// Open checks the options and the files that they name. It does not need Redis to be up.
func Open(opts Options) (*Store, error) {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Timeout < 0 {
		return nil, errors.New("the Redis timeout must be a positive duration, such as 1s")
	}
	if opts.MinReplicas < 0 {
		return nil, errors.New("the number of Redis replicas to wait for must be a whole number, 0 or more")
	}
	keys, err := openKeysFile(opts.EncryptionKeysFile, opts.Logger)
	if err != nil {
		return nil, err
	}
	client, err := newClient(&opts)
	if err != nil {
		return nil, err
	}

	s := &Store{client: client, timeout: opts.Timeout, minReplicas: opts.MinReplicas, keys: keys, log: opts.Logger}
	s.largeWrites = semaphore.NewWeighted(maxLargeWrites)
	s.refusals.Interval = refusalLogInterval
	s.breakers = newBreakers(client, opts.Timeout, opts.Logger)
	s.events = newEventQueue(s.appendEvents, opts.Logger)
	s.close = sync.OnceValue(func() error {
		s.events.close(opts.Timeout)
		s.keys.close()
		s.breakers.close()
		return client.Close()
	})
	return s, nil
}

// Close gives queued events a moment to be written, and drops the connections.
func (s *Store) Close() error { return s.close() }

// Ping reports whether Redis answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.eachPrimary(ctx, func(ctx context.Context, node *redis.Client) error { return node.Ping(ctx).Err() })
}

// Evicts reports whether a primary has a maxmemory-policy under which it may drop live records. It asks by INFO,
// since managed services disable CONFIG.
func (s *Store) Evicts(ctx context.Context) (bool, error) {
	var evicts atomic.Bool
	err := s.eachPrimary(ctx, func(ctx context.Context, node *redis.Client) error {
		info := node.InfoMap(ctx)
		if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
			evicts.Store(true)
		}
		return info.Err()
	})
	return evicts.Load(), err
}

// eachPrimary visits the primaries at the same time, within one timeout.
func (s *Store) eachPrimary(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return explain(cluster.ForEachMaster(ctx, visit))
	}
	return explain(visit(ctx, s.client.(*redis.Client)))
}

// call takes one step on key, under the timeout and the breaker.
func (s *Store) call(ctx context.Context, key string, step func(context.Context) error) error {
	err := s.breakers.guard(ctx, key, func(ctx context.Context) error {
		err := step(ctx)
		// go-redis drops only the connection that met a demoted primary. The idle ones lead there too.
		for redis.IsReadOnlyError(err) && ctx.Err() == nil && s.client.PoolStats().IdleConns > 0 {
			err = step(ctx)
		}
		return err
	})
	if err != nil && isReply(err) {
		s.warnOfRefusal(ctx, explain(err))
	}
	return explain(err)
}

// warnOfRefusal logs now and then why a Redis that answers takes no step. The breakers log silence.
func (s *Store) warnOfRefusal(ctx context.Context, err error) {
	s.refusals.Do(func() { s.log.WarnContext(ctx, "Redis refused a step", "error", err) })
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case redis.IsOOMError(err):
		// Had an earlier copy of the command been applied, this one would have found its record and insisted.
		return fmt.Errorf("%w: Redis is full: %w", record.ErrNotApplied, err)
	case strings.HasPrefix(err.Error(), "MOVED "):
		return fmt.Errorf("%w: %w", errIsCluster, err)
	default:
		return fmt.Errorf("redis: %w", err)
	}
}
