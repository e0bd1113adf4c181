package rest

// The routes of holds, skips and freezes.
var (
	ListHolds    = get[HoldList](MedusaRoot + "/holds")
	CreateHolds  = post[HoldRequest, HoldList](MedusaRoot + DAGPath + "/holds")
	ReleaseHolds = post[HoldSelection, HoldList](MedusaRoot + DAGPath + "/holds/release")
)

// HoldKind says how a person keeps a task from running.
type HoldKind string

// A hold and a skip are for one date, and a freeze is for every date.
const (
	KindHold   HoldKind = "hold"
	KindSkip   HoldKind = "skip"
	KindFreeze HoldKind = "freeze"
)

// Hold keeps a task, or every task of a DAG, from running.
type Hold struct {
	DAGID       string   `json:"dag_id"`
	TaskID      *string  `json:"task_id"`
	Kind        HoldKind `json:"kind"`
	LogicalDate *Time    `json:"logical_date"`
	Date        *string  `json:"date"`
	AskedBy     string   `json:"asked_by"`
	Note        string   `json:"note"`
	CreatedAt   Time     `json:"created_at"`
}

// HoldList has the holds that exist, or those that a request made or released.
type HoldList struct {
	Holds []Hold `json:"holds"`
	Total int    `json:"total_entries"`
}

// HoldSelection names a task and a local date. An empty field stands for all.
type HoldSelection struct {
	TaskID string `json:"task_id,omitzero"`
	Date   string `json:"date,omitzero"`
}

// HoldRequest asks for a hold, a skip or a freeze.
type HoldRequest struct {
	HoldSelection
	Kind HoldKind `json:"kind"`
	Note string   `json:"note,omitzero"`
}
