package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// attemptPath names a file or folder of an attempt. Workers, also of other installations, may share dir.
func attemptPath(dir, installation string, attemptID int64, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%s-%d.%s", installation, attemptID, suffix))
}

// sweepFiles removes what attemptPath has named for attempts that are over.
func sweepFiles(dir, installation string, whichEnded EndedFunc) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names := map[int64][]string{}
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), installation+"-")
		number, _, _ := strings.Cut(rest, ".")
		if id, err := strconv.ParseInt(number, 10, 64); ours && err == nil {
			names[id] = append(names[id], entry.Name())
		}
	}
	ended, err := whichEnded(slices.Collect(maps.Keys(names)))
	for id, list := range names {
		if !ended[id] {
			continue
		}
		for _, name := range list {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return err
}
