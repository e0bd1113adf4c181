package dagfolder

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestImportPathsOutsideTheFolderTravelWithIt(t *testing.T) {
	top := t.TempDir()
	for _, name := range []string{
		"dags/a.py", "plugins/p.py", "plugins/page.html", "config/policy.py", "config/airflow.cfg", "include/q.sql",
		"lib/deep/l.py", "lib/l.yaml", "setup.py", ".env", "airflow.db", "logs/a/1.log",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(top, name), []byte("airflow dag"), 0o644))
	}
	scan := func(dir string, reach Reach) (snapshot *Snapshot, paths []string) {
		scanner := NewScanner(dir, 0)
		scanner.Reach = reach
		snapshot, err := scanner.Scan()
		must(t, err)
		for _, entry := range snapshot.Manifest {
			paths = append(paths, entry.Path)
		}
		return snapshot, paths
	}
	usual := []string{"../config/policy.py", "../include/q.sql", "../plugins/p.py", "../plugins/page.html", placeName, "a.py"}
	if snapshot, paths := scan(top+"/dags", Reach{}); !slices.Equal(paths, usual) || !slices.Equal(snapshot.DAGFiles, []string{"a.py"}) {
		t.Errorf("got %q, of which %q are DAG files", paths, snapshot.DAGFiles)
	}

	reach := Reach{ImportPaths: []string{"..", "../absent"}}
	snapshot, paths := scan(top+"/dags", reach)
	if want := slices.Sorted(slices.Values(append(usual, "../lib/deep/l.py", "../lib/l.yaml", "../setup.py"))); !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
	if len(snapshot.Warnings) != 1 || snapshot.Warnings[0].File != "../absent" {
		t.Errorf("got the warnings %v", snapshot.Warnings)
	}

	manifest, err := DecodeManifest(snapshot.Manifest.Encode())
	must(t, err)
	copied := filepath.Join(t.TempDir(), "copy")
	must(t, Extract(manifest, copied, func(hash string) ([]byte, error) {
		return snapshot.Read(manifest[slices.IndexFunc(manifest, func(entry Entry) bool { return entry.Hash == hash })])
	}))
	place, err := Place(copied)
	must(t, err)
	reach.Subfolder, reach.ImportPaths = &place, []string{"..", "../.."}
	if again, _ := scan(filepath.Join(copied, place), reach); place != "dags" || !slices.Equal(again.Manifest, manifest) {
		t.Errorf("the copy at %q holds %v", place, again.Manifest)
	}
}
