package rest

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Search has the filters that both searches share. A search is a list that takes its filters in the body, where there
// is room for more ids. A field means the same as the list's parameter of its name, or of the name in its query tag.
type Search struct {
	OrderBy string   `json:"order_by,omitzero"`
	Offset  int      `json:"page_offset,omitzero" query:"offset"`
	Limit   *int     `json:"page_limit,omitzero" query:"limit"`
	DAGIDs  []string `json:"dag_ids,omitzero"`

	RunAfterGTE    string `json:"run_after_gte,omitzero"`
	RunAfterGT     string `json:"run_after_gt,omitzero"`
	RunAfterLTE    string `json:"run_after_lte,omitzero"`
	RunAfterLT     string `json:"run_after_lt,omitzero"`
	LogicalDateGTE string `json:"logical_date_gte,omitzero"`
	LogicalDateGT  string `json:"logical_date_gt,omitzero"`
	LogicalDateLTE string `json:"logical_date_lte,omitzero"`
	LogicalDateLT  string `json:"logical_date_lt,omitzero"`
	StartDateGTE   string `json:"start_date_gte,omitzero"`
	StartDateGT    string `json:"start_date_gt,omitzero"`
	StartDateLTE   string `json:"start_date_lte,omitzero"`
	StartDateLT    string `json:"start_date_lt,omitzero"`
	EndDateGTE     string `json:"end_date_gte,omitzero"`
	EndDateGT      string `json:"end_date_gt,omitzero"`
	EndDateLTE     string `json:"end_date_lte,omitzero"`
	EndDateLT      string `json:"end_date_lt,omitzero"`
}

// RunSearch selects runs.
type RunSearch struct {
	Search
	States []flow.State `json:"states,omitzero" query:"state"`
}

// InstanceSearch selects task instances.
type InstanceSearch struct {
	Search
	RunIDs    []string     `json:"dag_run_ids,omitzero"`
	TaskIDs   []string     `json:"task_ids,omitzero"`
	States    []flow.State `json:"state,omitzero"`
	Pools     []string     `json:"pool,omitzero"`
	Queues    []string     `json:"queue,omitzero"`
	Executors []string     `json:"executor,omitzero"`

	DurationGTE *float64 `json:"duration_gte,omitzero"`
	DurationGT  *float64 `json:"duration_gt,omitzero"`
	DurationLTE *float64 `json:"duration_lte,omitzero"`
	DurationLT  *float64 `json:"duration_lt,omitzero"`
}
