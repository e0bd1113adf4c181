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
	if err := lockAndSign(file, dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Home{file: file}, nil
}

// lockAndSign locks the file, and writes this process's id in it for the error that a second process shows.
func lockAndSign(file *os.File, dir string) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		pid, _ := io.ReadAll(file) // The message is useful even without the id.
		return fmt.Errorf("another Medusa (process %s) is using %s; stop it, or choose another --home", bytes.TrimSpace(pid), dir)
	}
	if err != nil {
		return err
	}
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, os.Getpid())
	return err
}

// Close drops the lock.
func (h *Home) Close() error { return h.file.Close() }
