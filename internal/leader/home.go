package leader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// Home makes a process the only one on a home folder, and so its leader. The system drops the lock however
// the process ends.
type Home struct {
	Sole
	file *os.File
}

// LockHome takes the folder's lock, or says who has it.
func LockHome(dir string) (*Home, error) {
	file, err := os.OpenFile(filepath.Join(dir, "medusa.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		pid, _ := io.ReadAll(file) // only for the message
		err = fmt.Errorf("another Medusa (process %s) is using %s; stop it, or choose another --home", bytes.TrimSpace(pid), dir)
	}
	if err == nil {
		err = file.Truncate(0)
	}
	if err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Home{file: file}, nil
}

// Close drops the lock.
func (h *Home) Close() error { return h.file.Close() }
