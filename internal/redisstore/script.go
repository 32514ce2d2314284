package redisstore

import (
	"context"
	_ "embed" // The scripts.
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"hapax.dev/hapax/internal/record"
)

var (
	//go:embed lua/entry.lua
	entryLua string
	//go:embed lua/lease.lua
	leaseLua string
	//go:embed lua/claim.lua
	claimLua string
	//go:embed lua/renew.lua
	renewLua string
	//go:embed lua/finish.lua
	finishLua string
	//go:embed lua/release.lua
	releaseLua string
	//go:embed lua/swap.lua
	swapLua string

	claimScript   = redis.NewScript(entryLua + leaseLua + claimLua)
	renewScript   = redis.NewScript(entryLua + leaseLua + renewLua)
	finishScript  = redis.NewScript(entryLua + finishLua)
	releaseScript = redis.NewScript(entryLua + releaseLua)
	swapScript    = redis.NewScript(entryLua + swapLua)
	readScript    = redis.NewScript(entryLua + "return {DONE, now, value or nil}")
)

// outcome is what a script did. The numbers are those at the top of entry.lua.
type outcome int64

const (
	done outcome = iota
	won
	lost
	repeated
	notOwner
	unreadable
)

// reply is what every script returns. Only the first two fields are always there.
type reply struct {
	outcome outcome
	now     time.Time
	entry   []byte
	lapsed  bool
}

func (s *Store) run(ctx context.Context, script *redis.Script, key string, args ...any) (r reply, err error) {
	err = s.call(ctx, key, func(ctx context.Context) error {
		r, err = parseReply(script.Run(ctx, s.client, []string{key}, args...))
		return err
	})
	return r, err
}

func parseReply(cmd *redis.Cmd) (reply, error) {
	fields, err := cmd.Slice()
	if err != nil {
		return reply{}, err
	}
	code, hasCode := field[int64](fields, 0)
	now, hasNow := field[int64](fields, 1)
	if !hasCode || !hasNow {
		return reply{}, errors.New("the script's reply is malformed")
	}
	entry, _ := field[string](fields, 2)
	lapsed, _ := field[int64](fields, 3)
	return reply{
		outcome: outcome(code),
		now:     time.UnixMilli(now).UTC(),
		// go-redis made the string for this reply alone, so a replay need not copy its body.
		entry:  unsafe.Slice(unsafe.StringData(entry), len(entry)),
		lapsed: lapsed == 1,
	}, nil
}

func field[T any](fields []any, i int) (value T, ok bool) {
	if i < len(fields) {
		value, ok = fields[i].(T)
	}
	return value, ok
}

// ownership is the error, if any, of a step that only the key's owner may take.
func (r reply) ownership() error {
	switch r.outcome {
	case notOwner:
		return record.ErrNotOwner
	case unreadable:
		return fmt.Errorf("%w: %w", record.ErrNotOwner, record.ErrUnreadable)
	default:
		return nil
	}
}
