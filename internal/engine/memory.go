package engine

import (
	"context"
	"time"
)

// patience is how long a body waits for room. Envoy holds it back meanwhile.
const patience = 2 * time.Second

// Memory is one request's share of the bytes that the proxy may hold.
type Memory struct {
	engine    *Engine
	held      int
	impatient bool
	// letGo is set if Release must wait for something else.
	letGo func()
}

// Hold raises the share to size bytes, and reports whether there was room. It waits a little for some, but only until
// it has once waited in vain.
func (m *Memory) Hold(size int) bool { return m.TryHold(size) || m.Await(size, patience) }

// TryHold is Hold with no wait.
func (m *Memory) TryHold(size int) bool {
	if size > m.held && m.engine.bytes.TryAcquire(int64(size-m.held)) {
		m.grow(size)
	}
	return size <= m.held
}

// Await is for when TryHold has failed. It waits for up to limit.
func (m *Memory) Await(size int, limit time.Duration) bool {
	if m.impatient {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	if m.impatient = m.engine.bytes.Acquire(ctx, int64(size-m.held)) != nil; !m.impatient {
		m.grow(size)
	}
	return !m.impatient
}

func (m *Memory) grow(size int) {
	m.engine.Metrics.BufferedBytes.Add(float64(size - m.held))
	m.held = size
}

// KeepUntil counts the present share for as long as ctx lasts, even if it is released sooner.
func (m *Memory) KeepUntil(ctx context.Context) {
	kept := &Memory{engine: m.engine, held: m.held}
	m.held, m.letGo = 0, func() { context.AfterFunc(ctx, kept.Release) }
}

// Release gives the share back.
func (m *Memory) Release() {
	if m.letGo != nil {
		m.letGo()
		m.letGo = nil
	}
	if m.held > 0 {
		m.engine.bytes.Release(int64(m.held))
		m.engine.Metrics.BufferedBytes.Sub(float64(m.held))
		m.held = 0
	}
}
