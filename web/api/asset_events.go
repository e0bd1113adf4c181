package api

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
)

type assetEventBody struct {
	ID        int64           `json:"id"`
	AssetID   int64           `json:"asset_id"`
	Name      string          `json:"name"`
	URI       string          `json:"uri"`
	Group     string          `json:"group"`
	Extra     json.RawMessage `json:"extra"`
	DAGID     *string         `json:"source_dag_id"`
	RunName   *string         `json:"source_run_id"`
	TaskID    *string         `json:"source_task_id"`
	MapIndex  int             `json:"source_map_index"`
	Runs      []causedRunBody `json:"created_dagruns"`
	CreatedAt *string         `json:"timestamp"`
}

type causedRunBody struct {
	Name          string     `json:"run_id"`
	DAGID         string     `json:"dag_id"`
	State         flow.State `json:"state"`
	LogicalDate   *string    `json:"logical_date"`
	IntervalStart *string    `json:"data_interval_start"`
	IntervalEnd   *string    `json:"data_interval_end"`
	// StartedAt cannot be null, so a run that has yet to start gives the time of its queueing.
	StartedAt *string `json:"start_date"`
	EndedAt   *string `json:"end_date"`
}

func newAssetEventBody(e *assetdb.ListedEvent) assetEventBody {
	runs := convert(e.Runs, func(run *rundb.Listed) causedRunBody {
		return causedRunBody{
			run.Name, run.DAGName, run.State, stamp(run.LogicalDate), stamp(run.IntervalStart), stamp(run.IntervalEnd),
			stamp(cmp.Or(run.StartedAt, &run.QueuedAt)), stamp(run.EndedAt),
		}
	})
	return assetEventBody{
		e.ID, e.AssetID, e.Name, e.URI, assetGroup, json.RawMessage(editJSON(e.Extra, maskFields)),
		orNull(e.DAGName), orNull(e.RunName), orNull(e.TaskID), e.MapIndex, runs, stamp(&e.CreatedAt),
	}
}

func (a *API) assetEvents(c *call, filter assetdb.EventFilter, page paging.Page) (any, error) {
	if c.fault != nil {
		return nil, c.fault
	}
	events, total, err := a.Store.Assets.ListEvents(c.ctx, filter, page)
	return collection("asset_events", convert(events, newAssetEventBody), total), err
}

func (a *API) listAssetEvents(c *call) (any, error) {
	filter := assetdb.EventFilter{
		AssetID: int64(c.number("asset_id", 1, 0)), DAGName: c.text("source_dag_id"), RunName: c.text("source_run_id"), TaskID: c.text("source_task_id"),
		MapIndexes: c.numbers("source_map_index", flow.Unmapped), Created: c.span("timestamp"),
	}
	return a.assetEvents(c, filter, c.page())
}

func (a *API) listUpstreamEvents(c *call) (any, error) {
	run, err := a.run(c)
	if err != nil {
		return nil, err
	}
	return a.assetEvents(c, assetdb.EventFilter{Causing: &run.Run}, paging.Page{Limit: flow.MaxAssetEvents})
}

func (a *API) createAssetEvent(c *call) (any, error) {
	var body struct {
		AssetID *int64          `json:"asset_id"`
		Extra   json.RawMessage `json:"extra"`
	}
	if err := c.decode(&body); err != nil || body.AssetID == nil {
		return nil, cmp.Or(err, missingField("asset_id"))
	}
	asset, err := a.Store.Assets.Get(c.ctx, *body.AssetID)
	err = cmp.Or(checkObject("extra", body.Extra), err)
	if err != nil {
		return nil, err
	}
	if len(asset.Producers) == 0 && !a.Store.Purview(c.ctx).All { // the event starts other teams' DAGs too
		return nil, flow.Forbiddenf("that needs the role operator in a DAG that updates the asset %q; ask an admin for it", asset.Name)
	}
	if string(body.Extra) == "null" {
		body.Extra = nil
	}
	event, err := a.Store.Assets.EmitByHand(c.ctx, &asset.Row, bytes.ToValidUTF8(body.Extra, []byte("\uFFFD")))
	if err != nil {
		return nil, err
	}
	return newAssetEventBody(event), nil
}

type queuedEventBody struct {
	DAGID     string  `json:"dag_id"`
	DAGTitle  string  `json:"dag_display_name"`
	AssetID   int64   `json:"asset_id"`
	CreatedAt *string `json:"created_at"`
}

// queueOfPath selects the events that a DAG, an asset or both have queued.
func (a *API) queueOfPath(c *call) (assetdb.QueueFilter, error) {
	filter := assetdb.QueueFilter{Before: c.moment("before")}
	dag, err := a.runsOfPath(c)
	if err == nil && c.r.PathValue("asset_id") != "" {
		filter.AssetID = int64(c.pathNumber("asset_id"))
		_, err = a.asset(c)
	}
	filter.DAGID = dag.DAGID
	return filter, cmp.Or(c.fault, err)
}

func (a *API) queuedEvents(c *call) ([]queuedEventBody, error) {
	filter, err := a.queueOfPath(c)
	if err != nil {
		return nil, err
	}
	events, err := a.Store.Assets.QueuedEvents(c.ctx, filter)
	return convert(events, func(e *assetdb.QueuedEvent) queuedEventBody {
		return queuedEventBody{e.DAGName, e.DAGTitle, e.AssetID, stamp(&e.CreatedAt)}
	}), err
}

func (a *API) listQueuedEvents(c *call) (any, error) {
	// The mux cannot rank {asset_id}/queuedEvents against aliases/{id}.
	if part := c.r.PathValue("part"); part != "" && part != "queuedEvents" {
		return notImplemented(c)
	}
	events, err := a.queuedEvents(c)
	return collection("queued_events", events, len(events)), err
}

func (a *API) getQueuedEvent(c *call) (any, error) {
	events, err := a.queuedEvents(c)
	return only(events, err, "event queued of asset", c.pathNumber("asset_id"))
}

func (a *API) dropQueuedEvents(c *call) (any, error) {
	filter, err := a.queueOfPath(c)
	if err != nil {
		return nil, err
	}
	return noContent{}, a.Store.Assets.DropQueuedEvents(c.ctx, filter)
}
