package dags

import (
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/pooldb"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

func (h *Handler) listTags(c *route.Call) (rest.TagList, error) {
	pattern := c.Pattern("tag_name_pattern")
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.TagList{}, err
	}
	tags, total, err := h.DAGs.ListTags(c.Ctx, pattern, page)
	return rest.TagList{Tags: wire.OrEmpty(tags), Total: total}, err
}

func (h *Handler) listStats(c *route.Call) (rest.DAGStatsList, error) {
	names := c.Texts("dag_ids")
	if err := c.Fault(); err != nil {
		return rest.DAGStatsList{}, err
	}
	tallies, err := h.Runs.Tallies(c.Ctx, names)
	return rest.DAGStatsList{DAGs: wire.List(tallies, statsBody), Total: len(tallies)}, err
}

func statsBody(tally *rundb.Tally) rest.DAGStats {
	return rest.DAGStats{DAGID: tally.DAGName, DAGTitle: tally.DAGTitle, Stats: []rest.StateCount{
		{State: flow.Queued, Count: tally.Queued},
		{State: flow.Running, Count: tally.Running},
		{State: flow.Success, Count: tally.Success},
		{State: flow.Failed, Count: tally.Failed},
	}}
}

const missingPoolWarning = "non-existent pool"

var warningOrders = route.Orders[rest.Warning]{
	"dag_id":       route.By(func(w rest.Warning) string { return w.DAGID }),
	"warning_type": route.By(func(w rest.Warning) string { return w.Type }),
	"message":      route.By(func(w rest.Warning) string { return w.Message }),
	"timestamp":    route.ByTime(func(w rest.Warning) *rest.Time { return &w.LoadedAt }),
}

// listWarnings never gives a conflict of assets, since Medusa tells assets apart by their URIs alone.
func (h *Handler) listWarnings(c *route.Call) (rest.WarningList, error) {
	dagName := c.Text("dag_id")
	types := c.Choices("warning_type", missingPoolWarning, "asset conflict")
	page := c.Page()
	matchesNothing := types != nil && !slices.Contains(types, missingPoolWarning)
	if err := c.Fault(); err != nil || matchesNothing {
		return rest.WarningList{Warnings: []rest.Warning{}}, err
	}
	missing, err := h.Pools.Missing(c.Ctx, dagName)
	if err != nil {
		return rest.WarningList{}, err
	}
	shown, err := warningOrders.Page(wire.List(missing, warningBody), page)
	return rest.WarningList{Warnings: shown, Total: len(missing)}, err
}

func warningBody(missing *pooldb.Missing) rest.Warning {
	return rest.Warning{
		DAGID: missing.DAGName, DAGTitle: missing.DAGTitle, Type: missingPoolWarning, LoadedAt: wire.Time(missing.LoadedAt),
		Message: fmt.Sprintf("its tasks wait for the pool %q, which does not exist", missing.Pool),
	}
}
