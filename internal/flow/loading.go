package flow

// Loading is how a DAG's file was imported, which each later import of it repeats.
type Loading struct{}
