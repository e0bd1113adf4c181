package rules

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// triggerRuleMet is the gate of the task's trigger_rule.
func triggerRuleMet(c *Candidate) Verdict {
	if c.Instance.MapIndex == flow.Unmapped && slices.ContainsFunc(c.Node.Parents, c.Node.Pairs) {
		return pass // Each index of a mapped group has parents of its own, so the task is expanded first.
	}
	rule := c.Node.TriggerRule
	parents := c.Facts.Parents()
	decision := parents.decide(rule)
	switch {
	case decision.ends():
		return end(decision.endState(), reasons.RuleCannotBeMet.With(rule, parents.describe()))
	case decision.run:
		return pass
	default:
		return wait(rule.WaitReason())
	}
}

// setupsSucceeded is the gate of a task's setup tasks. It applies under every trigger rule but always.
func setupsSucceeded(c *Candidate) Verdict {
	if len(c.Node.Setups) == 0 || c.Node.TriggerRule == flow.Always {
		return pass
	}
	setups := c.Facts.Setups()
	decision := setups.decide(flow.AllSuccess)
	switch {
	case decision.ends():
		return end(decision.endState(), reasons.SetupsDidNotSucceed.With(setups.describe()))
	case decision.run:
		return pass
	default:
		return wait(reasons.SetupsUnfinished.With())
	}
}

// Obstructs reports whether a parent explains the states of its child in the same run. A child can wait only for a
// parent that is unfinished, and can be upstream_failed only because of a parent that has failed.
func Obstructs(parent, child flow.States) bool {
	bothUnfinished := parent.AnyUnfinished() && child.AnyUnfinished()
	return bothUnfinished || child.Any(flow.UpstreamFailed) && parent.Any(flow.Failed, flow.UpstreamFailed)
}

// FailsWithParent reports whether a failed parent makes a task upstream_failed, even if its other parents succeed.
func FailsWithParent(child, parent *flow.Node) bool {
	var best Tally
	best.Add(parent, flow.Failed, 1)
	best.Add(child, flow.Success, len(child.Parents)-1)
	return best.decide(child.TriggerRule).fail
}

// Meets reports whether the parents let a task with this rule run.
func (t Tally) Meets(rule flow.TriggerRule) bool {
	decision := t.decide(rule)
	return decision.run && !decision.ends()
}

// decision is what a trigger rule makes of a task's parents. Failing wins over skipping, and skipping over running.
// If none is set, the task waits.
type decision struct{ fail, skip, run bool }

func (d decision) ends() bool { return d.fail || d.skip }

func (d decision) endState() flow.State {
	if d.fail {
		return flow.UpstreamFailed
	}
	return flow.Skipped
}

func (t Tally) decide(rule flow.TriggerRule) decision {
	if t.total == 0 {
		return decision{run: true}
	}
	done := t.allDone()
	anyFailed := t.failures() > 0
	anySkipped := t.skipped > 0
	anySucceeded := t.succeeded > 0
	allSkipped := t.skipped == t.total

	switch rule {
	case flow.AllSuccess:
		return decision{fail: anyFailed, skip: anySkipped, run: done}
	case flow.AllFailed:
		return decision{skip: anySucceeded || anySkipped, run: done}
	case flow.AllDone:
		return decision{run: done}
	case flow.AllDoneMinOneSuccess:
		return decision{fail: done && !anySucceeded && !anySkipped, skip: anySkipped, run: done}
	case flow.AllDoneSetupSuccess:
		setupsSkipped := t.setups > 0 && t.setupsSkipped == t.setups
		setupsFailed := t.setups > 0 && t.setupsSucceeded == 0 && !setupsSkipped
		return decision{fail: done && setupsFailed, skip: done && setupsSkipped, run: done}
	case flow.AllSkipped:
		return decision{skip: anySucceeded || anyFailed, run: done}
	case flow.OneSuccess:
		return decision{fail: done && !anySucceeded && anyFailed, skip: allSkipped, run: anySucceeded}
	case flow.OneFailed:
		return decision{skip: done && !anyFailed, run: anyFailed}
	case flow.OneDone:
		anyRan := t.succeeded+t.failed > 0
		return decision{skip: done && !anyRan, run: anyRan}
	case flow.NoneFailed:
		return decision{fail: anyFailed, run: done}
	case flow.NoneFailedMinOneSuccess:
		return decision{fail: anyFailed, skip: allSkipped, run: done}
	case flow.NoneSkipped:
		return decision{skip: anySkipped, run: done}
	default: // The rule is flow.Always.
		return decision{run: true}
	}
}
