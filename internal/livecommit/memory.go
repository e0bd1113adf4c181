package livecommit

import (
	"context"
	"sync"
)

// Memory is a Key within one process.
type Memory struct {
	mu      sync.Mutex
	value   Value
	changed chan struct{}
}

// NewMemory makes a key that holds a commit already, or is not set if commit is empty.
func NewMemory(commit string, sequence int64) *Memory {
	return &Memory{value: Value{Commit: commit, Sequence: sequence}, changed: make(chan struct{})}
}

// Get implements Key.
func (m *Memory) Get(context.Context) (Value, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.value, nil
}

// Swap implements Key.
func (m *Memory) Swap(_ context.Context, old Value, commit string, sequence int64) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old.writtenAt != m.value.writtenAt {
		return false, nil
	}
	m.value = Value{Commit: commit, Sequence: sequence, writtenAt: old.writtenAt + 1}
	close(m.changed)
	m.changed = make(chan struct{})
	return true, nil
}

// Wait implements Key.
func (m *Memory) Wait(ctx context.Context, seen Value) error {
	m.mu.Lock()
	current, changed := m.value, m.changed
	m.mu.Unlock()
	if current.writtenAt != seen.writtenAt {
		return nil
	}
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
