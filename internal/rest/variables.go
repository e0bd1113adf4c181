package rest

import (
	"encoding/json"
)

// The routes of Variables. Only ExportVariables gives secrets unmasked. BulkVariables takes entities of the type
// VariableFields.
var (
	ListVariables   = get[VariableList](AirflowRoot + "/variables")
	CreateVariable  = create[VariableFields, Variable](AirflowRoot + "/variables")
	BulkVariables   = patch[BulkRequest, BulkResult](AirflowRoot + "/variables")
	GetVariable     = get[Variable](AirflowRoot + "/variables/{name...}")
	PatchVariable   = patch[VariableFields, Variable](AirflowRoot + "/variables/{name...}")
	DeleteVariable  = remove(AirflowRoot + "/variables/{name...}")
	ExportVariables = get[VariableList](MedusaRoot + "/export/variables")
)

// Variable is a named text that DAG files and tasks read.
type Variable struct {
	Key         string  `json:"key"`
	Value       string  `json:"value"`
	Description *string `json:"description"`
	Encrypted   bool    `json:"is_encrypted"`
}

// VariableList is a page of Variables.
type VariableList struct {
	Variables []Variable `json:"variables"`
	Total     int        `json:"total_entries"`
}

// VariableFields adds a Variable, or changes the fields that it has.
type VariableFields struct {
	Key string `json:"key,omitzero"`
	// Value is a JSON string, or any other JSON, which is stored as its text.
	Value       json.RawMessage `json:"value,omitzero"`
	Description *string         `json:"description,omitzero"`
}
