package rest

import (
	"encoding/json"
)

// The routes of XComs.
var (
	ListXComs  = get[XComList](AirflowRoot + InstancePath + "/xcomEntries")
	GetXCom    = get[XCom](AirflowRoot + InstancePath + "/xcomEntries/{key...}")
	CreateXCom = create[NewXCom, XCom](AirflowRoot + InstancePath + "/xcomEntries")
	PatchXCom  = patch[XComPatch, XCom](AirflowRoot + InstancePath + "/xcomEntries/{key...}")
)

// XComEntry is an XCom without its value.
type XComEntry struct {
	Key         string `json:"key"`
	PushedAt    Time   `json:"timestamp"`
	DAGID       string `json:"dag_id"`
	DAGTitle    string `json:"dag_display_name"`
	RunID       string `json:"run_id"`
	LogicalDate *Time  `json:"logical_date"`
	RunAfter    Time   `json:"run_after"`
	TaskID      string `json:"task_id"`
	TaskTitle   string `json:"task_display_name"`
	MapIndex    int    `json:"map_index"`
}

// XComList is a page of XComs.
type XComList struct {
	Entries []XComEntry `json:"xcom_entries"`
	Total   int         `json:"total_entries"`
}

// XCom is an XCom with its value.
type XCom struct {
	XComEntry
	Value json.RawMessage `json:"value"`
}

// XComPatch sets an XCom's value.
type XComPatch struct {
	Value json.RawMessage `json:"value"`
	// MapIndex is -1 by default.
	MapIndex *int `json:"map_index,omitzero"`
}

// NewXCom adds an XCom.
type NewXCom struct {
	Key string `json:"key"`
	XComPatch
}
