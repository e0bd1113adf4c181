package python

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	library "github.com/medusa-scheduler/medusa/python"
)

// unpack writes the embedded packages under cacheDir, once for each content, and returns their folder.
func unpack(cacheDir string) (string, error) {
	name, err := libraryName()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cacheDir, name)
	if exists(folder) {
		return folder, nil
	}
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cacheDir, ".unpacking-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(staging) }()
	if err := os.CopyFS(staging, library.Sources); err != nil {
		return "", err
	}
	// Another process may have won the race, with the same files.
	if err := os.Rename(staging, folder); err != nil && !exists(folder) {
		return "", err
	}
	return folder, nil
}

// libraryName differs for each content of the embedded packages.
func libraryName() (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(library.Sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := library.Sources.ReadFile(path)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(hash, "%s %d\n%s", path, len(content), content)
		return err
	})
	return fmt.Sprintf("python-%x", hash.Sum(nil)[:8]), err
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
