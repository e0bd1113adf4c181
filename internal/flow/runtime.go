package flow

import "encoding/json"

// The names of the runtimes.
const (
	RuntimeAirflow = "airflow"
	RuntimeBuiltin = "builtin"
)

// Runtime says which Python library loaded a DAG file or ran an attempt.
type Runtime struct {
	// Name is RuntimeAirflow or RuntimeBuiltin.
	Name string `json:"name"`
	// Version is the installed Airflow's, or the release that the built-in runtime imitates.
	Version string `json:"version"`
	// Note says why an installed Airflow was not used.
	Note string `json:"note,omitempty"`
}

// String names the runtime for people, without its Note. The zero value is the built-in runtime.
func (r Runtime) String() string {
	switch {
	case r.Name == RuntimeAirflow:
		return "Airflow " + r.Version
	case r.Version == "":
		return "built-in runtime"
	default:
		return "built-in runtime, as Airflow " + r.Version
	}
}

// Description is what Python tells about an attempt, for people to see. A part that is nil or zero was not given.
type Description struct {
	Runtime Runtime `json:"runtime,omitzero"`
	// Fields are the operator's rendered template fields.
	Fields map[string]json.RawMessage `json:"fields,omitzero"`
	// Links are the URLs of the operator's extra links, by name.
	Links map[string]string `json:"links,omitzero"`
}
