package record

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// The scripts in redisstore read and write the layout in this file too. docs/storage.md describes it.
const (
	magic   = "hx"
	version = 1

	attemptsSize = 2
	lengthSize   = 4
)

// Entry is the value at one Redis key.
type Entry struct {
	// Spent lists the owners that gave the key up a short while ago, oldest first.
	Spent []Spent
	// Frames holds the record, then any that a running re-claim has replaced. A tombstone has none.
	Frames []Frame
}

// Spent is an owner whose delayed commands are refused.
type Spent struct {
	Owner Owner
	Until time.Time
}

// Stage is a record's state as the scripts see it.
type Stage byte

// The stages.
const (
	StageRunning   Stage = 'P'
	StageLapsed    Stage = 'L'
	StageCompleted Stage = 'C'
	StageFailed    Stage = 'F'
	StageUnknown   Stage = 'U'

	stages = "PLCFU"
)

// Frame is one stored record: a head that the scripts write, and content that they only copy.
type Frame struct {
	Stage    Stage
	Owner    Owner
	Attempts int
	Created  time.Time
	// End is when the lease ends or, after that, when the run did.
	End      time.Time
	Deadline time.Time
	Expires  time.Time
	Content  []byte
}

// Stage is the stage of a run that ended this way.
func (e Ending) Stage() Stage {
	switch {
	case e.Answer == nil:
		return StageUnknown
	case e.State == Completed:
		return StageCompleted
	default:
		return StageFailed
	}
}

// ParseEntry splits a stored value. The frames share its memory.
func ParseEntry(value []byte) (Entry, error) {
	rest, ours := bytes.CutPrefix(value, []byte(magic))
	if !ours || len(rest) == 0 {
		return Entry{}, fmt.Errorf("%w: Hapax did not write it", ErrUnreadable)
	}
	if rest[0] != version {
		return Entry{}, fmt.Errorf("%w: its format is version %d, and this Hapax reads version %d", ErrUnreadable, rest[0], version)
	}

	r := reader{rest: rest[1:]}
	entry := Entry{Spent: make([]Spent, r.fixed(1))}
	for i := range entry.Spent {
		r.fill(entry.Spent[i].Owner[:])
		entry.Spent[i].Until = r.time()
	}
	for len(r.rest) > 0 {
		frame := r.frame()
		if strings.IndexByte(stages, byte(frame.Stage)) < 0 {
			return Entry{}, errDamaged
		}
		entry.Frames = append(entry.Frames, frame)
	}
	if r.short || len(entry.Spent)+len(entry.Frames) == 0 {
		return Entry{}, errDamaged
	}
	return entry, nil
}

func (r *reader) frame() Frame {
	f := Frame{Stage: Stage(r.fixed(1))}
	r.fill(f.Owner[:])
	f.Attempts = int(r.fixed(attemptsSize))
	f.Created, f.End, f.Deadline, f.Expires = r.time(), r.time(), r.time(), r.time()
	f.Content = r.bytes(int(r.fixed(lengthSize)))
	return f
}

// Bytes is the entry as it is stored.
func (e Entry) Bytes() []byte {
	b := append([]byte(magic), version, byte(len(e.Spent)))
	for _, spent := range e.Spent {
		b = appendTime(append(b, spent.Owner[:]...), spent.Until)
	}
	for _, f := range e.Frames {
		b = append(append(b, byte(f.Stage)), f.Owner[:]...)
		b = appendFixed(b, int64(f.Attempts), attemptsSize)
		for _, t := range []time.Time{f.Created, f.End, f.Deadline, f.Expires} {
			b = appendTime(b, t)
		}
		b = append(appendFixed(b, int64(len(f.Content)), lengthSize), f.Content...)
	}
	return b
}

// Current returns the frame in force, or nil if the key is free. Spent tokens can keep a key in Redis past its
// record's expiry; without them, Redis's own expiry decides.
func (e Entry) Current(now time.Time) *Frame {
	if len(e.Frames) == 0 || len(e.Spent) > 0 && !now.Before(e.Frames[0].Expires) {
		return nil
	}
	return &e.Frames[0]
}

// Expires is when Redis may drop the entry: once its record has expired, and its tokens too.
func (e Entry) Expires() (last time.Time) {
	if len(e.Frames) > 0 {
		last = e.Frames[0].Expires
	}
	for _, spent := range e.Spent {
		if spent.Until.After(last) {
			last = spent.Until
		}
	}
	return last
}
