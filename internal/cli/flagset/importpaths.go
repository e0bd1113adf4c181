package flagset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// ImportPaths is the flag --import-path, which names further folders from which DAG files import.
type ImportPaths []string

func (p *ImportPaths) String() string { return strings.Join(*p, ":") }

// Type implements pflag.Value.
func (p *ImportPaths) Type() string { return "path" }

// Repeatable implements cmdline.Repeatable.
func (p *ImportPaths) Repeatable() {}

// Set implements pflag.Value.
func (p *ImportPaths) Set(value string) error {
	*p = append(*p, filepath.SplitList(value)...)
	return nil
}

// Add adds the flag.
func (p *ImportPaths) Add(flags *pflag.FlagSet) {
	flags.Var(p, "import-path",
		"another folder that DAG files import from, as a path from the DAG folder such as ../lib; repeat it, or put : between several")
}

// From gives the paths relative to the DAG folder.
func (p *ImportPaths) From(dagFolder string) (paths []string) {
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
	dagFolder, _ = filepath.Abs(dagFolder) // If this fails, so does the scan.
	if filepath.IsAbs(path) {
		relative := between(dagFolder, path)
		if filepath.IsLocal(relative) {
			return relative
		}
		return between(resolved(dagFolder), resolved(path))
	}
	path = filepath.Clean(path)
	if filepath.IsLocal(path) || isLink(dagFolder) || !exists(dagFolder) {
		return path // Where the folder really lies may change, or is not known yet.
	}
	return between(resolved(dagFolder), filepath.Join(resolved(dagFolder), path))
}

// between gives the way from one absolute path to another.
func between(from, to string) string {
	path, _ := filepath.Rel(from, to) // It cannot fail for two absolute paths.
	return path
}

// ownPythonPath gives the entries of PYTHONPATH that are part of the DAGs' repository. The others are libraries.
func ownPythonPath(dagFolder string) []string {
	top := repositoryTop(dagFolder)
	var paths []string
	for _, entry := range filepath.SplitList(os.Getenv("PYTHONPATH")) {
		entry, err := filepath.Abs(entry)
		if err != nil || strings.Contains(entry, "/site-packages") {
			continue
		}
		path := relativeTo(dagFolder, entry)
		inRepository := top != "/" && filepath.IsLocal(between(top, resolved(entry)))
		if filepath.IsLocal(path) || inRepository {
			paths = append(paths, path)
		}
	}
	return paths
}

// repositoryTop gives the top of the checkout that holds a DAG folder. Outside any checkout, it gives the folder's parent.
func repositoryTop(dagFolder string) string {
	for top := resolved(dagFolder); top != "/"; top = filepath.Dir(top) {
		if exists(filepath.Join(top, ".git")) {
			return top
		}
	}
	return filepath.Dir(resolved(dagFolder))
}

func resolved(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return target
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
