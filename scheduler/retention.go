package scheduler

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
)

const cleanInterval = time.Hour

// Retention says how long history is kept. 0 is for ever.
type Retention struct {
	Runs, Logs, Versions, Audit time.Duration
}

func (r Retention) expiry(now time.Time) retention.Expiry {
	before := func(age time.Duration) (at time.Time) {
		if age > 0 {
			at = now.Add(-age)
		}
		return at
	}
	return retention.Expiry{
		Runs: before(r.Runs), AssetEvents: before(r.Runs), Logs: before(r.Logs), Versions: before(r.Versions), Audit: before(r.Audit),
	}
}

// keepClean runs even if all history is kept, because a person may have deleted runs whose logs are in a bucket.
func (s *Scheduler) keepClean(ctx context.Context) {
	outage := &service.Outage{Logger: s.Logger, Job: "remove old history"}
	service.Every(ctx, cleanInterval, nil, func() { outage.Note(ctx, s.clean(ctx)) })
}

func (s *Scheduler) clean(ctx context.Context) error {
	done, err := s.Store.Retention.Clean(ctx, s.Retention.expiry(flow.Now()))
	removedAny := done != retention.Cleaned{Needed: done.Needed}
	if removedAny {
		s.Logger.Info("removed old history", "runs", done.Runs, "logs", done.Logs, "versions", done.Versions, "deploys", done.Deploys,
			"asset_events", done.AssetEvents, "audit_entries", done.Audit, "bucket_objects", done.Objects, "runs_still_needed", done.Needed)
	}
	return err
}
