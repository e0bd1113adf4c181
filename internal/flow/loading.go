package flow

import "strconv"

// Loading is how a DAG's file was imported, which each later import of it repeats. Its paths are relative to
// the DAG folder, and may lead out of it.
type Loading struct {
	// PythonPath comes before the libraries, and ImportPaths after the DAG folder.
	PythonPath  []string `json:"python_path,omitempty"`
	ImportPaths []string `json:"import_paths,omitempty"`
	// Packages lie beside the DAG folder, and are imported by their own names.
	Packages []string `json:"packages,omitempty"`
	// Placeholders is set if what the file lacked could be stood in for, as with --defer-imports.
	Placeholders bool `json:"placeholders,omitempty"`
	// Deferred are the missing modules that were placeholders. They are so again, except in a running task.
	Deferred []string `json:"deferred,omitempty"`
	// Extensions name the site's backends, policies and listeners that real Airflow used. The built-in runtime runs no such task.
	Extensions []string `json:"extensions,omitempty"`
}

// NeedsBuiltin says whether only the built-in runtime can repeat the import outside a running task.
func (l Loading) NeedsBuiltin() bool { return l.Placeholders || len(l.Deferred) > 0 }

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
