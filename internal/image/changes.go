package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const tarBlock = 512

// changes are what set-up commands did to an image's files. Paths are sorted, and have no leading slash.
type changes struct {
	// written includes the folders above each change, so that they keep their owner and mode.
	written []string
	deleted []string
}

// listed is an entry of a listing by setup.sh. Any change to a file shows in its stamp.
type listed struct {
	kind  uint64
	stamp string
}

func parseListing(text string) (map[string]listed, error) {
	entries := map[string]listed{}
	for entry := range strings.SplitSeq(text, "//\n") {
		stamp, name, found := strings.Cut(entry, " ./")
		if !found {
			continue // the top folder, or the end
		}
		hexMode, _, _ := strings.Cut(stamp, " ")
		mode, err := strconv.ParseUint(hexMode, 16, 32)
		if err != nil {
			return nil, fmt.Errorf("the base's stat printed %q, which is not understood", entry)
		}
		entries[name] = listed{mode & syscall.S_IFMT, stamp}
	}
	if len(entries) == 0 {
		return nil, errors.New("the base's find and stat listed no files")
	}
	return entries, nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// compareListings passes over what is mounted, such as /etc/hosts, which is the pod's and not the image's.
func compareListings(beforeText, afterText, mounts string) (changes, error) {
	before, err := parseListing(beforeText)
	if err != nil {
		return changes{}, err
	}
	after, err := parseListing(afterText)
	if err != nil {
		return changes{}, err
	}
	for line := range strings.Lines(mounts) {
		if fields := strings.Fields(line); len(fields) > 1 {
			point := strings.TrimPrefix(mountEscapes.Replace(fields[1]), "/")
			delete(before, point)
			delete(after, point)
		}
	}
	// A tar archive cannot hold a socket.
	maps.DeleteFunc(after, func(_ string, entry listed) bool { return entry.kind == syscall.S_IFSOCK })

	written := map[string]bool{}
	write := func(name string) {
		for ; name != "." && !written[name]; name = path.Dir(name) {
			written[name] = true
		}
	}
	for name, entry := range after {
		if before[name] != entry {
			write(name)
		}
	}
	var deleted []string
	for name := range before {
		_, remains := after[name]
		folder := path.Dir(name)
		folderRemains := folder == "." || after[folder].kind == syscall.S_IFDIR
		if !remains && folderRemains {
			deleted = append(deleted, name)
			write(folder)
		}
	}
	slices.Sort(deleted)
	return changes{slices.Sorted(maps.Keys(written)), deleted}, nil
}

// writeLayer joins the archives of the written files, which must hold them all, and marks the deleted ones.
func (c changes) writeLayer(w io.Writer, archives io.Reader) error {
	layer := tar.NewWriter(w)
	source := bufio.NewReader(archives)
	arrived := map[string]bool{}
	for {
		block, err := source.Peek(tarBlock)
		if errors.Is(err, io.EOF) && len(block) == 0 {
			break
		}
		if err != nil {
			return err
		}
		isPadding := bytes.Count(block, []byte{0}) == tarBlock
		if isPadding {
			_, _ = source.Discard(tarBlock)
			continue
		}
		if err := copyEntries(layer, tar.NewReader(source), arrived); err != nil {
			return err
		}
	}
	for _, name := range c.written {
		if !arrived[name] {
			return fmt.Errorf("tar left out %q", "/"+name)
		}
	}
	for _, name := range c.deleted {
		marker := path.Join(path.Dir(name), whiteoutPrefix+path.Base(name))
		if err := layer.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: marker, ModTime: fileTime}); err != nil {
			return err
		}
	}
	return layer.Close()
}

// copyEntries keeps the times of files, by which Python knows that its compiled files are current.
func copyEntries(layer *tar.Writer, archive *tar.Reader, arrived map[string]bool) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		header.Name = path.Clean(header.Name)
		header.Uname = ""
		header.Gname = ""
		header.Format = tar.FormatUnknown
		if header.Typeflag == tar.TypeLink {
			header.Linkname = path.Clean(header.Linkname)
		}
		arrived[header.Name] = true
		if err := layer.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(layer, archive); err != nil {
			return err
		}
	}
}
