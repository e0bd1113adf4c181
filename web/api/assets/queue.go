package assets

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/assetdb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

// routeBelowAsset serves {asset_id}/queuedEvents, which the mux cannot rank against aliases/{asset_alias_id}.
func (h *Handler) routeBelowAsset(c *route.Call) (any, error) {
	if c.Path("part") != "queuedEvents" {
		return route.NotImplemented(c)
	}
	return h.listQueued(c)
}

// queueOfPath selects the queued events of the DAG, the asset, or both, that the path names.
func (h *Handler) queueOfPath(c *route.Call) (assetdb.QueueFilter, error) {
	filter := assetdb.QueueFilter{Before: c.Time("before")}
	ofDAG, err := h.Find.RunFilter(c)
	if err := c.FaultOr(err); err != nil {
		return filter, err
	}
	filter.DAGID = ofDAG.DAGID
	if c.Path("asset_id") != "" {
		asset, err := h.find(c)
		if err != nil {
			return filter, err
		}
		filter.AssetID = asset.ID
	}
	return filter, nil
}

func queuedBody(event *assetdb.QueuedEvent) rest.QueuedEvent {
	return rest.QueuedEvent{DAGID: event.DAGName, DAGTitle: event.DAGTitle, AssetID: event.AssetID, CreatedAt: wire.Time(event.CreatedAt)}
}

func (h *Handler) listQueued(c *route.Call) (rest.QueuedEventList, error) {
	filter, err := h.queueOfPath(c)
	if err != nil {
		return rest.QueuedEventList{}, err
	}
	queued, err := h.Store.Assets.QueuedEvents(c.Ctx, filter)
	return rest.QueuedEventList{Events: wire.List(queued, queuedBody), Total: len(queued)}, err
}

func (h *Handler) getQueued(c *route.Call) (rest.QueuedEvent, error) {
	queued, err := h.listQueued(c)
	if err != nil {
		return rest.QueuedEvent{}, err
	}
	if len(queued.Events) == 0 {
		return rest.QueuedEvent{}, flow.NotFoundf("there is no event queued of asset %d", c.PathNumber("asset_id"))
	}
	return queued.Events[0], nil
}

func (h *Handler) dropQueued(c *route.Call) (rest.None, error) {
	filter, err := h.queueOfPath(c)
	if err != nil {
		return rest.None{}, err
	}
	return rest.None{}, h.Store.Assets.DropQueuedEvents(c.Ctx, filter)
}
