package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The routes of assets' events. An event is queued for a DAG until it has started a run of that DAG.
var (
	ListAssetEvents    = get[AssetEventList](AirflowRoot + "/assets/events")
	CreateAssetEvent   = post[NewAssetEvent, AssetEvent](AirflowRoot + "/assets/events")
	ListUpstreamEvents = get[AssetEventList](AirflowRoot + RunPath + "/upstreamAssetEvents")
	DropAssetQueue     = remove(AirflowRoot + "/assets/{asset_id}/queuedEvents")
	ListDAGQueue       = get[QueuedEventList](AirflowRoot + DAGPath + "/assets/queuedEvents")
	DropDAGQueue       = remove(AirflowRoot + DAGPath + "/assets/queuedEvents")
	GetQueuedEvent     = get[QueuedEvent](AirflowRoot + DAGPath + "/assets/{asset_id}/queuedEvents")
	DropQueuedEvent    = remove(AirflowRoot + DAGPath + "/assets/{asset_id}/queuedEvents")
)

// AssetEvent is one update of an asset.
type AssetEvent struct {
	ID        int64           `json:"id"`
	AssetID   int64           `json:"asset_id"`
	Name      string          `json:"name"`
	URI       string          `json:"uri"`
	Group     string          `json:"group"`
	Extra     json.RawMessage `json:"extra"`
	DAGID     *string         `json:"source_dag_id"`
	RunID     *string         `json:"source_run_id"`
	TaskID    *string         `json:"source_task_id"`
	MapIndex  int             `json:"source_map_index"`
	Runs      []CausedRun     `json:"created_dagruns"`
	CreatedAt Time            `json:"timestamp"`
}

// AssetEventList is a page of events.
type AssetEventList struct {
	Events []AssetEvent `json:"asset_events"`
	Total  int          `json:"total_entries"`
}

// CausedRun is a run that an event started.
type CausedRun struct {
	ID            string     `json:"run_id"`
	DAGID         string     `json:"dag_id"`
	State         flow.State `json:"state"`
	LogicalDate   *Time      `json:"logical_date"`
	IntervalStart *Time      `json:"data_interval_start"`
	IntervalEnd   *Time      `json:"data_interval_end"`
	// StartedAt cannot be null, so a run that has yet to start gives the time at which it was queued.
	StartedAt Time  `json:"start_date"`
	EndedAt   *Time `json:"end_date"`
}

// NewAssetEvent says that an asset has been updated.
type NewAssetEvent struct {
	AssetID *int64          `json:"asset_id"`
	Extra   json.RawMessage `json:"extra,omitzero"`
}

// QueuedEvent is an event that has not started a run of a DAG yet.
type QueuedEvent struct {
	DAGID     string `json:"dag_id"`
	DAGTitle  string `json:"dag_display_name"`
	AssetID   int64  `json:"asset_id"`
	CreatedAt Time   `json:"created_at"`
}

// QueuedEventList has the queued events of a DAG or of an asset.
type QueuedEventList struct {
	Events []QueuedEvent `json:"queued_events"`
	Total  int           `json:"total_entries"`
}
