package flow

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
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

// AssetUse says what a DAG does when its AssetCondition holds.
type AssetUse string

// The uses of a condition.
const (
	// RunForAllEvents makes one run for all the events so far, beside the runs of the DAG's timetable.
	RunForAllEvents AssetUse = ""
	// RunForEachEvent makes a run for each event, as Airflow does since 3.4.
	RunForEachEvent AssetUse = "each_event"
	// GateSchedule makes no run of its own. A period gets its run only when the condition holds, and that run takes the events.
	GateSchedule AssetUse = "gate"
)

// Watcher is an AssetWatcher: a trigger, each of whose events updates an asset.
type Watcher struct {
	Name  string `json:"name"`
	Asset Asset  `json:"asset"`
	// Class is the trigger's. TriggerKey is a hash of that class and of the trigger's arguments, which only Python holds.
	Class      string `json:"class"`
	TriggerKey string `json:"trigger_key"`
	// Queue and Image say where the trigger runs. Image is empty for the environment's own.
	Queue string `json:"queue"`
	Image string `json:"image,omitempty"`
}

func (w Watcher) isMalformed() bool {
	const keyLength = 32
	return !ValidName(w.Name) || !ValidName(w.Queue) || len(w.TriggerKey) != keyLength
}

// AssetUpdate is what a task says of an outlet: its event's extra, or an asset that it adds to aliases.
type AssetUpdate struct {
	Asset
	Extra   json.RawMessage `json:"extra,omitempty"`
	Aliases []string        `json:"aliases,omitempty"`
}

// AssetQuery names an asset or an alias, in a task's call.
type AssetQuery struct {
	URI   string `json:"uri,omitempty"`
	Name  string `json:"name,omitempty"`
	Alias string `json:"alias,omitempty"`
}

// AssetEventQuery holds the parameters of the call asset_events, whose answer has the oldest event first. With an empty
// AssetQuery it asks for the events that made the task's own run.
type AssetEventQuery struct {
	AssetQuery
	// BeforeID keeps the events with a lower id, and Limit keeps the latest of those. Zero keeps all.
	BeforeID int64 `json:"before_id"`
	Limit    int   `json:"limit"`
}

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
	// CausedRuns are the runs that have taken the event so far.
	CausedRuns []CausedRun `json:"created_dagruns,omitempty"`
}

// CausedRun is a run that has taken an event, as a task sees it.
type CausedRun struct {
	DAGID         string     `json:"dag_id"`
	RunID         string     `json:"run_id"`
	State         State      `json:"state"`
	LogicalDate   *time.Time `json:"logical_date"`
	IntervalStart *time.Time `json:"data_interval_start"`
	IntervalEnd   *time.Time `json:"data_interval_end"`
	QueuedAt      time.Time  `json:"queued_at"`
	StartedAt     *time.Time `json:"start_date"`
	EndedAt       *time.Time `json:"end_date"`
}

// Emission is an event that an instance's success, a person or a watcher makes.
type Emission struct {
	AssetUpdate
	RunID, InstanceID int64
	// Watcher is the name of the one that has made the event.
	Watcher string
	// ReachesPaused delivers the event even to the DAGs that are paused or draining.
	ReachesPaused bool
}

// AssetKey stands for a URI, a name or an alias, and is short enough to index.
type AssetKey string

func assetKey(kind, text string) AssetKey {
	sum := sha256.Sum256([]byte(kind + " " + text))
	return AssetKey(hex.EncodeToString(sum[:16]))
}

// Key gives the key of whichever field is set.
func (q AssetQuery) Key() AssetKey {
	switch {
	case q.URI != "":
		return assetKey("uri", q.URI)
	case q.Name != "":
		return assetKey("name", q.Name)
	default:
		return assetKey("alias", q.Alias)
	}
}

// Keys gives every key by which a condition can match the update.
func (u *AssetUpdate) Keys() []AssetKey {
	keys := []AssetKey{assetKey("uri", u.URI), assetKey("name", u.Name)}
	for _, alias := range u.Aliases {
		keys = append(keys, assetKey("alias", alias))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c *AssetCondition) key() AssetKey {
	return AssetQuery{URI: c.URI, Name: c.Name, Alias: c.Alias}.Key()
}

// Keys gives those of every asset in the condition, which may be nil.
func (c *AssetCondition) Keys() []AssetKey {
	if c == nil {
		return nil
	}
	parts := slices.Concat(c.All, c.Any)
	if len(parts) == 0 {
		return []AssetKey{c.key()}
	}
	var keys []AssetKey
	for i := range parts {
		keys = append(keys, parts[i].Keys()...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Missing spells what of the condition has yet to be updated. It is empty when the condition holds.
func (c *AssetCondition) Missing(updated map[AssetKey]bool) string {
	parts, joint := c.All, " and "
	if len(c.Any) > 0 {
		parts, joint = c.Any, " or "
	} else if len(c.All) == 0 && !updated[c.key()] {
		return c.URI + c.Name + c.Alias
	}
	var missing []string
	for i := range parts {
		text := parts[i].Missing(updated)
		switch {
		case text == "" && len(c.Any) > 0:
			return ""
		case text != "" && len(parts[i].All)+len(parts[i].Any) > 1:
			missing = append(missing, "("+text+")")
		case text != "":
			missing = append(missing, text)
		}
	}
	return strings.Join(missing, joint)
}

// Updates joins a task's outlets with what its attempt said of them.
func (t *Task) Updates(reported []AssetUpdate) []AssetUpdate {
	updates := slices.Clone(reported)
	for _, outlet := range t.Outlets {
		if !slices.ContainsFunc(reported, func(update AssetUpdate) bool { return update.Asset == outlet }) {
			updates = append(updates, AssetUpdate{Asset: outlet})
		}
	}
	return updates
}
