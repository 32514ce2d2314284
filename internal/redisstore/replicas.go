package redisstore

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// awaitReplicas returns once enough replicas hold a claim. WAIT only counts the writes of its own connection, so the
// claim is renewed on one. That also checks it against whichever node is the primary now.
func (s *Store) awaitReplicas(ctx context.Context, key string, leaseArgs []any) error {
	var renewed reply
	var acknowledged int64
	err := s.call(ctx, key, func(ctx context.Context) error {
		return s.onPrimaryOf(ctx, key, func(pipe redis.Pipeliner) (err error) {
			renewal := renewScript.Eval(ctx, pipe, []string{key}, leaseArgs...)
			wait := redis.NewIntCmd(ctx, "wait", s.minReplicas, max(1, s.timeout.Milliseconds()/2))
			if err := pipe.Process(ctx, wait); err != nil {
				return err
			}
			if _, err := pipe.Exec(ctx); err != nil {
				return err
			}
			acknowledged = wait.Val()
			renewed, err = parseReply(renewal)
			return err
		})
	})
	switch {
	case err != nil:
		// The claim itself was applied, so this must not pass for record.ErrNotApplied.
		return fmt.Errorf("waiting for replicas: %s", err.Error())
	case acknowledged < int64(s.minReplicas):
		err = fmt.Errorf("only %d of %d Redis replicas acknowledged the claim", acknowledged, s.minReplicas)
		s.warnOfRefusal(ctx, err)
		return err
	default:
		return renewed.ownership()
	}
}

// onPrimaryOf gives send a pipeline to the node that serves key. A Cluster's own pipeline would send WAIT anywhere.
func (s *Store) onPrimaryOf(ctx context.Context, key string, send func(redis.Pipeliner) error) error {
	cluster, ok := s.client.(*redis.ClusterClient)
	if !ok {
		return send(s.client.Pipeline())
	}
	node, err := cluster.MasterForKey(ctx, key)
	if err != nil {
		return err
	}
	err = send(node.Pipeline())

	address, moved := redis.IsMovedError(err)
	if !moved {
		address, moved = redis.IsAskError(err)
	}
	if !moved {
		return err
	}
	var target atomic.Pointer[redis.Client]
	if cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		if node.Options().Addr == address {
			target.Store(node)
		}
		return nil
	}) != nil || target.Load() == nil {
		return err
	}
	pipe := target.Load().Pipeline()
	pipe.Do(ctx, "asking")
	return send(pipe)
}
