package codecache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

func TestATreeWithItsFilesAtTheTopIsNeverReadAndIsPruned(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dags, cache := filepath.Join(t.TempDir(), "dags"), New(nil, t.TempDir())
	must(os.Mkdir(dags, 0o755))
	var flat string
	for edition := range spareFolders + 2 {
		content := fmt.Sprint("# edition ", edition)
		must(os.WriteFile(filepath.Join(dags, "a.py"), []byte(content), 0o644))
		snapshot, err := dagfolder.NewScanner(dags, 0).Scan()
		must(err)
		if edition == 0 {
			flat = filepath.Join(cache.dir, fmt.Sprintf("%.12x", sha256.Sum256(snapshot.Manifest.Encode())))
			must(os.CopyFS(flat, os.DirFS(dags)))
			must(os.Chtimes(flat, time.Time{}, time.Now().Add(-time.Hour)))
		}
		folder, err := cache.Copy(t.Context(), snapshot)
		must(err)
		got, err := os.ReadFile(filepath.Join(folder.Path, "a.py"))
		if err != nil || string(got) != content || filepath.Base(folder.Path) != "dags" {
			t.Errorf("%s has %q, %v", folder.Path, got, err)
		}
		folder.Release()
	}
	if _, err := os.Stat(flat); err == nil {
		t.Error("the flat tree is still there")
	}
}
