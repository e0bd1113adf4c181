package rules

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// Tally counts the instances of a task's parents by how they ended, so that a trigger rule costs the same however
// many parents there are.
type Tally struct {
	total, succeeded, failed, upstreamFailed, skipped int
	setups, setupsSucceeded, setupsSkipped            int
}

// Add counts n instances of a parent that are in one state. A negative n takes them out again.
func (t *Tally) Add(parent *flow.Node, state flow.State, n int) {
	if state == flow.Removed {
		return
	}
	setups := 0
	if parent.IsSetup {
		setups = n
	}
	t.total += n
	t.setups += setups
	switch state {
	case flow.Success:
		t.succeeded += n
		t.setupsSucceeded += setups
	case flow.Skipped:
		t.skipped += n
		t.setupsSkipped += setups
	case flow.Failed:
		t.failed += n
	case flow.UpstreamFailed:
		t.upstreamFailed += n
	}
}

// Shape is all that a trigger rule can tell of a Tally before every parent has ended. While the shape stays the same,
// so does the rule's decision.
type Shape struct{ anySucceeded, anyFailed, anyUpstreamFailed, anySkipped, allDone bool }

// Shape gives the tally's.
func (t Tally) Shape() Shape {
	return Shape{
		anySucceeded:      t.succeeded > 0,
		anyFailed:         t.failed > 0,
		anyUpstreamFailed: t.upstreamFailed > 0,
		anySkipped:        t.skipped > 0,
		allDone:           t.allDone(),
	}
}

func (t Tally) failures() int { return t.failed + t.upstreamFailed }

func (t Tally) allDone() bool { return t.succeeded+t.skipped+t.failures() == t.total }

// describe gives a text such as "2 succeeded, 1 failed".
func (t Tally) describe() i18n.Text {
	var text i18n.Text
	add := func(phrase *i18n.Phrase, count int) {
		switch {
		case count == 0:
			return
		case text.IsZero():
			text = phrase.With(count)
		default:
			text = reasons.WithComma.With(text, phrase.With(count))
		}
	}
	add(reasons.CountSucceeded, t.succeeded)
	add(reasons.CountFailed, t.failures())
	add(reasons.CountSkipped, t.skipped)
	return text
}
