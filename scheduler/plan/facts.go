package plan

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// candidate shows an instance to the rules.
func (w *World) candidate(i *instance) *rules.Candidate {
	r := i.run
	return &rules.Candidate{
		Now:      w.now,
		DAG:      &r.dag.DAGSnapshot,
		Run:      &r.Run,
		Node:     i.node,
		Instance: &i.Instance,
		Backfill: r.backfill,
		Facts:    facts{world: w, instance: i},
	}
}

// facts implements rules.Facts with the present state of the World.
type facts struct {
	world    *World
	instance *instance
}

func (f facts) HasLiveAttempt() bool { return f.instance.run.attempts[f.instance.ID] != nil }

func (f facts) HasStoppingAncestor() bool {
	own := f.instance.node
	for _, a := range f.instance.run.attempts {
		other := a.instance.node
		if other == nil || other == own || !a.instance.State.Done() {
			continue
		}
		if slices.Contains(flow.Reach([]*flow.Node{other}, flow.Downstream), own) {
			return true
		}
	}
	return false
}

func (f facts) SkippingBranch() string {
	i := f.instance
	if branch := i.run.skippedBy[instanceKey{i.TaskID, flow.Unmapped}]; branch != "" {
		return branch
	}
	// A mapped branch decides for its own index alone.
	return i.run.skippedBy[instanceKey{i.TaskID, i.MapIndex}]
}

func (f facts) Parents() rules.Tally {
	return f.withSiblings(f.instance.task().parents, f.instance.node.Parents)
}

func (f facts) Setups() rules.Tally {
	return f.withSiblings(f.instance.task().setups, f.instance.node.Setups)
}

// withSiblings adds to a tally those instances of the nodes that have the instance's mapped group and index.
func (f facts) withSiblings(tally rules.Tally, nodes []*flow.Node) rules.Tally {
	i := f.instance
	if i.node.MappedGroup == "" {
		return tally
	}
	for _, node := range nodes {
		if sibling := i.run.task(node).at(i.MapIndex); sibling != nil && node.Pairs(i.node) {
			tally.Add(node, sibling.State, 1)
		}
	}
	return tally
}

func (f facts) Sources() []rules.Source {
	i := f.instance
	if !i.needsExpanding() {
		return nil
	}
	sources := make([]rules.Source, len(i.node.Sources))
	for n, node := range i.node.Sources {
		task := i.run.task(node)
		sources[n] = rules.Source{Node: node, Finished: task.unfinished == 0}
		if only := task.at(flow.Unmapped); only != nil {
			sources[n].State = only.State
		}
	}
	return sources
}

func (f facts) Past() *flow.Past {
	r := f.instance.run
	if r.past == nil {
		f.world.wantPast.add(r)
	}
	return r.past
}

func (f facts) Dependencies() []rules.Dependency { return f.world.dependenciesOf(f.instance.task()) }
