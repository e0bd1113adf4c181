package dagfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

var (
	errLoop       = errors.New("it links to a folder that contains it")
	errBrokenLink = errors.New("it links to nothing")
	errBadName    = errors.New("its name is not UTF-8")
)

// fileID is the same for every path to one file.
type fileID struct{ device, inode uint64 }

// status is what the file system says of a file. Once a file has settled, an equal status means equal content.
type status struct {
	id                fileID
	mode              uint32
	size              int64
	modified, changed int64
}

func statusOf(path string) (status, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &st)
	}
	return status{
		id: fileID{uint64(st.Dev), st.Ino}, mode: uint32(st.Mode), size: st.Size, modified: st.Mtim.Nano(), changed: st.Ctim.Nano(),
	}, err
}

func (s status) isFolder() bool  { return s.mode&unix.S_IFMT == unix.S_IFDIR }
func (s status) isRegular() bool { return s.mode&unix.S_IFMT == unix.S_IFREG }

// tree lists what belongs to a DAG folder. Paths are relative to it, and lead through symbolic links.
type tree struct {
	files   []treeFile
	folders []string
	links   []string
	// skipped are left out because of what the folder holds. unreadable are left out because of an error that may pass.
	skipped, unreadable []treeProblem

	loading flow.Loading
	// sought are the import paths that were looked for, found or not.
	sought []string

	root     string
	excluded []fileID
}

type treeFile struct {
	path   string
	status status
}

type treeProblem struct {
	path string
	err  error
}

// listTree fails only if the root cannot be listed or holds too much.
func listTree(root string, exclude []string, reach Reach) (*tree, error) {
	t := &tree{root: root}
	for _, folder := range exclude {
		if st, err := statusOf(folder); err == nil {
			t.excluded = append(t.excluded, st.id)
		}
	}
	if err := t.addFolder(".", ancestorsOf(root)); err != nil {
		return t, err
	}
	return t, t.addReach(reach)
}

// ancestorsOf gives an absolute folder, and those above it.
func ancestorsOf(folder string) (ancestors []fileID) {
	for ; ; folder = filepath.Dir(folder) {
		if st, err := statusOf(folder); err == nil {
			ancestors = append(ancestors, st.id)
		}
		if folder == filepath.Dir(folder) {
			return ancestors
		}
	}
}

func (t *tree) addFolder(folder string, ancestors []fileID) error {
	entries, err := os.ReadDir(filepath.Join(t.root, folder))
	switch {
	case err != nil && folder == ".":
		return err
	case isGone(err), folder != "." && slices.ContainsFunc(entries, marksEnvironment):
		return nil
	case err != nil:
		t.unreadable = append(t.unreadable, treeProblem{folder, err})
		return nil
	}
	t.folders = append(t.folders, folder)
	for _, entry := range entries {
		if isExcludedName(entry.Name()) {
			continue
		}
		if err := t.add(path.Join(folder, entry.Name()), entry.Type()&fs.ModeSymlink != 0, ancestors); err != nil {
			return err
		}
		// Folders count too, as links can multiply them without end.
		if len(t.files) > MaxFiles || len(t.folders) > MaxFiles {
			return fmt.Errorf("it holds more than %d files or folders; keep data and libraries elsewhere", MaxFiles)
		}
	}
	return nil
}

func (t *tree) add(name string, isLink bool, ancestors []fileID) error {
	if isLink {
		t.links = append(t.links, name)
	}
	st, err := statusOf(filepath.Join(t.root, name))
	switch {
	case !utf8.ValidString(name):
		t.skipped = append(t.skipped, treeProblem{strings.ToValidUTF8(name, "?"), errBadName})
	case isLink && (isGone(err) || errors.Is(err, unix.ELOOP)):
		t.skipped = append(t.skipped, treeProblem{name, errBrokenLink})
	case isGone(err): // It was removed after its folder was listed.
	case err != nil:
		t.unreadable = append(t.unreadable, treeProblem{name, err})
	case st.isRegular():
		t.files = append(t.files, treeFile{name, st})
	case !st.isFolder(), slices.Contains(t.excluded, st.id): // Pipes, devices and excluded folders are passed over.
	case slices.Contains(ancestors, st.id):
		t.skipped = append(t.skipped, treeProblem{name, errLoop})
	default:
		return t.addFolder(name, append(ancestors, st.id))
	}
	return nil
}

func marksEnvironment(entry fs.DirEntry) bool {
	return entry.Name() == "pyvenv.cfg" || entry.Name() == "conda-meta"
}

var excludedNames = []string{
	".git", placeName, "__pycache__", "*.pyc", ".DS_Store",
	"..*",                 // A Kubernetes volume's own folders, which its visible names link into.
	".*.sw[a-px]", "4913", // Vim
	"*~", ".#*", "#*#", // Emacs
	"*___jb_???___", "*.kate-swp",
}

func isExcludedName(name string) bool {
	return slices.ContainsFunc(excludedNames, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
