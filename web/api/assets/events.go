package assets

import (
	"bytes"
	"context"
	"math"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

func causedRunBody(run *rundb.Listed) rest.CausedRun {
	return rest.CausedRun{
		ID: run.Name, DAGID: run.DAGName, State: run.State, LogicalDate: wire.TimeOrNull(run.LogicalDate),
		IntervalStart: wire.TimeOrNull(run.IntervalStart), IntervalEnd: wire.TimeOrNull(run.IntervalEnd),
		StartedAt: wire.Time(wire.ValueOr(run.StartedAt, run.QueuedAt)), EndedAt: wire.TimeOrNull(run.EndedAt),
	}
}

func eventBody(ctx context.Context, event *assetdb.ListedEvent) rest.AssetEvent {
	return rest.AssetEvent{
		ID: event.ID, AssetID: event.AssetID, Name: event.Name, URI: event.URI, Group: rest.AssetGroup,
		Extra: masking.Of(ctx).Stored(event.Extra), CreatedAt: wire.Time(event.CreatedAt),
		DAGID: wire.OrNull(event.DAGName), RunID: wire.OrNull(event.RunName), TaskID: wire.OrNull(event.TaskID), MapIndex: event.MapIndex,
		Runs: wire.List(event.Runs, causedRunBody),
	}
}

func (h *Handler) eventPage(ctx context.Context, filter assetdb.EventFilter, page paging.Page) (rest.AssetEventList, error) {
	listed, total, err := h.Store.Assets.ListEvents(ctx, filter, page)
	return rest.AssetEventList{Events: wire.ListIn(ctx, listed, eventBody), Total: total}, err
}

func (h *Handler) listEvents(c *route.Call) (rest.AssetEventList, error) {
	filter := assetdb.EventFilter{
		AssetID:    int64(c.Number("asset_id", 1, 0)),
		DAGName:    c.Text("source_dag_id"),
		RunName:    c.Text("source_run_id"),
		TaskID:     c.Text("source_task_id"),
		MapIndexes: c.Numbers("source_map_index", flow.Unmapped),
		Created:    c.Span("timestamp"),
	}
	page := c.Page()
	if err := c.Fault(); err != nil {
		return rest.AssetEventList{}, err
	}
	return h.eventPage(c.Ctx, filter, page)
}

func (h *Handler) listUpstreamEvents(c *route.Call) (rest.AssetEventList, error) {
	run, err := h.Find.Run(c)
	if err != nil {
		return rest.AssetEventList{}, err
	}
	return h.eventPage(c.Ctx, assetdb.EventFilter{Causing: &run.Run}, paging.Page{Limit: math.MaxInt32})
}

func (h *Handler) createEvent(c *route.Call, body route.Body[rest.NewAssetEvent]) (rest.AssetEvent, error) {
	request, err := body.Read()
	if err != nil {
		return rest.AssetEvent{}, err
	}
	if request.AssetID == nil {
		return rest.AssetEvent{}, route.Missing("asset_id")
	}
	if err := route.CheckObject("extra", request.Extra); err != nil {
		return rest.AssetEvent{}, err
	}
	asset, err := h.Store.Assets.Get(c.Ctx, *request.AssetID)
	if err != nil {
		return rest.AssetEvent{}, err
	}
	// The event starts other teams' DAGs too, so a team may send it only for an asset that it updates.
	if len(asset.Producers) == 0 && !h.Store.Purview(c.Ctx).All {
		return rest.AssetEvent{}, flow.Forbiddenf(
			"that needs the role operator in a DAG that updates the asset %q; ask an admin for it", asset.Name)
	}
	if string(request.Extra) == "null" {
		request.Extra = nil
	}
	event, err := h.Store.Assets.EmitByHand(c.Ctx, &asset.Row, bytes.ToValidUTF8(request.Extra, []byte("\uFFFD")))
	if err != nil {
		return rest.AssetEvent{}, err
	}
	return eventBody(c.Ctx, event), nil
}
