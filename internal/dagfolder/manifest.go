// Package dagfolder treats a DAG folder as content: it lists the files by hash, picks out those that may
// define DAGs, notices changes, and writes a listed tree out again.
package dagfolder

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const manifestHeader = "medusa-manifest 1\n"

var manifestLine = regexp.MustCompile(`^([0-9a-f]{64}) ([x-]) (0|[1-9]\d{0,17}) (".*")\n$`)

// Entry is one file of a folder.
type Entry struct {
	// Path is relative to the folder, with slashes. That of a file in an import path may begin with "../".
	Path string
	// Hash is the content's SHA-256, in hexadecimal.
	Hash       string
	Size       int64
	Executable bool
}

// Manifest lists a folder's files, sorted by path.
type Manifest []Entry

// Encode gives the same bytes for the same files, so their hash can name a version of the folder.
func (m Manifest) Encode() []byte {
	encoded := []byte(manifestHeader)
	for _, entry := range m {
		mode := '-'
		if entry.Executable {
			mode = 'x'
		}
		// Quoting to ASCII does not depend on the Unicode tables of a Go release.
		encoded = fmt.Appendf(encoded, "%s %c %d %+q\n", entry.Hash, mode, entry.Size, entry.Path)
	}
	return encoded
}

// DecodeManifest reverses Encode.
func DecodeManifest(encoded []byte) (Manifest, error) {
	body, ok := strings.CutPrefix(string(encoded), manifestHeader)
	if !ok {
		return nil, errors.New("the manifest is damaged, or was written by a newer Medusa")
	}
	var m Manifest
	for line := range strings.Lines(body) {
		entry, ok := decodeEntry(line)
		outOfOrder := len(m) > 0 && entry.Path <= m[len(m)-1].Path
		if !ok || outOfOrder {
			return nil, fmt.Errorf("the manifest is damaged at line %d", len(m)+2)
		}
		m = append(m, entry)
	}
	_, placed := m.Lookup(placeName)
	if !placed && slices.ContainsFunc(m, func(e Entry) bool { return isOutside(e.Path) }) {
		return nil, errors.New("the manifest is damaged: a path leaves the DAG folder")
	}
	return m, nil
}

func decodeEntry(line string) (Entry, bool) {
	fields := manifestLine.FindStringSubmatch(line)
	if fields == nil {
		return Entry{}, false
	}
	size, _ := strconv.ParseInt(fields[3], 10, 64) // The pattern admits only numbers that fit.
	path, err := strconv.Unquote(fields[4])
	entry := Entry{Path: path, Hash: fields[1], Size: size, Executable: fields[2] == "x"}
	return entry, err == nil && isEntryPath(path)
}

// Lookup finds a file by its path.
func (m Manifest) Lookup(path string) (Entry, bool) {
	i, found := slices.BinarySearchFunc(m, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
	if !found {
		return Entry{}, false
	}
	return m[i], true
}

// Since gives the files that an earlier manifest lacks, or has with other content.
func (m Manifest) Since(earlier Manifest) Manifest {
	return slices.DeleteFunc(slices.Clone(m), func(entry Entry) bool {
		old, found := earlier.Lookup(entry.Path)
		return found && old.Hash == entry.Hash
	})
}

func isFilePath(path string) bool { return fs.ValidPath(path) && path != "." }

// isEntryPath admits the files of an import path outside the folder, too.
func isEntryPath(path string) bool {
	for strings.HasPrefix(path, "../") {
		path = path[len("../"):]
	}
	return isFilePath(path)
}

func hashOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
