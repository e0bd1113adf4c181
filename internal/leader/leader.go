package leader

import (
	"context"
	"errors"
)

// Elector picks one leader among the schedulers.
type Elector interface {
	// Campaign waits until this process leads. The context that it gives ends when the lead is lost or
	// given up with resign.
	Campaign(ctx context.Context) (leading context.Context, resign func(), err error)
}

// Sole is the elector of a scheduler that has no rivals. It leads at once, and only once: if it is deposed,
// another scheduler was started after all, and the two must not take turns.
type Sole struct {
	led bool
}

// Campaign implements Elector.
func (s *Sole) Campaign(ctx context.Context) (context.Context, func(), error) {
	if s.led {
		return nil, nil, errors.New("another scheduler has taken over this database, so this one stops; to run several, give them --zookeeper")
	}
	s.led = true
	leading, resign := context.WithCancel(ctx)
	return leading, resign, nil
}
