package python

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/filetree"
	library "github.com/medusa-scheduler/medusa/python"
)

// libraryFiles lists the embedded packages' files.
var libraryFiles = sync.OnceValue(func() []filetree.File {
	var files []filetree.File
	// Embedded files can always be read.
	_ = fs.WalkDir(library.Sources, ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			content, _ := library.Sources.ReadFile(path)
			files = append(files, filetree.File{Path: path, Hash: filetree.Hash(content), Mode: 0o644})
		}
		return nil
	})
	return files
})

// libraryName differs for each content of the embedded packages.
func libraryName() string { return "python-" + filetree.Hash(fmt.Append(nil, libraryFiles()))[:16] }

// libraryCopy is the embedded packages on disk.
type libraryCopy struct {
	folder string
	tree   *filetree.Tree
}

func newLibraryCopy(cacheDir string) *libraryCopy {
	folder := filepath.Join(cacheDir, libraryName())
	return &libraryCopy{folder: folder, tree: filetree.New(folder, libraryFiles())}
}

// unpack writes whatever the folder lacks. A server needs the files for as long as it lives, because its children import from them.
func (l *libraryCopy) unpack() error {
	err := l.tree.Mend(func(file filetree.File) ([]byte, error) { return library.Sources.ReadFile(file.Path) })
	if err != nil {
		return fmt.Errorf("unpack Medusa's Python package: %w", err)
	}
	return nil
}

// defaultCacheDir falls back on the temporary folder, as a container's user often has no home.
func defaultCacheDir() (dir string, temporary bool, err error) {
	if base, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(base, "medusa")
		if os.MkdirAll(dir, 0o700) == nil {
			return dir, false, nil
		}
	}
	dir, err = os.MkdirTemp("", "medusa-")
	return dir, true, err
}

// defaultExecutable finds the Python that was installed or built beside this binary.
func defaultExecutable() string {
	const onPath = "python3"
	binary, err := os.Executable()
	if err != nil {
		return onPath
	}
	binary, err = filepath.EvalSymlinks(binary)
	if err != nil {
		return onPath
	}
	for _, prefix := range []string{"lib/medusa/python", ".cache/python"} {
		if path := filepath.Join(filepath.Dir(binary), "..", prefix, "bin/python3"); exists(path) {
			return path
		}
	}
	return onPath
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// HasLostFilesSince reports whether somebody has removed files of Medusa's own Python package after a time.
func (in *Interpreter) HasLostFilesSince(since time.Time) bool {
	return in.socket == "" && in.library.tree.HasLostFilesSince(since)
}
