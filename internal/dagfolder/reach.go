package dagfolder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Neighbours are the folders beside a DAG folder that Airflow's usual layouts import from.
var Neighbours = []string{"../config", "../include", "../plugins"}

var (
	errNoImportPath   = errors.New("--import-path names it, and there is no such folder; the path starts at the DAG folder")
	errOutOfReach     = errors.New("--import-path names it, and it is outside the repository")
	pythonPackageName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
)

// Reach names the folders from which DAG files import, beyond the usual ones. Its paths are clean, and relative
// to the DAG folder. Folders outside the DAG folder are listed with it, as paths that begin with "..".
type Reach struct {
	ImportPaths, PythonPath []string
	// Subfolder, if set, is where the DAG folder lies in a tree that nothing may leave.
	Subfolder *string
}

// climb counts the ".." with which a clean path begins.
func climb(name string) (levels int) {
	for part := range strings.SplitSeq(name, "/") {
		if part == ".." {
			levels++
		}
	}
	return levels
}

func isOutside(name string) bool { return isWithin(name, "..") }

// fitsUnder says whether a path stays within the tree in which the DAG folder is at subfolder.
func fitsUnder(subfolder, name string) bool { return fs.ValidPath(path.Join(subfolder, name)) }

// addReach lists the import paths that exist.
func (t *tree) addReach(reach Reach) error {
	if m, err := readMarker(t.root); err == nil {
		reach.Subfolder = &m.Subfolder
	}
	allowed := func(name string) bool { return reach.Subfolder == nil || fitsUnder(*reach.Subfolder, name) }
	present := func(name string) bool {
		if !allowed(name) {
			return false
		}
		t.sought = append(t.sought, name)
		st, err := statusOf(filepath.Join(t.root, name))
		return err == nil && st.isFolder() && !slices.Contains(t.excluded, st.id)
	}
	for _, name := range reach.PythonPath {
		if present(name) {
			t.loading.PythonPath = append(t.loading.PythonPath, name)
		}
	}
	for _, name := range reach.ImportPaths {
		switch {
		case present(name):
			t.loading.ImportPaths = append(t.loading.ImportPaths, name)
		case allowed(name):
			t.skipped = append(t.skipped, treeProblem{name, errNoImportPath})
		default:
			t.skipped = append(t.skipped, treeProblem{name, errOutOfReach})
		}
	}
	named := slices.Concat(t.loading.PythonPath, t.loading.ImportPaths)
	t.addConventions(present)
	for _, name := range slices.Concat(named, t.loading.ImportPaths, t.loading.Packages) {
		if err := t.addOutside(name); err != nil {
			return err
		}
	}
	// Airflow's own settings, with their passwords, are often kept in config.
	t.files = slices.DeleteFunc(t.files, func(file treeFile) bool {
		return isWithin(file.path, "../config") && path.Ext(file.path) != ".py" && !slices.Contains(named, "../config")
	})
	return nil
}

// addConventions adds the import paths that Airflow's usual layouts have.
func (t *tree) addConventions(present func(string) bool) {
	add := func(name string) {
		if !slices.Contains(t.loading.ImportPaths, name) {
			t.loading.ImportPaths = append(t.loading.ImportPaths, name)
		}
	}
	_, err := os.Lstat(filepath.Join(t.root, ".git"))
	isRepositoryTop := err == nil
	for _, name := range Neighbours {
		// The folders beside a repository's top are other people's.
		if isRepositoryTop || !present(name) {
			continue
		}
		folder := filepath.Join(t.root, name)
		switch {
		case folder == t.root: // The DAG folder itself has a neighbour's name.
		case name == "../include":
			t.loading.Packages = append(t.loading.Packages, name)
		case isImportable(folder):
			t.loading.Packages = append(t.loading.Packages, name)
			add(name)
		}
	}
	if present("plugins") {
		add("plugins")
	}
}

// addOutside lists a folder that is not within the DAG folder, unless it has been listed. Of a folder that holds
// the DAG folder it takes only what can be imported, since logs, databases and keys are often kept there.
func (t *tree) addOutside(folder string) error {
	if !isOutside(folder) || slices.Contains(t.folders, folder) {
		return nil
	}
	absolute := filepath.Join(t.root, folder)
	if path.Base(folder) != ".." {
		return t.addFolder(folder, ancestorsOf(absolute))
	}
	t.folders = append(t.folders, folder)
	entries, err := os.ReadDir(absolute)
	if err != nil {
		t.unreadable = append(t.unreadable, treeProblem{folder, err})
	}
	for _, entry := range entries {
		child := filepath.Join(absolute, entry.Name())
		name, _ := filepath.Rel(t.root, child) // Both are absolute.
		isNew := isOutside(name) && !slices.Contains(t.folders, name)
		switch {
		case path.Base(name) == "..":
			err = t.addOutside(name)
		case isNew && (path.Ext(name) == ".py" || isImportable(child)):
			err = t.add(name, entry.Type()&fs.ModeSymlink != 0, ancestorsOf(absolute))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isImportable says whether a folder holds a Python file that an import can reach by way of the folder's name.
func isImportable(folder string) bool {
	if !pythonPackageName.MatchString(filepath.Base(folder)) {
		return false
	}
	entries, _ := os.ReadDir(folder)
	if slices.ContainsFunc(entries, marksEnvironment) {
		return false
	}
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return path.Ext(entry.Name()) == ".py" || entry.IsDir() && isImportable(filepath.Join(folder, entry.Name()))
	})
}
