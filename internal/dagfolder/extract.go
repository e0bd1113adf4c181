package dagfolder

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// zipTime is fixed so that the same files give the same archive. The format has no dates before 1980.
var zipTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Extract writes the manifest's files to dir, which appears whole or not at all. If dir already holds
// them, as when two callers race, that is success; if it holds anything else, the error wraps fs.ErrExist.
func Extract(manifest Manifest, dir string, read func(hash string) ([]byte, error)) error {
	dir = filepath.Clean(dir)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(dir), ".extracting-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := writeTree(manifest, staging, read); err != nil {
		return err
	}
	// Unlike os.Rename, this replaces an empty folder.
	err = syscall.Rename(staging, dir)
	if err == nil || errors.Is(err, fs.ErrExist) && holds(dir, manifest) {
		return nil
	}
	return fmt.Errorf("writing DAG files to %s: %w", dir, err)
}

func writeTree(manifest Manifest, dir string, read func(hash string) ([]byte, error)) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, entry := range manifest {
		content, err := fetch(entry, read)
		if err != nil {
			return err
		}
		if err := root.MkdirAll(path.Dir(entry.Path), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(entry.Path, content, entry.mode()); err != nil {
			return err
		}
	}
	return os.Chmod(dir, 0o755)
}

func holds(dir string, manifest Manifest) bool {
	existing := Snapshot{Root: dir}
	for _, entry := range manifest {
		if _, err := existing.Read(entry); err != nil {
			return false
		}
	}
	return true
}

// Zip writes the manifest's files as an archive that Python can unpack or import from.
func Zip(w io.Writer, manifest Manifest, read func(hash string) ([]byte, error)) error {
	archive := zip.NewWriter(w)
	for _, entry := range manifest {
		content, err := fetch(entry, read)
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: entry.Path, Method: zip.Deflate, Modified: zipTime}
		header.SetMode(entry.mode())
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func fetch(entry Entry, read func(hash string) ([]byte, error)) ([]byte, error) {
	if !isFilePath(entry.Path) {
		return nil, fmt.Errorf("%q is not a path in the DAG folder", entry.Path)
	}
	content, err := read(entry.Hash)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", entry.Path, err)
	}
	if hashOf(content) != entry.Hash {
		return nil, fmt.Errorf("the stored content of %s does not have its hash", entry.Path)
	}
	return content, nil
}

func (e Entry) mode() fs.FileMode {
	if e.Executable {
		return 0o755
	}
	return 0o644
}
