package flow

import (
	"encoding/json"
	"time"
)

// Asset is Airflow's Asset or Dataset. A Dataset's name is its URI.
type Asset struct {
	Name string `json:"name"`
	URI  string `json:"uri"`
}

// AssetCondition says which events a DAG waits for. Exactly one field is set. An Asset is matched by its
// URI, and only Asset.ref(name=...) by Name.
type AssetCondition struct {
	All   []AssetCondition `json:"all,omitempty"`
	Any   []AssetCondition `json:"any,omitempty"`
	URI   string           `json:"uri,omitempty"`
	Name  string           `json:"name,omitempty"`
	Alias string           `json:"alias,omitempty"`
}

// AssetUpdate is what a task says of an outlet: its event's extra, or an asset that it adds to aliases.
type AssetUpdate struct {
	Asset
	Extra   json.RawMessage `json:"extra,omitempty"`
	Aliases []string        `json:"aliases,omitempty"`
}

// AssetQuery holds the parameters of the call asset_events. With no field set it asks for the events that
// made the task's own run.
type AssetQuery struct {
	URI   string `json:"uri,omitempty"`
	Name  string `json:"name,omitempty"`
	Alias string `json:"alias,omitempty"`
}

// MaxAssetEvents limits the answer to an AssetQuery, which holds the latest events, the oldest first.
const MaxAssetEvents = 10_000

// AssetEvent is one update of an asset.
type AssetEvent struct {
	AssetUpdate
	ID        int64     `json:"id"`
	Timestamp time.Time `json:"timestamp"`
	// The source is empty for an event that a person made.
	SourceDAGID    string     `json:"source_dag_id"`
	SourceTaskID   string     `json:"source_task_id"`
	SourceRunID    string     `json:"source_run_id"`
	SourceMapIndex int        `json:"source_map_index"`
	LogicalDate    *time.Time `json:"source_logical_date"`
	IntervalStart  *time.Time `json:"source_data_interval_start"`
	IntervalEnd    *time.Time `json:"source_data_interval_end"`
}
