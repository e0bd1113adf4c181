package changes

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

// maxEditedRuns limits one clear or mark, which locks all its runs at once.
const maxEditedRuns = 1000

// around selects a run and, if the reach asks for them, the runs before or after it.
func around(reach rest.Reach, run *rundb.Listed) (rundb.Filter, error) {
	if !reach.Past && !reach.Future {
		return rundb.Filter{DAGID: run.DAGID, Name: run.Name}, nil
	}
	if run.LogicalDate == nil {
		return rundb.Filter{}, flow.Invalidf("include_past and include_future need a run with a logical date, and %q has none", run.Name)
	}
	dates := widen(reach, paging.Span{From: run.LogicalDate, To: run.LogicalDate})
	return rundb.Filter{DAGID: run.DAGID, LogicalDate: dates}, nil
}

func widen(reach rest.Reach, span paging.Span) paging.Span {
	if reach.Past {
		span.From = nil
	}
	if reach.Future {
		span.To = nil
	}
	return span
}

func (h *Handler) runsToEdit(c *route.Call, filter rundb.Filter) ([]rundb.Listed, error) {
	listed, total, err := h.Store.Runs.List(c.Ctx, filter, paging.Page{Limit: maxEditedRuns})
	if total > maxEditedRuns {
		return nil, flow.Invalidf("the request reaches %d runs, and the limit is %d; give a narrower span of dates", total, maxEditedRuns)
	}
	return listed, err
}

// runsAround gives the runs that around selects.
func (h *Handler) runsAround(c *route.Call, reach rest.Reach, run *rundb.Listed) ([]rundb.Listed, error) {
	filter, err := around(reach, run)
	if err != nil {
		return nil, err
	}
	return h.runsToEdit(c, filter)
}

func runIDs(listed []rundb.Listed) []int64 {
	return wire.List(listed, func(run *rundb.Listed) int64 { return run.ID })
}
