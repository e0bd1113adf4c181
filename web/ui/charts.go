package ui

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
)

const (
	maxTimings  = 50_000
	barsPerPage = 500
)

// percent spells a part of a whole for an SVG attribute, as the content policy allows no inline style.
func percent(part, whole time.Duration) string {
	return strconv.FormatFloat(100*max(part, 0).Seconds()/max(whole, time.Millisecond).Seconds(), 'f', 2, 64) + "%"
}

// extent is the time that all instances of a task in a run have taken together.
type extent struct {
	states             flow.States
	queued, start, end time.Time
}

func (e *extent) add(timing instancedb.Timing, now time.Time) {
	e.states = e.states.With(timing.State)
	if timing.QueuedAt == nil && timing.EndedAt == nil {
		return
	}
	end := *cmp.Or(timing.EndedAt, &now)
	queued := *cmp.Or(timing.QueuedAt, &end)
	start := *cmp.Or(timing.StartedAt, &end)
	if e.end.IsZero() || queued.Before(e.queued) {
		e.queued = queued
	}
	if e.end.IsZero() || start.Before(e.start) {
		e.start = start
	}
	if end.After(e.end) {
		e.end = end
	}
}

func extentsBy[Key comparable](timings []instancedb.Timing, key func(instancedb.Timing) Key) map[Key]*extent {
	extents := map[Key]*extent{}
	now := flow.Now()
	for _, timing := range timings {
		if extents[key(timing)] == nil {
			extents[key(timing)] = &extent{}
		}
		extents[key(timing)].add(timing, now)
	}
	maps.DeleteFunc(extents, func(_ Key, e *extent) bool { return e.end.IsZero() })
	return extents
}

// gantt has a bar for each task of a run that has begun.
type gantt struct {
	Start  time.Time
	Length time.Duration
	Ticks  []time.Duration
	Bars   []ganttBar
	Pager  pager
	// Critical counts the tasks of the critical path.
	Critical int
}

type ganttBar struct {
	TaskID, Link                   string
	State                          flow.State
	Waited, Ran                    time.Duration
	QueuedX, QueuedWidth, X, Width string
	Critical, Selected             bool
}

func (s *dagPages) ganttTab(ctx context.Context, page *dagPage) (any, error) {
	run, version, err := s.oneRun(ctx, page)
	if err != nil || run == nil {
		return &gantt{}, err
	}
	timings, err := s.store.Instances.Timings(ctx, []int64{run.ID}, "", maxTimings)
	if err != nil {
		return nil, err
	}
	extents := extentsBy(timings, func(t instancedb.Timing) string { return t.TaskID })
	nodes := slices.DeleteFunc(slices.Clone(version.Graph.Nodes), func(node *flow.Node) bool { return extents[node.ID] == nil })
	if len(nodes) == 0 {
		return &gantt{}, nil
	}
	slices.SortStableFunc(nodes, func(a, b *flow.Node) int { return extents[a.ID].queued.Compare(extents[b.ID].queued) })
	path := criticalPath(nodes, extents)
	base := withoutPanel(page.Query).with("run", run.Name)
	g := &gantt{Start: extents[nodes[0].ID].queued, Pager: newPager(base, barsPerPage), Critical: len(path)}
	g.Length = extents[path[0].ID].end.Sub(g.Start)
	g.Ticks = []time.Duration{0, g.Length / 4, g.Length / 2, g.Length * 3 / 4}
	thinnestBar := g.Length / 300
	for _, node := range pageOf(&g.Pager, nodes) {
		e := extents[node.ID]
		waited := e.start.Sub(e.queued)
		ran := e.end.Sub(e.start)
		g.Bars = append(g.Bars, ganttBar{
			TaskID: node.ID, Link: base.Link("task", node.ID), State: e.states.Summary(), Waited: waited, Ran: ran,
			QueuedX: percent(e.queued.Sub(g.Start), g.Length), QueuedWidth: percent(waited, g.Length),
			X: percent(e.start.Sub(g.Start), g.Length), Width: percent(max(ran, thinnestBar), g.Length),
			Critical: slices.Contains(path, node), Selected: node.ID == page.Query.Get("task"),
		})
	}
	return g, nil
}

// criticalPath goes back from the task that ended last, each time to the parent that ended last.
func criticalPath(nodes []*flow.Node, extents map[string]*extent) (path []*flow.Node) {
	for {
		var last *flow.Node
		for _, node := range nodes {
			if e := extents[node.ID]; e != nil && (last == nil || !e.end.Before(extents[last.ID].end)) {
				last = node
			}
		}
		if last == nil {
			return path
		}
		path = append(path, last)
		nodes = last.Parents
	}
}

// trend is a task's duration in its DAG's latest runs, the oldest first.
type trend struct {
	Bars            []trendBar
	Longest, Median time.Duration
	From, To        string
}

type trendBar struct {
	Date, Link, Height string
	State              flow.State
	Took               time.Duration
	Selected           bool
}

func (s *panels) trend(ctx context.Context, p *panel, taskID string) (*trend, error) {
	recent, err := s.store.Runs.Recent(ctx, []int64{p.DAG.ID}, runsPerPage)
	runs := recent[p.DAG.ID]
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	timings, err := s.store.Instances.Timings(ctx, collect(runs, func(run flow.Run) int64 { return run.ID }), taskID, maxTimings)
	if err != nil {
		return nil, err
	}
	extents := extentsBy(timings, func(t instancedb.Timing) int64 { return t.RunID })
	t := &trend{}
	for _, run := range runs {
		if e := extents[run.ID]; e != nil && e.end.After(e.start) {
			t.Bars = append(t.Bars, trendBar{
				Date:  businessDate(p.Version, run.LogicalDate, run.RunAfter),
				Link:  p.Around.Link("run", run.Name, "task", taskID, "tab", "history"),
				State: e.states.Summary(), Took: e.end.Sub(e.start), Selected: run.ID == p.Run.ID,
			})
		}
	}
	if len(t.Bars) == 0 {
		return nil, nil
	}
	sorted := slices.Sorted(slices.Values(collect(t.Bars, func(bar trendBar) time.Duration { return bar.Took })))
	t.Longest = sorted[len(sorted)-1]
	t.Median = sorted[len(sorted)/2]
	t.From = t.Bars[0].Date
	t.To = t.Bars[len(t.Bars)-1].Date
	for i := range t.Bars {
		t.Bars[i].Height = percent(max(t.Bars[i].Took, t.Longest/50), t.Longest)
	}
	return t, nil
}
