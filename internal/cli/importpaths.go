package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// importPaths is a flag for further folders from which DAG files import.
type importPaths []string

func (p *importPaths) String() string { return strings.Join(*p, ":") }
func (p *importPaths) Type() string   { return "path" }

func (p *importPaths) Set(value string) error {
	*p = append(*p, filepath.SplitList(value)...)
	return nil
}

func (p *importPaths) add(flags *pflag.FlagSet) {
	flags.Var(p, "import-path", "another folder that DAG files import from, as a path from the DAG folder such as ../lib; repeat it, or put : between several")
}

// from spells the paths from the DAG folder.
func (p *importPaths) from(dagFolder string) (paths []string) {
	for _, path := range *p {
		path = relativeTo(dagFolder, path)
		if path != "." && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// relativeTo gives the shortest path from a DAG folder, with its links resolved, to a folder in it or near it.
func relativeTo(dagFolder, path string) string {
	dagFolder, _ = filepath.Abs(dagFolder) // If it fails, so does the scan.
	if !filepath.IsAbs(path) {
		path = filepath.Clean(path)
		if filepath.IsLocal(path) || isLink(dagFolder) || !exists(dagFolder) {
			return path // Where the folder really lies may change, or is not known yet.
		}
		path = filepath.Join(resolved(dagFolder), path)
	} else if inside, _ := filepath.Rel(dagFolder, path); filepath.IsLocal(inside) {
		return inside
	} else {
		path = resolved(path)
	}
	path, _ = filepath.Rel(resolved(dagFolder), path) // Both are absolute.
	return path
}

// ownPythonPath gives the entries of PYTHONPATH that are part of the DAGs' repository. The others are libraries.
func ownPythonPath(dagFolder string) []string {
	top := resolved(dagFolder)
	for top != "/" && !exists(filepath.Join(top, ".git")) {
		top = filepath.Dir(top)
	}
	if top == "/" {
		top = filepath.Dir(resolved(dagFolder))
	}
	var paths []string
	for _, entry := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
		entry, err := filepath.Abs(entry)
		if err != nil || strings.Contains(entry, "/site-packages") {
			continue
		}
		path := relativeTo(dagFolder, entry)
		if inTop, _ := filepath.Rel(top, resolved(entry)); filepath.IsLocal(path) || top != "/" && filepath.IsLocal(inTop) {
			paths = append(paths, path)
		}
	}
	return paths
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
