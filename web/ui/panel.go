package ui

import (
	"context"
	"errors"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/oncall/why"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

// maxNamedTasks is how many tasks a panel links to.
const maxNamedTasks = 20

// panel is what stands beside a DAG's runs. One of its pointers is set, or none if it is closed.
type panel struct {
	DAG *dagRow
	// Around is the query of the page behind it, and Close leads there.
	Around asked
	Close  string
	// Run is what the panel is about, or is within. Date is its business date.
	Run     *rundb.Listed
	Version *flow.Version
	Date    string
	Why     []cause

	Whole  *runPanel
	Task   *taskPanel
	Mapped *mappedPanel
	// Period is set for a date that has no run, and Missing says what the URL selects that does not exist.
	Period  bool
	Missing i18n.Text
	watch   []string
}

// openPanel gives the run that the URL selects, or nil.
func (u *UI) openPanel(ctx context.Context, p *panel, dag *dagRow, a asked) (*rundb.Listed, error) {
	*p = panel{DAG: dag, Around: around(a), Close: around(a).Link()}
	err := u.fillPanel(ctx, p, a)
	if errors.Is(err, flow.ErrNotFound) || errors.Is(err, flow.ErrInvalid) {
		p.Whole = nil
		p.Task = nil
		p.Mapped = nil
		p.Period = false
		p.Missing = i18n.FromError(err)
		err = nil
	}
	return p.Run, err
}

func (u *UI) fillPanel(ctx context.Context, p *panel, a asked) (err error) {
	if a.Get("run") == "" {
		p.Date = a.Get("date")
		if p.Date == "" {
			return nil
		}
		p.Period = true
		return u.explain(ctx, p, why.Question{Date: p.Date})
	}
	p.Run, err = u.Store.Runs.Listed(ctx, p.DAG.Name, a.Get("run"))
	if err != nil {
		return err
	}
	p.Version, err = u.Store.Versions.Get(ctx, p.Run.VersionID)
	if err != nil {
		return err
	}
	p.Date = businessDate(p.Version, p.Run.LogicalDate, p.Run.RunAfter)
	if a.Get("task") == "" {
		return u.runPanel(ctx, p)
	}
	err = u.taskPanel(ctx, p, a)
	if errors.Is(err, instancedb.ErrMapped) {
		err = u.mappedPanel(ctx, p, a)
	}
	return err
}

// TaskLink opens a task of the same run, or one instance of it.
func (p *panel) TaskLink(taskID string, mapIndex int) string {
	return p.Around.Link("run", p.Run.Name, "task", taskID, "map_index", indexText(mapIndex))
}

// Covers spells the time that the run stands for. It is empty if that is an instant.
func (p *panel) Covers() string {
	if p.Run.LogicalDate == nil {
		return ""
	}
	span := p.Version.Span(p.Version.Calendar(flow.Cursor{}).PeriodOf(&p.Run.Run))
	if !span.End.After(span.Start) {
		return ""
	}
	return p.Version.LocalDate(span.Start) + " → " + strings.TrimPrefix(p.Version.LocalDate(span.End), p.DAG.Zone.Day(span.Start)+" ")
}

// cause is a node of the tree that says why.
type cause struct {
	*why.Cause
	Below []cause
	// Here is set for the panel's own task, and Mendable for a failure that the visitor may rerun.
	Here, Mendable bool
}

func (u *UI) explain(ctx context.Context, p *panel, question why.Question) error {
	question.DAGID = p.DAG.Name
	root, err := why.Explain(ctx, u.Store, question)
	if err != nil {
		return err
	}
	var convert func(*why.Cause) cause
	convert = func(c *why.Cause) cause {
		p.watch = append(p.watch, c.DAGID)
		here := c.DAGID == question.DAGID && c.RunID == question.RunID && c.TaskID == question.TaskID
		return cause{c, collect(c.Causes, convert), here, c.State == flow.Failed && c.RunID != "" && !here && operates(ctx, c.Owner)}
	}
	p.Why = convert(root).Below
	return nil
}

// Overdue reports whether it should have started by now.
func (c cause) Overdue() bool { return c.Due != nil && c.Due.Before(flow.Now()) && !c.State.Done() }
