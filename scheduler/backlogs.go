package scheduler

import (
	"context"
	"maps"
	"time"
)

// storeBacklogs stores how many instances lack only a worker's slot, which only the World knows. The web passes that
// on to whatever scales the workers. It writes seldom, and only a change, so that it slows no task down.
func (p *planner) storeBacklogs(ctx context.Context) error {
	if p.world == nil || time.Since(p.backlogsAt) < p.SweepInterval/2 {
		return nil
	}
	p.backlogsAt = time.Now()
	backlogs := p.world.Backlogs()
	if p.backlogs != nil && maps.Equal(backlogs, p.backlogs) {
		return nil
	}
	p.backlogs = nil // After a failure, it is not known what is stored.
	if err := p.term.PutBacklogs(ctx, backlogs); err != nil {
		return err
	}
	p.backlogs = backlogs
	return nil
}
