package redisstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
)

const probeInterval = 50 * time.Millisecond

// breakers refuses steps at once while their primary is silent. A breaker opens when a step gets no reply and no
// other step got one meanwhile. Only a probe closes it, so that no request waits to find out.
type breakers struct {
	client  redis.UniversalClient
	timeout time.Duration
	log     *slog.Logger

	// whole is the breaker of a single primary, or of a Cluster whose layout is not known.
	whole  breaker
	shards sync.Map // address → *breaker

	closed chan struct{}
}

type breaker struct {
	replies atomic.Uint64
	// cause is set while the breaker is open.
	cause atomic.Pointer[error]
}

func newBreakers(client redis.UniversalClient, timeout time.Duration, log *slog.Logger) *breakers {
	return &breakers{client: client, timeout: timeout, log: log, closed: make(chan struct{})}
}

func (b *breakers) close() { close(b.closed) }

func (b *breakers) guard(caller context.Context, key string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(caller, b.timeout)
	defer cancel()
	through := func(br *breaker, step func(context.Context) error) error {
		if cause := br.cause.Load(); cause != nil {
			return fmt.Errorf("%w: not answering: %w", record.ErrNotApplied, *cause)
		}
		before := br.replies.Load()
		err := step(ctx)
		if isReply(err) {
			br.replies.Add(1)
		} else if br.replies.Load() == before && !gaveUp(caller) {
			b.open(context.WithoutCancel(ctx), br, key, err)
		}
		return err
	}

	cluster, ok := b.client.(*redis.ClusterClient)
	if !ok {
		return through(&b.whole, step)
	}
	var node *redis.Client
	if err := through(&b.whole, func(ctx context.Context) (err error) {
		node, err = cluster.MasterForKey(ctx, key)
		return err
	}); err != nil {
		return err
	}
	return through(b.shard(node.Options().Addr), step)
}

func (b *breakers) shard(address string) *breaker {
	br, ok := b.shards.Load(address)
	if !ok {
		br, _ = b.shards.LoadOrStore(address, new(breaker))
	}
	return br.(*breaker)
}

func (b *breakers) open(ctx context.Context, br *breaker, key string, cause error) {
	if !br.cause.CompareAndSwap(nil, &cause) {
		return
	}
	b.log.WarnContext(ctx, "Redis is not answering", "error", cause)
	go func() {
		for !b.probe(ctx, key) {
			select {
			case <-b.closed:
				return
			case <-time.After(probeInterval):
			}
		}
		br.replies.Add(1)
		br.cause.Store(nil)
		b.log.InfoContext(ctx, "Redis is answering again")
	}()
}

// probe asks about the key that failed, and so reaches whichever node serves it now.
func (b *breakers) probe(ctx context.Context, key string) bool {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if cluster, ok := b.client.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
	return isReply(b.client.Exists(ctx, key).Err())
}

// isReply is true of refusals too, such as that of a full Redis, which still serves replays.
func isReply(err error) bool {
	_, refused := errors.AsType[redis.Error](err)
	return err == nil || refused
}

// gaveUp also reads the clock, since a connection can notice the deadline before the context does.
func gaveUp(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}
