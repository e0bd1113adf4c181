package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ErrLeaseLost means that the attempt is over or that another worker has claimed it.
var ErrLeaseLost = errors.New("the attempt is no longer this worker's")

// Lease is a worker's right to write to one attempt, which ends when another worker claims it.
type Lease struct {
	store *Store
	// Attempt is the row as it was just after the claim.
	Attempt flow.Attempt
	spec    []byte
}

// Claim takes an attempt that nobody holds, or fails with ErrLeaseLost. Its log will be at logURL. A worker
// that cannot tell whether its claim was committed may repeat it.
func (s *Store) Claim(ctx context.Context, attemptID, workerID int64, logURL string) (*Lease, error) {
	var row *attemptRow
	err := s.writeOne(ctx, func(tx *gorm.DB) error {
		err := matchedOr(tx.Exec(`UPDATE attempts SET worker_id = ?, lease = lease + 1, log_url = ?, wait_code = '', wait_text = '',
			state = CASE state WHEN 'queued' THEN 'claimed' ELSE state END
			WHERE id = ? AND state IN ('queued', 'claimed', 'running') AND worker_id IN (0, ?)`, workerID, logURL, attemptID, workerID), ErrLeaseLost)
		if err == nil {
			row, err = selectOne[attemptRow](tx, ErrLeaseLost, "SELECT "+attemptColumns+", spec FROM attempts WHERE id = ? AND worker_id = ?", attemptID, workerID)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Lease{store: s, Attempt: row.Attempt, spec: row.Spec}, nil
}

// Spec says what the attempt runs.
func (l *Lease) Spec() (*flow.Spec, error) { return l.store.openSpec(l.Attempt.ID, l.spec) }

func (s *Store) openSpec(attemptID int64, sealed []byte) (*flow.Spec, error) {
	var spec flow.Spec
	err := s.unseal(sealed, &spec)
	if err == nil && spec.Format != flow.SpecFormat {
		err = fmt.Errorf("it has format %d, and this Medusa reads format %d", spec.Format, flow.SpecFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("the spec of attempt %d %w: %v", attemptID, ErrUnreadable, err)
	}
	return &spec, nil
}

const underLease = "attempts.id = ? AND lease = ? AND attempts.state IN ('claimed', 'running')"

func (l *Lease) update(tx *gorm.DB, assignments string, args ...any) error {
	args = append(args, l.Attempt.ID, l.Attempt.Lease)
	return matchedOr(tx.Exec("UPDATE attempts SET "+assignments+" WHERE "+underLease, args...), ErrLeaseLost)
}

func (l *Lease) set(ctx context.Context, assignments string, args ...any) error {
	return l.store.writeOne(ctx, func(tx *gorm.DB) error { return l.update(tx, assignments, args...) })
}

// Record stores the handle of a Job that has been made and not yet resumed.
func (l *Lease) Record(ctx context.Context, handle string) error {
	return l.set(ctx, "handle = ?", handle)
}

// Waiting says why the attempt does not move.
func (l *Lease) Waiting(ctx context.Context, reason reasons.Reason) error {
	return l.set(ctx, "wait_code = ?, wait_text = ?", reason.Code, reason.Text)
}

// Started marks the attempt and its instance as running.
func (l *Lease) Started(ctx context.Context, handle string, at time.Time) error {
	if l.store.mysql {
		return l.store.writeOne(ctx, func(tx *gorm.DB) error {
			return matchedOr(tx.Exec(`UPDATE attempts LEFT JOIN instances i ON i.id = instance_id AND i.attempt_id = attempts.id AND i.state = 'queued'
				SET attempts.state = 'running', handle = ?, attempts.started_at = COALESCE(attempts.started_at, ?), attempts.wait_code = '',
				attempts.wait_text = '', i.state = 'running' WHERE `+underLease, handle, flow.Instant(at), l.Attempt.ID, l.Attempt.Lease), ErrLeaseLost)
		})
	}
	return l.store.writeTogether(ctx, func(tx *gorm.DB) error {
		err := l.update(tx, "state = 'running', handle = ?, started_at = COALESCE(started_at, ?), wait_code = '', wait_text = ''", handle, flow.Instant(at))
		if err != nil {
			return err
		}
		return tx.Exec("UPDATE instances SET state = 'running' WHERE id = ? AND attempt_id = ? AND state = 'queued'",
			l.Attempt.InstanceID, l.Attempt.ID).Error
	})
}

// Release offers the attempt to other workers.
func (l *Lease) Release(ctx context.Context, reason reasons.Reason) error {
	return l.set(ctx, "worker_id = 0, wait_code = ?, wait_text = ?", reason.Code, reason.Text)
}

// Keep takes back an attempt that was released while its worker was silent and that nobody has claimed since.
func (l *Lease) Keep(ctx context.Context, workerID int64) error {
	return l.set(ctx, "worker_id = ?, wait_code = '', wait_text = ''", workerID)
}

// Report gives what a Python task said of itself, or nil.
func (l *Lease) Report(ctx context.Context) (*flow.Report, error) {
	text, err := selectOne[string](l.store.read(ctx), nil, "SELECT report FROM attempts WHERE id = ? AND report IS NOT NULL", l.Attempt.ID)
	if text == nil {
		return nil, err
	}
	var report flow.Report
	err = json.Unmarshal([]byte(*text), &report)
	return &report, err
}

// Ending is all that is stored when an attempt ends.
type Ending struct {
	flow.Result
	// LogBytes is the log's size, and LogTail its last chunk. PutLogChunk has stored those before it.
	LogBytes int64
	LogTail  []byte
	// ReturnValue, if set, becomes the attempt's XCom.
	ReturnValue json.RawMessage
}

const endAttempt = `state = 'ended', ended_at = ?, outcome = ?, cause = ?, blame = ?, message = ?, exit_code = ?, last_lines = ?,
	image_digest = ?, skips = ?, poke_again_in = ?, map_label = COALESCE(NULLIF(?, ''), map_label), assets = ?, called_back = ?,
	log_bytes = ?, wait_code = '', wait_text = ''`

func (e *Ending) values() []any {
	return []any{
		flow.Now(), e.Outcome, e.Cause, e.Blame, e.Message, e.ExitCode, fit(e.LastLines), e.ImageDigest,
		jsonList(e.Skips), e.PokeAgainIn, fit(e.MapLabel), jsonList(e.Assets), e.CalledBack, e.LogBytes,
	}
}

// Finish stores the result, the end of the log and the return value together.
func (l *Lease) Finish(ctx context.Context, ending Ending) error {
	attempt := &l.Attempt
	tail := l.stow(ctx, int((ending.LogBytes-1)/LogChunkBytes), ending.LogTail)
	return l.store.writeTogether(ctx, func(tx *gorm.DB) error {
		if err := l.update(tx, endAttempt, ending.values()...); err != nil {
			return err
		}
		if attempt.Lease > 1 {
			if err := deleteLogsExcept(tx, attempt.Lease, []int64{attempt.ID}); err != nil {
				return err
			}
		}
		if ending.LogBytes > 0 {
			if err := tail.put(tx); err != nil {
				return err
			}
		}
		if ending.ReturnValue == nil {
			return nil
		}
		return putXCom(tx, attempt.ID, flow.Push{Key: flow.ReturnValueKey, Value: ending.ReturnValue, Length: flow.JSONLength(ending.ReturnValue)})
	})
}
