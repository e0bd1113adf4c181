package gitsource

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

var (
	tooBig    = omission(fmt.Sprintf("it is larger than %d MiB", dagfolder.MaxFileBytes>>20))
	lfsHeader = []byte("version https://git-lfs.github.com/spec/")
)

// Layout is a folder that holds a commit's files.
type Layout struct {
	// Dir must be kept up to date by whoever moves the folder.
	Dir       string
	Subfolder string
	// Origin has no Sequence.
	Origin    dagfolder.Origin
	Omissions []dagfolder.Omission

	written map[blobAt]fs.FileInfo
}

// LayOut writes the commit's subfolder, or all of it for "", to the empty folder dir, as read-only files.
// The import paths are relative to it. Those that lead out are written beside dir, which must then end in subfolder.
// Those that are the same in previous, which may be nil, become hard links to it.
func (c *Commit) LayOut(subfolder, dir string, previous *Layout, importPaths ...string) (*Layout, error) {
	w, err := c.walk(subfolder, importPaths)
	if err != nil {
		return nil, err
	}
	previous = cmp.Or(previous, &Layout{})
	files, err := w.withinLimits(previous)
	if err != nil {
		return nil, err
	}
	for _, folder := range w.folders {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			return nil, err
		}
	}
	layout := &Layout{Dir: dir, Subfolder: subfolder, Origin: c.origin(), written: make(map[blobAt]fs.FileInfo, len(files))}
	for _, file := range files {
		name := filepath.Join(dir, file.path)
		if previous.lend(file, name) {
			layout.written[file] = previous.written[file]
		} else if info, err := c.write(file, name); err == nil {
			layout.written[file] = info
		} else if errors.Is(err, isLFS) {
			w.omit(file.path, isLFS)
		} else {
			return nil, err
		}
	}
	layout.Omissions = slices.SortedFunc(slices.Values(w.omissions), func(a, b dagfolder.Omission) int { return cmp.Compare(a.Path, b.Path) })
	return layout, nil
}

// Mark makes the folder say which commit it is from.
func (l *Layout) Mark() error {
	return dagfolder.WriteMarker(l.Dir, l.Subfolder, l.Origin, l.Omissions)
}

// withinLimits leaves out the files that are too big, and refuses too great a total before anything is written.
func (w *walk) withinLimits(previous *Layout) (files []blobAt, err error) {
	var total int64
	for _, file := range w.files {
		var size int64
		if info := previous.written[file]; info != nil {
			size = info.Size()
		} else if size, err = w.size(file.hash); err != nil {
			return nil, err
		}
		if size > dagfolder.MaxFileBytes {
			w.omit(file.path, tooBig)
			continue
		}
		total += size
		if total > dagfolder.MaxTotalBytes {
			return nil, tooLarge(fmt.Sprintf("%d MiB", dagfolder.MaxTotalBytes>>20))
		}
		files = append(files, file)
	}
	return files, nil
}

// lend links name to the layout's copy of a file, unless someone has edited that since it was written.
func (l *Layout) lend(file blobAt, name string) bool {
	was := l.written[file]
	if was == nil {
		return false
	}
	own := filepath.Join(l.Dir, file.path)
	is, err := os.Lstat(own)
	return err == nil && is.Size() == was.Size() && is.Mode() == was.Mode() && is.ModTime().Equal(was.ModTime()) && os.Link(own, name) == nil
}

func (c *Commit) write(file blobAt, name string) (fs.FileInfo, error) {
	content, err := c.read(file.hash)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, lfsHeader) {
		return nil, isLFS
	}
	mode := fs.FileMode(0o444)
	if file.executable {
		mode = 0o555
	}
	// Writing over a name that the tree lists twice could reach an older folder through a hard link.
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	_, err = out.Write(content)
	if err := errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	return os.Lstat(name)
}
