package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// tally counts the instances of a task's parents by how they ended, so that a rule costs the same however
// many there are.
type tally struct {
	total, success, failed, upstreamFailed, skipped int
	setups, setupsSucceeded, setupsSkipped          int
}

func (t *tally) add(parent *flow.Node, state flow.State, n int) {
	setups := 0
	if parent.IsSetup {
		setups = n
	}
	t.total, t.setups = t.total+n, t.setups+setups
	switch state {
	case flow.Success:
		t.success = t.success + n
		t.setupsSucceeded = t.setupsSucceeded + setups
	case flow.Skipped:
		t.skipped = t.skipped + n
		t.setupsSkipped = t.setupsSkipped + setups
	case flow.Failed:
		t.failed += n
	case flow.UpstreamFailed:
		t.upstreamFailed += n
	}
}

// shape is all that a rule can tell of a tally that is not complete.
type shape struct{ success, failed, upstreamFailed, skipped, done bool }

func (t tally) shape() shape {
	return shape{t.success > 0, t.failed > 0, t.upstreamFailed > 0, t.skipped > 0, t.allDone()}
}

func (t tally) failures() int { return t.failed + t.upstreamFailed }

func (t tally) allDone() bool { return t.success+t.skipped+t.failures() == t.total }

func (t tally) String() string {
	var parts []string
	for _, count := range []struct {
		n    int
		word string
	}{{t.success, "succeeded"}, {t.failures(), "failed"}, {t.skipped, "skipped"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprint(count.n, " ", count.word))
		}
	}
	return strings.Join(parts, ", ")
}

// ruling says what a trigger rule makes of a tally. The first of fail, skip and run that holds decides, and
// if none does the task waits.
type ruling struct{ fail, skip, run bool }

func (t tally) under(rule flow.TriggerRule) ruling {
	done := t.allDone()
	switch rule {
	case flow.AllSuccess:
		return ruling{fail: t.failures() > 0, skip: t.skipped > 0, run: done}
	case flow.AllFailed:
		return ruling{skip: t.success+t.skipped > 0, run: done}
	case flow.AllDone:
		return ruling{run: done}
	case flow.AllDoneMinOneSuccess:
		return ruling{fail: done && t.success+t.skipped == 0, skip: t.skipped > 0, run: done}
	case flow.AllDoneSetupSuccess:
		allSkipped := t.setups > 0 && t.setupsSkipped == t.setups
		return ruling{fail: done && t.setups > 0 && t.setupsSucceeded == 0 && !allSkipped, skip: done && allSkipped, run: done}
	case flow.AllSkipped:
		return ruling{skip: t.success+t.failures() > 0, run: done}
	case flow.OneSuccess:
		return ruling{fail: done && t.success == 0 && t.failures() > 0, skip: t.skipped == t.total, run: t.success > 0}
	case flow.OneFailed:
		return ruling{skip: done && t.failures() == 0, run: t.failures() > 0}
	case flow.OneDone:
		return ruling{skip: done && t.success+t.failed == 0, run: t.success+t.failed > 0}
	case flow.NoneFailed:
		return ruling{fail: t.failures() > 0, run: done}
	case flow.NoneFailedMinOneSuccess:
		return ruling{fail: t.failures() > 0, skip: t.skipped == t.total, run: done}
	case flow.NoneSkipped:
		return ruling{skip: t.skipped > 0, run: done}
	default: // flow.Always
		return ruling{run: true}
	}
}

func upstreamRule(_ *World, i *instance) verdict {
	if i.MapIndex == flow.Unmapped && slices.ContainsFunc(i.node.Parents, i.node.Pairs) {
		return verdict{} // each index has parents of its own, so it is expanded first
	}
	rule := i.node.TriggerRule
	return i.task().parents.with(i, i.node.Parents).judge(rule, flow.UpstreamReason(rule), "its upstream tasks cannot meet the rule "+string(rule))
}

// setupsSucceeded holds whatever the trigger rule is, short of always.
func setupsSucceeded(_ *World, i *instance) verdict {
	if len(i.node.Setups) == 0 || i.node.TriggerRule == flow.Always {
		return verdict{}
	}
	wait := flow.Reason{Code: flow.WaitUpstream, Text: "its setup tasks have not succeeded yet"}
	return i.task().setups.with(i, i.node.Setups).judge(flow.AllSuccess, wait, "it needs all its setup tasks to succeed")
}

func (t tally) judge(rule flow.TriggerRule, wait flow.Reason, never string) verdict {
	if t.total == 0 {
		return verdict{}
	}
	switch ruling := t.under(rule); {
	case ruling.fail:
		return verdict{end: flow.UpstreamFailed, reason: flow.Reasonf(flow.EndTriggerRule, "%s: %s", never, t)}
	case ruling.skip:
		return verdict{end: flow.Skipped, reason: flow.Reasonf(flow.EndTriggerRule, "%s: %s", never, t)}
	case ruling.run:
		return verdict{}
	default:
		return verdict{reason: wait}
	}
}
