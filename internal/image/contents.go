package image

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/yamlfile"
)

// linkedFolder matches what most images link into /usr. A layer that wrote there would hide the link, and so every program.
var linkedFolder = regexp.MustCompile(`^/(bin|sbin|lib|lib64)/`)

// Contents is what a recipe takes from its checkout.
type Contents struct {
	*Recipe
	Commit string
	// Changed holds the paths that bear on the image and are not as in the commit.
	Changed []string

	committed time.Time
	// early files are there when the set-up commands run, and late ones are added after.
	early, late []file
}

// file is a file of the checkout, with its place in the image.
type file struct {
	checkoutFile
	onDisk, inImage string
	place           yamlfile.Value
}

// Gather lists the files that a recipe names, leaving out what git ignores.
func Gather(ctx context.Context, r *Recipe) (*Contents, error) {
	tree, err := readCheckout(ctx, filepath.Dir(r.Path))
	if err != nil {
		return nil, err
	}
	byDestination := map[string]file{}
	for _, c := range r.Files {
		files, err := tree.selectFor(c, r.Workdir)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			byDestination[f.inImage] = f
		}
	}
	contents := &Contents{Recipe: r, Commit: tree.commit, committed: tree.committed, Changed: tree.changesFor(r)}
	for _, destination := range slices.Sorted(maps.Keys(byDestination)) {
		f := byDestination[destination]
		for above := path.Dir(destination); above != "/"; above = path.Dir(above) {
			if other, taken := byDestination[above]; taken {
				return nil, f.place.Errorf("%q needs the folder %q, where line %d puts a file: end that line's to with /",
					f.path, above, other.place.Line())
			}
		}
		isNamed := func(source Source) bool { return tree.names(source, f.path) }
		if r.SetupFiles == nil || slices.ContainsFunc(r.SetupFiles, isNamed) {
			contents.early = append(contents.early, f)
		} else {
			contents.late = append(contents.late, f)
		}
	}
	for _, source := range r.SetupFiles {
		if !slices.ContainsFunc(contents.early, func(f file) bool { return tree.names(source, f.path) }) {
			return nil, source.place.Errorf("%q is not among what files copies: add it there too", source.From)
		}
	}
	return contents, nil
}

// names reports whether a source names a file, or a folder above the file.
func (c *checkout) names(s Source, file string) bool {
	_, found := s.match(c.folder, file)
	return found
}

// reaches reports whether a source names a path, or lies in the submodule at that path.
func (c *checkout) reaches(s Source, file string) bool {
	return c.names(s, file) || strings.HasPrefix(path.Join(c.folder, s.From), file+"/")
}

func (c *checkout) selectFor(entry Copy, workdir string) ([]file, error) {
	if !filepath.IsLocal(path.Join(c.folder, entry.From)) {
		return nil, entry.place.Errorf("%q is outside the repository", entry.From)
	}
	for _, submodule := range c.absentSubmodules {
		if c.reaches(entry.Source, submodule) {
			return nil, entry.place.Errorf("the submodule %q is not checked out: run `git submodule update --init --recursive`", submodule)
		}
	}
	var files []file
	for _, f := range c.files {
		start, found := entry.match(c.folder, f.path)
		if !found {
			continue
		}
		if _, err := os.Lstat(c.onDisk(f.path)); err != nil && slices.Contains(c.changed, f.path) {
			continue // deleted since the commit
		}
		destination := entry.destination(workdir, c.folder, start, f.path)
		switch {
		case linkedFolder.MatchString(destination):
			return nil, entry.toPlace.Errorf("%q lies in a folder that most images make a link: copy to %q", destination, "/usr"+destination)
		case strings.Contains(destination, "/"+whiteoutPrefix):
			return nil, entry.place.Errorf("%q cannot be in an image, where a name that starts with %s marks a deletion", f.path, whiteoutPrefix)
		}
		files = append(files, file{checkoutFile: f, onDisk: c.onDisk(f.path), inImage: destination, place: entry.place})
	}
	if len(files) > 0 {
		return files, nil
	}
	if _, err := os.Lstat(c.onDisk(path.Join(c.folder, entry.From))); err == nil {
		return nil, entry.place.Errorf("git sees no file in %q: it is ignored, empty or behind a link", entry.From)
	}
	return nil, entry.place.Errorf("nothing matches %q; paths start at this file's folder", entry.From)
}

func (c *checkout) changesFor(r *Recipe) []string {
	recipe := path.Join(c.folder, filepath.Base(r.Path))
	var changed []string
	if !slices.ContainsFunc(c.files, func(f checkoutFile) bool { return f.tracked && f.path == recipe }) {
		changed = append(changed, recipe)
	}
	for _, file := range c.changed {
		if file == recipe || slices.ContainsFunc(r.Files, func(entry Copy) bool { return c.reaches(entry.Source, file) }) {
			changed = append(changed, file)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}
