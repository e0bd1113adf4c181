package filetree

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestMendRestoresWhatIsMissingOrSpoiltAndNothingElse(t *testing.T) {
	harms := map[string]func(path string) error{
		"removed":          os.Remove,
		"folder removed":   func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"emptied":          func(path string) error { return os.Truncate(path, 0) },
		"made unrunnable":  func(path string) error { return os.Chmod(path, 0o644) },
		"changed in place": func(path string) error { return os.WriteFile(path, []byte("sub/x"), 0o755) },
	}
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				var files []File
				for _, path := range []string{"a", "sub/b", "z"} {
					files = append(files, File{Path: path, Hash: Hash([]byte(path)), Mode: 0o755})
				}
				var written []string
				read := func(file File) ([]byte, error) {
					written = append(written, file.Path)
					return []byte(file.Path), nil
				}
				path := filepath.Join(dir, "sub/b")
				if err := New(dir, files).Mend(read); err != nil {
					t.Fatal(err)
				}
				if err := os.Chtimes(path, time.Time{}, time.Unix(1, 0)); err != nil {
					t.Fatal(err)
				}
				written = nil
				tree := New(dir, files)
				if err := tree.Mend(read); err != nil || len(written) > 0 {
					t.Fatalf("a whole folder had %q written: %v", written, err)
				}
				if err := harm(path); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				if err := tree.Mend(read); err != nil {
					t.Fatal(err)
				}
				if content, _ := os.ReadFile(path); string(content) != "sub/b" || len(written) != 1 {
					t.Errorf("the file holds %q after %q were written", content, written)
				}
			})
		})
	}
}
