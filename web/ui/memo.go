package ui

import (
	"sync"
	"time"
)

// memo keeps answers that were slow to work out.
type memo[T any] struct{ answers sync.Map }

// get gives the answer under a key, or works it out. keep says for how long, given the time that this took.
func (m *memo[T]) get(key string, keep func(took time.Duration) time.Duration, work func() (T, error)) (T, error) {
	if kept, found := m.answers.Load(key); found {
		return kept.(T), nil
	}
	began := time.Now()
	answer, err := work()
	if life := keep(time.Since(began)); err == nil && life > 0 {
		m.answers.Store(key, answer)
		time.AfterFunc(life, func() { m.answers.Delete(key) })
	}
	return answer, err
}
