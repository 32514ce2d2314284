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
}

// Hold raises the share to size bytes, and reports whether there was room. It waits a little for some, but only until
// it has once waited in vain.
func (m *Memory) Hold(size int) bool {
	more := int64(size - m.held)
	if more <= 0 {
		return true
	}
	if !m.engine.bytes.TryAcquire(more) && !m.await(more) {
		return false
	}
	m.held = size
	m.engine.Metrics.BufferedBytes.Add(float64(more))
	return true
}

func (m *Memory) await(more int64) bool {
	if m.impatient {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	m.impatient = m.engine.bytes.Acquire(ctx, more) != nil
	return !m.impatient
}

// Release gives the share back.
func (m *Memory) Release() {
	if m.held > 0 {
		m.engine.bytes.Release(int64(m.held))
		m.engine.Metrics.BufferedBytes.Sub(float64(m.held))
		m.held = 0
	}
}
