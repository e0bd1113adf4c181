package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// checkout is a git working tree. git itself is asked, as only it knows every ignore rule, filter and kind of clone.
// Paths are relative to top.
type checkout struct {
	top string
	// folder holds the recipe.
	folder    string
	commit    string
	committed time.Time
	files     []checkoutFile
	// changed holds the paths that are not known to be as in the commit.
	changed []string
	// absentSubmodules have not been checked out.
	absentSubmodules []string
}

type checkoutFile struct {
	path       string
	executable bool
	tracked    bool
}

func readCheckout(ctx context.Context, folder string) (*checkout, error) {
	where, err := git(ctx, folder, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("an image is built from a git checkout: %w", err)
	}
	top, prefix, _ := strings.Cut(strings.TrimSuffix(where, "\n"), "\n")
	c := &checkout{top: top, folder: path.Clean(prefix)}
	head, err := git(ctx, top, "log", "-1", "--no-show-signature", "--format=%H %ct")
	if err != nil {
		return nil, fmt.Errorf("an image is named after a commit, so make one first: %w", err)
	}
	var seconds string
	c.commit, seconds, _ = strings.Cut(strings.TrimSpace(head), " ")
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the commit %s has no usable date: %w", c.commit, err)
	}
	c.committed = time.Unix(unix, 0).UTC()
	return c, c.list(ctx, ".")
}

// list adds the files and changes of the repository or submodule in a folder.
func (c *checkout) list(ctx context.Context, folder string) error {
	tracked, err := git(ctx, c.onDisk(folder), "ls-files", "-z", "--stage", "-v")
	if err != nil {
		return err
	}
	status, err := git(ctx, c.onDisk(folder),
		"status", "-z", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	for _, record := range records(tracked) {
		about, file, _ := strings.Cut(record, "\t")
		if err := c.addTracked(ctx, path.Join(folder, file), strings.Fields(about)); err != nil {
			return err
		}
	}
	for _, record := range records(status) {
		file := path.Join(folder, record[len("XY "):])
		c.changed = append(c.changed, file)
		if !strings.HasPrefix(record, "??") { // A tracked file has been added above.
			continue
		}
		if info, err := os.Lstat(c.onDisk(file)); err == nil && !info.IsDir() {
			c.files = append(c.files, checkoutFile{path: file, executable: info.Mode()&0o100 != 0})
		}
	}
	return nil
}

// addTracked takes the mode from git, since a file system may have no executable bit.
func (c *checkout) addTracked(ctx context.Context, file string, about []string) error {
	const submoduleMode, executableMode = "160000", "100755"
	state, mode := about[0], about[1]
	if state != "H" { // in conflict, outside a sparse checkout, or assumed to be unchanged
		c.changed = append(c.changed, file)
	}
	if mode != submoduleMode {
		c.files = append(c.files, checkoutFile{path: file, executable: mode == executableMode, tracked: true})
		return nil
	}
	if _, err := os.Stat(c.onDisk(file + "/.git")); errors.Is(err, fs.ErrNotExist) {
		c.absentSubmodules = append(c.absentSubmodules, file)
		return nil
	}
	return c.list(ctx, file)
}

func (c *checkout) onDisk(file string) string { return filepath.Join(c.top, file) }

func records(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

func git(ctx context.Context, folder string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", folder}, args...)...)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return string(output), err
}
