// Package scheduler loads DAGs, makes runs, starts tasks, and takes back what workers have dropped.
//
// # States
//
//	standby ─wins the election, takes a term→ leader ─loses its key or its term, or stops making progress→ standby
//
// A standby keeps the DAG folder loaded and its caches warm, and writes nothing. The leader runs these side by side:
//
//	planner      reads changes, steps the plan.World, and applies the transitions (planner.go)
//	renderer     renders the templates of new attempts (renderer.go)
//	sweeper      publishes lost messages again, drops silent workers, and delivers stops (sweeper.go)
//	mailer       sends the outbox's mails (mailer.go)
//	forecaster   asks sensors what coming runs will wait for (forecaster.go)
//	retention    removes old history (retention.go)
//	alerting     finds root causes and sends alerts (package alerting)
//	load         turns the DAG folder into versions (package load)
//
// # What is always true
//
//   - The database is the truth. The World is only a copy of its unfinished work, which the planner reads once. After
//     that the planner reads only the inbox and the attempts that have ended.
//   - One pass is one transaction under the term. An attempt's id is published only after that has committed.
//   - Only the planner's goroutine touches the World, and nothing else on the list can block that goroutine.
//
// # How it fails
//
//   - A transaction is refused, or its fate is unknown. The planner drops the World and reads it again.
//   - The database is down. Each part tries again until it is back, and no worker counts as silent meanwhile.
//   - A message is lost. The sweeper publishes it again, so the loss costs only time.
//   - Another scheduler takes a term. This one's next write fails, and it becomes a standby.
package scheduler
