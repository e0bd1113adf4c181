package flow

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
}

// NeedsBuiltin says whether only the built-in runtime can repeat the import outside a running task.
func (l Loading) NeedsBuiltin() bool { return l.Placeholders || len(l.Deferred) > 0 }
