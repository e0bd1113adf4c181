package scheduler

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
)

// deliverStops tells workers of the attempts that are to be stopped, on each pass until they have ended.
func (s *sweeper) deliverStops(ctx context.Context) error {
	effects, err := s.Store.Outbox.Effects(ctx, outboxdb.EffectStop)
	if err != nil || len(effects) == 0 {
		return err
	}
	stops := map[int64][]int64{}
	var attemptIDs []int64
	for _, effect := range effects {
		stops[effect.SubjectID] = append(stops[effect.SubjectID], effect.ID)
		attemptIDs = append(attemptIDs, effect.SubjectID)
	}
	attempts, err := s.Store.Attempts.ByID(ctx, attemptIDs)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		if !attempt.State.Over() {
			delete(stops, attempt.ID)
			s.Broker.Wake(broker.Workers)
		}
	}
	var done []int64
	for _, ids := range stops {
		done = append(done, ids...)
	}
	if len(done) == 0 {
		return nil
	}
	return s.term.CompleteEffects(ctx, done)
}
