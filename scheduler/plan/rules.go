package plan

import (
	"fmt"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// tally counts the instances of a task's parents by how they ended, so that a rule costs the same however
// many there are.
type tally struct {
	total, success, failed, upstreamFailed, skipped int
	setups, setupsSucceeded, setupsSkipped          int
}

func (t *tally) expect(parent *flow.Node) {
	if t.total++; parent.IsSetup {
		t.setups++
	}
}

func (t *tally) record(parent *flow.Node, state flow.State) {
	switch state {
	case flow.Success:
		if t.success++; parent.IsSetup {
			t.setupsSucceeded++
		}
	case flow.Skipped:
		if t.skipped++; parent.IsSetup {
			t.setupsSkipped++
		}
	case flow.Failed:
		t.failed++
	case flow.UpstreamFailed:
		t.upstreamFailed++
	}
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
	parents, rule := i.run.tasks[i.node.Index].parents, i.node.TriggerRule
	if parents.total == 0 {
		return verdict{}
	}
	ended := func(state flow.State) verdict {
		return verdict{end: state, reason: flow.Reasonf(flow.EndTriggerRule, "its upstream tasks cannot meet the rule %s: %s", rule, parents)}
	}
	switch ruling := parents.under(rule); {
	case ruling.fail:
		return ended(flow.UpstreamFailed)
	case ruling.skip:
		return ended(flow.Skipped)
	case ruling.run:
		return verdict{}
	default:
		return verdict{reason: flow.UpstreamReason(rule)}
	}
}
