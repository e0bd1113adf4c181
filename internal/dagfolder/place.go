package dagfolder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/filetree"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// UsualName is the name of a DAG folder that has none of its own, such as the top of a repository.
const UsualName = "dags"

// placeName is an entry that holds the DAG folder's place: its path within the tree that is written out. The place
// ends in the folder's own name, because DAG files make ids and paths of __file__. The entry goes at the tree's top.
// A manifest has none if the folder has the UsualName and no import paths outside it.
const placeName = ".medusa-place"

// releaseName matches the names that deploy tools give each copy of a folder: a commit, a date or a version.
var releaseName = regexp.MustCompile(`[0-9a-f]{7}|(^|[-_.])v?[0-9]`)

// ownName gives the name of the DAG folder that was given as dir and resolves to root.
// That is the name of root, unless dir is a link to one release of the folder.
func ownName(dir, root string) string {
	name := filepath.Base(root)
	if absolute, err := filepath.Abs(dir); err == nil && releaseName.MatchString(name) {
		name = filepath.Base(absolute)
	}
	if name == "/" {
		return UsualName
	}
	return name
}

// placeOf gives the folder's name, after as much of its path as it takes to hold the import paths beside it.
// It is empty if the manifest needs no entry for it.
func placeOf(root, name string, loading flow.Loading) string {
	levels := 0
	for _, name := range slices.Concat(loading.PythonPath, loading.ImportPaths, loading.Packages) {
		levels = max(levels, climb(name))
	}
	if levels == 0 && name == UsualName {
		return ""
	}
	above := strings.Split(filepath.Dir(root), "/")
	kept := min(max(0, levels-1), len(above))
	return path.Join(path.Join(above[len(above)-kept:]...), name)
}

// Place gives the path of the DAG folder within a tree that Extract has written.
func Place(dir string) (string, error) {
	place, err := os.ReadFile(filepath.Join(dir, placeName))
	if errors.Is(err, fs.ErrNotExist) {
		return UsualName, nil
	}
	return string(place), err
}

// Place gives the path that the DAG folder will have within the tree that Extract writes.
func (m Manifest) Place(read func(hash string) ([]byte, error)) (string, error) {
	entry, found := m.Lookup(placeName)
	if !found {
		return UsualName, nil
	}
	place, err := fetch(entry, read)
	if err == nil && !isFilePath(string(place)) {
		err = fmt.Errorf("%q cannot be the place of a DAG folder", place)
	}
	return string(place), err
}

// Files leaves out the entry that holds the place, which is no file of the user's.
func (m Manifest) Files() Manifest {
	return slices.DeleteFunc(slices.Clone(m), func(entry Entry) bool { return entry.Path == placeName })
}

// Misnamed says whether Root lacks the name that the folder has in its stored copies, as when the folder is a link
// to a release. Its files must then be loaded from such a copy.
func (s *Snapshot) Misnamed() bool {
	return filepath.Base(s.Root) != path.Base(cmp.Or(s.place, UsualName))
}

// eachFile calls use with the content of each file, and its path in a tree that has the DAG folder at place.
func eachFile(
	manifest Manifest, place string, read func(hash string) ([]byte, error), use func(name string, entry Entry, content []byte) error,
) error {
	files, err := manifest.filesAt(place)
	if err != nil {
		return err
	}
	for i, entry := range manifest {
		content, err := fetch(entry, read)
		if err != nil {
			return err
		}
		if err := use(files[i].Path, entry, content); err != nil {
			return err
		}
	}
	return nil
}

// Extracted gives the files of the tree that Extract writes.
func (m Manifest) Extracted(read func(hash string) ([]byte, error)) ([]filetree.File, error) {
	place, err := m.Place(read)
	if err != nil {
		return nil, err
	}
	return m.filesAt(place)
}

func (m Manifest) filesAt(place string) ([]filetree.File, error) {
	_, placed := m.Lookup(placeName)
	files := make([]filetree.File, len(m))
	for i, entry := range m {
		name := path.Join(place, entry.Path)
		if entry.Path == placeName {
			name = placeName
		}
		stray := !placed && isOutside(entry.Path)
		if stray || !isFilePath(name) || !isEntryPath(entry.Path) {
			return nil, fmt.Errorf("%q is not a path in the DAG folder", entry.Path)
		}
		files[i] = filetree.File{Path: name, Hash: entry.Hash, Mode: entry.mode()}
	}
	return files, nil
}
