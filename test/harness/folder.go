package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Prelude is the start of a DAG file, with what most tests import.
const Prelude = `import os, time
from datetime import datetime, timedelta, timezone
from airflow import DAG
from airflow.decorators import task
from airflow.models import Variable
from airflow.operators.bash import BashOperator
def bash(task_id, command, **arguments): return BashOperator(task_id=task_id, bash_command=command, **arguments)
def manual(dag_id, **arguments): return DAG(dag_id, schedule=None, **arguments)
`

// Folder is a temporary folder of files.
type Folder struct {
	t    testing.TB
	Path string
}

// NewFolder makes a folder whose name, as users' do, has a space and an accent.
func NewFolder(t testing.TB) Folder {
	t.Helper()
	f := Folder{t, filepath.Join(t.TempDir(), "my filés")}
	f.check(os.Mkdir(f.Path, 0o755))
	return f
}

// FolderAt gives a folder that something else has made.
func FolderAt(t testing.TB, path string) Folder { return Folder{t, path} }

// Has reports whether a file exists.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(filepath.Join(f.Path, name))
	return err == nil
}

func (f Folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// Write saves a file in one step.
func (f Folder) Write(name, content string) {
	f.t.Helper()
	path := filepath.Join(f.Path, name)
	draft := f.Path + ".draft"
	f.check(os.MkdirAll(filepath.Dir(path), 0o755))
	f.check(os.WriteFile(draft, []byte(content), 0o644))
	f.check(os.Rename(draft, path))
}

// WriteDAG saves a file that starts with the Prelude.
func (f Folder) WriteDAG(name, content string) {
	f.t.Helper()
	f.Write(name, Prelude+strings.TrimPrefix(content, "\n"))
}

// Remove deletes a file or a folder.
func (f Folder) Remove(name string) {
	f.t.Helper()
	f.check(os.RemoveAll(filepath.Join(f.Path, name)))
}

// Read gives a file's content, or nothing if it is missing.
func (f Folder) Read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.Path, name))
	return string(content)
}
