package flow

import "strconv"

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

// LoadedBy gives the runtime that loaded the DAG, also for a definition that does not name it.
func (d *DAG) LoadedBy() Runtime {
	if d.Runtime.Name == "" {
		return Runtime{Name: RuntimeBuiltin, Version: strconv.Itoa(d.AirflowVersion)}
	}
	return d.Runtime
}
