package gitsource

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
)

const (
	maxLinkHops  = 40
	maxNameBytes = 255
	maxPathBytes = 1024
)

// ErrRefused means that a commit cannot be laid out, and that trying again will not help.
var ErrRefused = errors.New("refused")

var errNoSubfolder = errors.New("it has no folder")

// omission is the reason for leaving one path out.
type omission string

func (o omission) Error() string { return string(o) }

const (
	leavesTree  omission = "it links to a place outside the repository"
	brokenLink  omission = "it links to nothing"
	linkLoop    omission = "it links to a folder that contains it"
	isSubmodule omission = "it is a git submodule, and those are not fetched"
	isLFS       omission = "it is kept in Git LFS, which is not fetched"
	badName     omission = "its name is too long, or not one that a file may have"
)

// node is an entry of the repository, at a path that passes through no link.
type node struct {
	path string
	mode filemode.FileMode
	hash plumbing.Hash
}

// blobAt is a file to write.
type blobAt struct {
	path       string
	hash       plumbing.Hash
	executable bool
}

// walk lists a commit's files, with every link replaced by what it leads to, so that nothing in the result
// can point outside. go-git's own walker would take an unreadable folder for the end of the tree.
type walk struct {
	*Commit
	trees     map[plumbing.Hash]*object.Tree
	seen      int
	subfolder string
	// listed holds the folders whose files have been added, as import paths may overlap.
	listed map[string]bool

	// folders come before what they hold.
	folders   []string
	files     []blobAt
	omissions []dagfolder.Omission
}

func (c *Commit) walk(subfolder string, importPaths []string) (*walk, error) {
	w := &walk{Commit: c, trees: map[plumbing.Hash]*object.Tree{}, subfolder: path.Clean(subfolder), listed: map[string]bool{}}
	top, err := w.resolve(subfolder)
	reason, leftOut := errors.AsType[omission](err)
	switch {
	case reason == brokenLink, err == nil && top.mode != filemode.Dir:
		return nil, fmt.Errorf("%w: %w %q; check --git-subfolder", ErrRefused, errNoSubfolder, subfolder)
	case leftOut:
		return nil, fmt.Errorf("%w for its folder %q: %w", ErrRefused, subfolder, reason)
	case err != nil:
		return nil, err
	}
	if err := w.addFolder(".", top, nil); err != nil {
		return nil, err
	}
	for _, name := range importPaths {
		if err := w.addImportPath(name); err != nil {
			return nil, err
		}
	}
	return w, w.addPins()
}

// pinFile matches the files in which a repository pins its version of Airflow; see files/requirements.py.
var pinFile = regexp.MustCompile(`(?i)^(.*requirements.*\.(txt|in)|pyproject\.toml|(.*\.)?Dockerfile(\..*)?)$`)

// addPins adds the files that match pinFile from each folder above the subfolder. They are not kept with a run's code.
func (w *walk) addPins() error {
	for above := ".."; fs.ValidPath(path.Join(w.subfolder, above)); above += "/.." {
		if w.listed[above] {
			continue
		}
		folder, err := w.resolve(path.Join(w.subfolder, above))
		if err != nil {
			return err
		}
		entries, err := w.entries(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			isPlainFile := entry.Mode == filemode.Regular || entry.Mode == filemode.Executable
			if isPlainFile && isFileName(entry.Name) && pinFile.MatchString(entry.Name) {
				w.files = append(w.files, blobAt{path: above + "/" + entry.Name, hash: entry.Hash})
			}
		}
	}
	return nil
}

// addImportPath passes over a folder that the commit lacks, which the scan reports if the site has named it.
func (w *walk) addImportPath(name string) error {
	inCommit := path.Join(w.subfolder, name)
	if !strings.HasPrefix(name+"/", "../") || !fs.ValidPath(inCommit) {
		return nil
	}
	folder, err := w.resolve(inCommit)
	if reason, leftOut := errors.AsType[omission](err); leftOut {
		if reason != brokenLink {
			w.omit(name, reason)
		}
		return nil
	}
	if err != nil || folder.mode != filemode.Dir {
		return err
	}
	w.folders = append(w.folders, name)
	return w.addFolder(w.shortest(name), folder, nil)
}

// shortest spells a path that leaves the subfolder without coming back into it.
func (w *walk) shortest(name string) string {
	if !strings.HasPrefix(name, "../") {
		return name
	}
	name, _ = filepath.Rel(w.subfolder, path.Join(w.subfolder, name)) // Both are within the commit.
	return name
}

func (w *walk) entries(folder node) ([]object.TreeEntry, error) {
	if w.trees[folder.hash] == nil {
		tree, err := object.GetTree(w.objects, folder.hash)
		if err != nil {
			return nil, damaged(err)
		}
		w.trees[folder.hash] = tree
	}
	return w.trees[folder.hash].Entries, nil
}

// addFolder lists folder under name. above holds the repository's paths of the folders that led here.
func (w *walk) addFolder(name string, folder node, above []string) error {
	entries, err := w.entries(folder)
	if err != nil || w.listed[name] {
		return err
	}
	w.listed[name] = true
	above = append(above, folder.path)
	for _, entry := range entries {
		w.seen++
		if w.seen > dagfolder.MaxFiles {
			return tooLarge(fmt.Sprintf("%d files and folders", dagfolder.MaxFiles))
		}
		child := strings.TrimPrefix(name+"/"+entry.Name, "./")
		if child == dagfolder.MarkerName {
			continue
		}
		err = badName
		if isFileName(entry.Name) && len(child) <= maxPathBytes {
			childNode := node{path: path.Join(folder.path, entry.Name), mode: entry.Mode, hash: entry.Hash}
			err = w.add(w.shortest(child), childNode, above)
		}
		if reason, ok := errors.AsType[omission](err); ok {
			w.omit(child, reason)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) add(name string, n node, above []string) (err error) {
	if n.mode == filemode.Symlink {
		n, err = w.resolve(n.path)
		if err != nil {
			return err
		}
		contains := func(folder string) bool { return n.path == "." || strings.HasPrefix(folder+"/", n.path+"/") }
		if slices.ContainsFunc(above, contains) {
			return linkLoop
		}
	}
	switch n.mode {
	case filemode.Submodule:
		return isSubmodule
	case filemode.Dir:
		w.folders = append(w.folders, name)
		return w.addFolder(name, n, above)
	}
	w.files = append(w.files, blobAt{path: name, hash: n.hash, executable: n.mode == filemode.Executable})
	return nil
}

func (w *walk) omit(name string, reason omission) {
	w.omissions = append(w.omissions, dagfolder.Omission{Path: strings.ToValidUTF8(name, "?"), Reason: string(reason)})
}

// resolve follows a path from the top of the repository, as the system would in a checkout.
func (w *walk) resolve(name string) (node, error) {
	trail := []node{{path: ".", mode: filemode.Dir, hash: w.commit.TreeHash}}
	rest := strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		here, part := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		switch {
		case here.mode == filemode.Submodule:
			return node{}, isSubmodule
		case here.mode != filemode.Dir, hops > maxLinkHops:
			return node{}, brokenLink
		case part == "" || part == ".":
			continue
		case part == ".." && len(trail) == 1:
			return node{}, leavesTree
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		next, err := w.child(here, part)
		if err != nil {
			return node{}, err
		}
		if next.mode != filemode.Symlink {
			trail = append(trail, next)
			continue
		}
		target, err := w.target(next)
		if err != nil {
			return node{}, err
		}
		hops++
		rest = append(strings.Split(target, "/"), rest...)
	}
	if found := trail[len(trail)-1]; found.mode != filemode.Submodule {
		return found, nil
	}
	return node{}, isSubmodule
}

func (w *walk) child(folder node, name string) (node, error) {
	entries, err := w.entries(folder)
	if err != nil {
		return node{}, err
	}
	i := slices.IndexFunc(entries, func(entry object.TreeEntry) bool { return entry.Name == name })
	if i < 0 {
		return node{}, brokenLink
	}
	return node{path: path.Join(folder.path, name), mode: entries[i].Mode, hash: entries[i].Hash}, nil
}

func (w *walk) target(link node) (string, error) {
	size, err := w.size(link.hash)
	if err != nil {
		return "", err
	}
	if size == 0 || size > maxPathBytes {
		return "", brokenLink
	}
	target, err := w.read(link.hash)
	if path.IsAbs(string(target)) {
		return "", leavesTree
	}
	return string(target), err
}

func isFileName(name string) bool {
	isReserved := name == "." || name == ".." || strings.EqualFold(name, ".git")
	if isReserved || name == "" || len(name) > maxNameBytes {
		return false
	}
	isForbidden := func(r rune) bool { return r == '/' || unicode.IsControl(r) }
	return utf8.ValidString(name) && !strings.ContainsFunc(name, isForbidden)
}

func tooLarge(limit string) error {
	return fmt.Errorf("%w: it holds more than %s; keep data and libraries elsewhere, or name the DAGs' folder with --git-subfolder",
		ErrRefused, limit)
}
