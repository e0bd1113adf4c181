package rules

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Candidate is an unfinished task instance, with all that a gate may look at.
type Candidate struct {
	// Now is the time at which the instance would start.
	Now time.Time
	// DAG is the DAG as it is now. Node is the task as the run's own version defines it.
	DAG      *flow.DAGSnapshot
	Run      *flow.Run
	Node     *flow.Node
	Instance *flow.Instance
	// Backfill is nil for a run that is in none.
	Backfill *flow.Backfill
	Facts    Facts
}

// Facts tells a gate about other instances and runs. Asking may make the planner read from the database, so a gate
// asks only for what it needs.
type Facts interface {
	// HasLiveAttempt reports whether an earlier attempt of the instance has yet to end.
	HasLiveAttempt() bool
	// HasStoppingAncestor reports whether a task above this one was ended while it ran, and its attempt has yet to end.
	HasStoppingAncestor() bool
	// SkippingBranch names the branch task that did not choose the instance, if there is one.
	SkippingBranch() string
	// Parents and Setups count the instances of those tasks.
	Parents() Tally
	Setups() Tally
	// Sources gives the tasks that the instance is mapped over. It gives none once the task has been expanded.
	Sources() []Source
	// Past gives the run's previous run, or nil if that has yet to be read.
	Past() *flow.Past
	// Dependencies gives one for each of the task's links.
	Dependencies() []Dependency
}

// Verdict is a gate's answer. The zero value lets the instance pass.
type Verdict struct {
	Reason reasons.Reason
	// End is the state in which the instance ends without running. With none, a Reason keeps the instance waiting.
	End flow.State
	// Until is set for a wait that ends by itself. The gates are then asked again at that time.
	Until time.Time
	// Final keeps later gates from ending the instance while it waits.
	Final bool
}

// Passes reports whether nothing stands in the way.
func (v Verdict) Passes() bool { return v.Reason.IsZero() }

// Ends reports whether the instance will never run.
func (v Verdict) Ends() bool { return v.End != flow.None }

var pass = Verdict{}

func wait(reason reasons.Reason) Verdict { return Verdict{Reason: reason} }

func waitUntil(until time.Time, reason reasons.Reason) Verdict {
	return Verdict{Reason: reason, Until: until}
}

func end(state flow.State, reason reasons.Reason) Verdict { return Verdict{Reason: reason, End: state} }
