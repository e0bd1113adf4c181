package image

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	whiteoutPrefix = ".wh."
	lfsPointer     = "version https://git-lfs.github.com/spec/v1\n"
)

// fileTime is the time of every copied file. It is not 1970, because a ZIP file, and so a Python wheel, cannot hold that year.
var fileTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// writeFile makes a file from what fill writes.
func writeFile(name string, fill func(io.Writer) error) error {
	out, err := os.Create(name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(out, 1<<16)
	fillErr := fill(buffered)
	flushErr := buffered.Flush()
	return errors.Join(fillErr, flushErr, out.Close())
}

// archiveFiles writes a tar with no entries for folders, so that containerd keeps the owner and mode of the base's.
func archiveFiles(files []file) func(io.Writer) error {
	return func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for _, f := range files {
			if err := f.addTo(archive); err != nil {
				return f.place.Errorf("cannot copy %q: %w", f.path, err)
			}
		}
		return archive.Close()
	}
}

func (f file) addTo(archive *tar.Writer) error {
	info, err := os.Lstat(f.onDisk)
	if err != nil {
		return err
	}
	header := &tar.Header{Typeflag: tar.TypeReg, Name: f.inImage[1:], Mode: 0o644, ModTime: fileTime}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag, header.Mode = tar.TypeSymlink, 0o777
		header.Linkname, err = os.Readlink(f.onDisk)
		if err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case !info.Mode().IsRegular():
		return errors.New("it is no longer a file")
	case f.executable:
		header.Mode = 0o755
	}
	source, err := os.Open(f.onDisk)
	if err != nil {
		return err
	}
	defer source.Close()
	content := bufio.NewReader(source)
	if start, _ := content.Peek(len(lfsPointer)); string(start) == lfsPointer {
		return errors.New("it is only a pointer into Git LFS: run `git lfs pull`")
	}
	header.Size = info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}
