package workerdb

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// StrandedAttempt is an attempt whose node has stopped answering. A run's own callback has no TaskID.
type StrandedAttempt struct {
	ID        int64
	VersionID int64
	RunName   string
	TaskID    string
	MapIndex  int
	WaitText  i18n.Text
}

// Stranded gives the attempts on dead nodes, oldest first.
func (s *Store) Stranded(ctx context.Context) ([]StrandedAttempt, error) {
	return sqldb.SelectAll[StrandedAttempt](s.db.Read(ctx),
		`SELECT a.id, r.version_id, r.name AS run_name, COALESCE(i.task_id, '') AS task_id, COALESCE(i.map_index, -1) AS map_index, a.wait_text
		FROM attempts a JOIN runs r ON r.id = a.run_id LEFT JOIN instances i ON i.id = a.instance_id
		WHERE a.state IN ('claimed', 'running') AND a.wait_code = ? ORDER BY a.id`, reasons.WaitDeadNode)
}
