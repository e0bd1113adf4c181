// Package image makes a task image from a med.yml and the git checkout that holds it.
//
// An image is its base and up to three layers: the files that the set-up commands see, what those commands changed,
// and the other files. Only the second layer needs a container. That layer is kept in the registry under a hash of all
// that the commands could see, so it is made only once.
package image

import (
	"path"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/medusa-scheduler/medusa/internal/yamlfile"
)

// Recipe is a med.yml.
type Recipe struct {
	// Path is the file, as the user named it.
	Path     string
	Name     name.Repository
	Base     name.Reference
	Platform v1.Platform
	Workdir  string
	User     string
	// Entrypoint and Cmd are nil where the base's are kept.
	Entrypoint, Cmd []string
	Env             []Variable
	Files           []Copy
	Setup           []Command
	// SetupFiles are those of Files that Setup sees. Nil is all of them.
	SetupFiles []Source

	basePlace yamlfile.Value
}

// Variable is an entry of env, whose value may still refer to others.
type Variable struct {
	Name, Value string
	place       yamlfile.Value
}

// Source is a file, a folder or a pattern, relative to the recipe's folder.
type Source struct {
	From  string
	place yamlfile.Value
}

// Copy is an entry of files. With no To, the source keeps its relative path under the working folder.
type Copy struct {
	Source
	To string
	// toPlace is blamed for a bad destination: the key to, or else the entry.
	toPlace yamlfile.Value
}

// Command is an entry of setup.
type Command struct {
	Script string
	place  yamlfile.Value
}

// match gives the start of a file's path that the source names: the file itself, or a folder above it.
// folder is the recipe's, and both are relative to the top of the checkout.
func (s Source) match(folder, file string) (start string, found bool) {
	wanted := path.Join(folder, s.From)
	if wanted == "." {
		return ".", true
	}
	depth := strings.Count(wanted, "/") + 1
	parts := strings.SplitN(file, "/", depth+1)
	start = strings.Join(parts[:min(depth, len(parts))], "/")
	fits, _ := path.Match(wanted, start) // a name that is no pattern can still be equal
	return start, fits || start == wanted
}

// standardFolder matches the folders that every base has. A file of that name would hide all that is in one.
var standardFolder = regexp.MustCompile(`^(/(home|mnt|opt|root|run|srv|tmp|usr|var|var/(lib|log|tmp))` +
	`|(/usr|/usr/local)?/(bin|etc|lib|lib64|sbin)|/usr(/local)?/(include|share|src)|/usr/local)$`)

// destination gives the place in the image of a file that the source matched at start.
func (c Copy) destination(workdir, folder, start, file string) string {
	if c.To == "" {
		return path.Join(workdir, strings.TrimPrefix(file, folder+"/"))
	}
	to := c.To
	if !path.IsAbs(to) {
		to = path.Join(workdir, to)
	}
	byPattern := start != path.Join(folder, c.From)
	isAboveWorkdir := strings.HasPrefix(workdir+"/", path.Clean(to)+"/")
	intoFolder := strings.HasSuffix(c.To, "/") || standardFolder.MatchString(path.Clean(to)) || isAboveWorkdir
	if byPattern || start == file && intoFolder {
		to = path.Join(to, path.Base(start))
	}
	if start == file {
		return path.Clean(to)
	}
	return path.Join(to, strings.TrimPrefix(file, start+"/"))
}
