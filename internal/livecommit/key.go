// Package livecommit holds the name of the commit that should be live. The watcher writes it, and confd follows it.
package livecommit

import (
	"context"
	"errors"
	"time"
)

// ErrCompacted means that changes were forgotten before Wait saw them. Get still gives the latest.
var ErrCompacted = errors.New("etcd compacted the history that the watch needed")

// Value is one reading of the key.
type Value struct {
	// Commit is empty if the key is not set. When ByHand, it may be any text.
	Commit string
	// Sequence is the number that the last Swap wrote.
	Sequence int64
	// ByHand means that Commit was not written by Swap, so Sequence says nothing about it.
	ByHand bool

	// writtenAt and readAt are revisions of the store.
	writtenAt, readAt int64
}

// Key is where the commit is kept. It is safe for concurrent use.
type Key interface {
	Get(ctx context.Context) (Value, error)
	// Swap writes the key, and says false instead if it has been written since old was read.
	Swap(ctx context.Context, old Value, commit string, sequence int64) (bool, error)
	// Wait gives nil once the key has been written or deleted since seen was read. It can miss a store that
	// was wiped, so give it a deadline and Get again.
	Wait(ctx context.Context, seen Value) error
}

// After gives a sequence number above another. It keeps up with the clock, so order outlives a wiped store.
func After(sequence int64) int64 { return max(sequence+1, time.Now().UnixMicro()) }
