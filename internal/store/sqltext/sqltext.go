// Package sqltext names the pieces of SQL that several kinds of data share, so that each is written once.
//
// A sum such as "scope + 0", or a sign such as "+state", hides a column's index from a query optimizer that cannot tell
// that another index narrows the search more.
package sqltext

import (
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

// These conditions stand for the kinds of run, as flow.Run.Kind does in Go. Each begins with a column of runs and names
// no other, so a table's alias can be put before it.
const (
	// InHistory selects real history, and lets the index by time serve the query.
	InHistory = "scope + 0 = 0"
	// InHistoryByDate selects real history, for a query that uses the index by scope and logical date.
	InHistoryByDate = "scope = 0"
	// OutsideHistory selects the runs of isolated backfills, ad-hoc runs and their children.
	OutsideHistory = "scope <> 0"
	// OneOff selects ad-hoc runs and their children. The index by scope serves it.
	OneOff = "scope < 0"
	// AdHoc selects the runs of one task by itself, and WholeDAG selects all the others.
	AdHoc    = "ad_hoc_task <> ''"
	WholeDAG = "ad_hoc_task = ''"
	// Stream selects the streams among ad-hoc runs.
	Stream = "name LIKE '" + edits.StreamRunPrefix + "%'"
)

// Other conditions, on runs r, instances i and attempts.
const (
	// OfBackfill selects the runs of a backfill. The second term lets SQLite use its partial index.
	OfBackfill = "backfill_id = ? AND backfill_id <> 0"
	// NotSucceeded lets SQLite use its partial index of instances, which no other query then picks by mistake.
	NotSucceeded = "i.state <> 'success'"
	// Unresolved selects the failures of real history that nobody has rerun or marked, in runs that have not succeeded.
	Unresolved = "i.state = 'failed' AND " + NotSucceeded + " AND r.state <> 'success' AND r." + InHistory
	// Unsettled selects the attempts that the planner knows of.
	Unsettled = "state IN ('preparing', 'waiting', 'queued', 'claimed', 'running', 'ended') AND callback = ''"
)

// Expressions and joins.
const (
	// DAGTitle is the display name of the DAG d, or else its id.
	DAGTitle = "COALESCE(NULLIF(d.display_name, ''), d.name)"
	// CurrentAttempt joins the instance i to its attempt a.
	CurrentAttempt = " LEFT JOIN attempts a ON a.id = i.attempt_id"
)

// InstancesOfRun is the table of instances, as i, for a query that has found their runs first. Until its statistics have caught up with
// an import or a restore, MySQL would otherwise read the whole table. SQLite takes the hint for a comment.
const InstancesOfRun = "instances i /*! FORCE INDEX (run_id) */"

// AttemptColumns leaves out the spec and the report, which only the attempt's worker needs.
const AttemptColumns = `id, instance_id, run_id, deploy_id, try_number, state, queue, pool, pool_slots, callback, waits_for,
	worker_id, lease, handle, log_url, log_bytes, stop_reason, wait_code, wait_text, queued_at, started_at, ended_at,
	outcome, cause, blame, message, exit_code, last_lines, image_digest, skips, runtime, role, first_id, log_start, pokes`
