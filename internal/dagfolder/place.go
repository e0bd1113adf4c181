package dagfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// placeName is an entry of every manifest that has import paths outside the DAG folder. Its content is the
// path of the DAG folder within the tree that is written out, at whose top the entry itself goes.
const placeName = ".medusa-place"

// Place gives the path of the DAG folder within a tree that Extract has written.
func Place(dir string) (string, error) {
	place, err := os.ReadFile(filepath.Join(dir, placeName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(place), err
}

// eachFile calls use with the path that each file has in the written tree, and its content.
func eachFile(manifest Manifest, read func(hash string) ([]byte, error), use func(name string, entry Entry, content []byte) error) error {
	var place []byte
	if entry, found := manifest.Lookup(placeName); found {
		var err error
		if place, err = fetch(entry, read); err != nil {
			return err
		}
	}
	for _, entry := range manifest {
		name := path.Join(string(place), entry.Path)
		if entry.Path == placeName {
			name = placeName
		}
		if !isFilePath(name) || !isEntryPath(entry.Path) {
			return fmt.Errorf("%q is not a path in the DAG folder", entry.Path)
		}
		content, err := fetch(entry, read)
		if err != nil {
			return err
		}
		if err := use(name, entry, content); err != nil {
			return err
		}
	}
	return nil
}
