// Package rules decides whether a run or a task instance may start, and says why not. Each rule is written once, here.
// The planner calls the rules with the state of things now. The forecast calls them with the state in which things
// will end, and `why` calls them to find the parents that a stored reason is about.
//
// The rules are pure: they do no I/O, read no clock and change nothing. So nothing here can fail.
//
// A task instance starts once it has passed these, in order:
//
//  1. Its run has started. JudgeRun and RunLimit decide that (runs.go).
//  2. Every gate lets it pass. Judge asks them (gates.go). A gate looks at one instance, and passes it, keeps it
//     waiting or ends it.
//  3. Every limit has room for it (limits.go). Instances share a limit, so the caller keeps count of its use.
//
// A built-in sensor then waits for its condition (conditions.go).
//
// The packages below this one hold the rules of a person's changes (edits), and find cycles between DAGs (cycles).
package rules
