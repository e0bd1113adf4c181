package rest

import (
	"encoding/json"
)

// BulkRequest changes several items of a collection.
type BulkRequest struct {
	Actions []BulkAction `json:"actions"`
}

// BulkAction is one kind of change to several items.
type BulkAction struct {
	// Action is create, update or delete.
	Action string `json:"action"`
	// Entities have the fields that creating an item takes. An item to delete may be given by its name alone.
	Entities []json.RawMessage `json:"entities"`
	// OnExistence is fail, skip or overwrite.
	OnExistence string `json:"action_on_existence,omitzero"`
	// OnNonExistence is fail or skip.
	OnNonExistence string `json:"action_on_non_existence,omitzero"`
}

// BulkResult has an outcome for each kind of action that the request had.
type BulkResult struct {
	Create *BulkOutcome `json:"create,omitzero"`
	Delete *BulkOutcome `json:"delete,omitzero"`
	Update *BulkOutcome `json:"update,omitzero"`
}

// BulkOutcome names the items that were changed, and says what failed.
type BulkOutcome struct {
	Success []string    `json:"success"`
	Errors  []BulkError `json:"errors"`
}

// BulkError is the refusal that an item would have got in a request of its own.
type BulkError struct {
	Message string `json:"error"`
	Status  int    `json:"status_code"`
}
