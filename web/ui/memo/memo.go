// Package memo keeps for a short time the answers that were slow to work out.
package memo

import (
	"sync"
	"time"
)

// Memo keeps answers by key. Its zero value is ready to use.
type Memo[T any] struct{ answers sync.Map }

// Get gives the answer under a key, or works it out. lifetime says how long to keep it, given how long the work took.
func (m *Memo[T]) Get(key string, lifetime func(took time.Duration) time.Duration, work func() (T, error)) (T, error) {
	if kept, found := m.answers.Load(key); found {
		return kept.(T), nil
	}
	began := time.Now()
	answer, err := work()
	if err != nil {
		return answer, err
	}
	if life := lifetime(time.Since(began)); life > 0 {
		m.answers.Store(key, answer)
		time.AfterFunc(life, func() { m.answers.Delete(key) })
	}
	return answer, nil
}
