package image

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/medusa-scheduler/medusa/internal/yamlfile"
)

// maxCommandBytes is within what Linux allows for one argument.
const maxCommandBytes = 100_000

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	userAndGroup = regexp.MustCompile(`^[\w.-]+(:[\w.-]+)?$`)
	platformName = regexp.MustCompile(`^linux/([a-z0-9]+)(?:/(v[0-9]+))?$`)
)

// readers holds how each key of a mapping is read.
type readers map[string]func(yamlfile.Value) error

func (r readers) read(mapping yamlfile.Value) error {
	entries, err := mapping.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if r[entry.Key] == nil {
			return entry.Unknown(slices.Sorted(maps.Keys(r)))
		}
		if err := r[entry.Key](entry.Value); err != nil {
			return err
		}
	}
	return nil
}

// each reads every item of a list.
func each(read func(yamlfile.Value) error) func(yamlfile.Value) error {
	return func(list yamlfile.Value) error {
		items, err := list.Items()
		if err != nil {
			return err
		}
		for _, item := range items {
			if err := read(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// ReadRecipe reads a med.yml. An error names the line and the key.
func ReadRecipe(file string) (*Recipe, error) {
	top, err := yamlfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s: write one with the keys name, base and files, or give its path", file)
	}
	if err != nil {
		return nil, err
	}
	r := &Recipe{Path: file, Workdir: "/app", Platform: v1.Platform{OS: "linux", Architecture: "amd64"}, basePlace: top.Key("base")}
	if top.Key("setup_files").IsList() {
		r.SetupFiles = []Source{}
	}
	err = readers{
		"name": r.readName, "base": r.readBase, "platform": r.readPlatform, "workdir": r.readWorkdir, "user": r.readUser, "env": r.readEnv,
		"entrypoint": wordsInto(&r.Entrypoint), "cmd": wordsInto(&r.Cmd),
		"files": each(r.readCopy), "setup": each(r.readCommand), "setup_files": each(r.readSetupFile),
	}.read(top)
	switch {
	case err != nil:
		return nil, err
	case top.Key("name").IsNull():
		return nil, top.Key("name").Errorf("it is missing: give the image's repository, such as registry.example.com/team/etl")
	case top.Key("base").IsNull():
		return nil, top.Key("base").Errorf("it is missing: give the image to start from, such as python:3.12-slim")
	case r.SetupFiles != nil && len(r.Setup) == 0:
		return nil, top.Key("setup_files").Errorf("there is no setup that could use them: add one, or remove this key")
	}
	return r, nil
}

// line gives a value that is one line of text, or else nothing.
func line(v yamlfile.Value) string {
	text, _ := v.Text() // each caller has better advice
	if strings.ContainsFunc(text, unicode.IsControl) {
		return ""
	}
	return text
}

func (r *Recipe) readName(v yamlfile.Value) (err error) {
	r.Name, err = name.NewRepository(line(v))
	if err != nil || strings.Contains(line(v), "//") {
		return v.Errorf("it must be a repository in lower case, with no scheme, login or tag, such as registry.example.com/team/etl")
	}
	return nil
}

func (r *Recipe) readBase(v yamlfile.Value) (err error) {
	r.Base, err = name.ParseReference(line(v))
	if err != nil || strings.Contains(line(v), "//") {
		return v.Errorf("it must be an image in lower case, with no scheme or login, such as python:3.12-slim")
	}
	return nil
}

func (r *Recipe) readPlatform(v yamlfile.Value) error {
	parts := platformName.FindStringSubmatch(line(v))
	if parts == nil {
		return v.Errorf("it must be one Linux platform, such as linux/amd64 or linux/arm64")
	}
	r.Platform.Architecture = parts[1]
	r.Platform.Variant = parts[2]
	return nil
}

func (r *Recipe) readWorkdir(v yamlfile.Value) error {
	r.Workdir = path.Clean(line(v))
	if !path.IsAbs(r.Workdir) {
		return v.Errorf("it must be an absolute path, such as /app")
	}
	return nil
}

func (r *Recipe) readUser(v yamlfile.Value) error {
	r.User = line(v)
	if !userAndGroup.MatchString(r.User) {
		return v.Errorf("it must be a user or user:group, by name or number, such as 1000:1000")
	}
	return nil
}

func (r *Recipe) readEnv(v yamlfile.Value) error {
	entries, err := v.Entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := entry.Text()
		switch {
		case err != nil:
			return err
		case !variableName.MatchString(entry.Key):
			return entry.Errorf("a variable's name is made of letters, digits and _, and starts with no digit")
		case text != line(entry.Value):
			return entry.Errorf("it must be one line of text")
		}
		r.Env = append(r.Env, Variable{Name: entry.Key, Value: text, place: entry.Value})
	}
	return nil
}

func wordsInto(words *[]string) func(yamlfile.Value) error {
	return func(v yamlfile.Value) error {
		if !v.IsList() {
			return v.Errorf("it must be a list of words, such as [python3, -m, etl]")
		}
		return v.Decode(words)
	}
}

func (r *Recipe) readCopy(v yamlfile.Value) (err error) {
	c := Copy{toPlace: v}
	from := v
	if v.IsMapping() {
		from = v.Key("from")
		keys := readers{"from": func(yamlfile.Value) error { return nil }, "to": c.readTo}
		if err := keys.read(v); err != nil {
			return err
		}
	}
	c.Source, err = readSource(from)
	if err != nil {
		return err
	}
	if c.To == "" && strings.HasPrefix(c.From+"/", "../") {
		return v.Errorf("it is outside this folder, so say where it goes, as in {from: ../shared, to: shared}")
	}
	r.Files = append(r.Files, c)
	return nil
}

func (c *Copy) readTo(v yamlfile.Value) error {
	c.To, c.toPlace = line(v), v
	if c.To == "" {
		return v.Errorf("it must be a path in the image, such as /app/lib")
	}
	return nil
}

func (r *Recipe) readSetupFile(v yamlfile.Value) error {
	source, err := readSource(v)
	r.SetupFiles = append(r.SetupFiles, source)
	return err
}

func readSource(v yamlfile.Value) (Source, error) {
	switch from := line(v); {
	case from == "" || path.IsAbs(from):
		return Source{}, v.Errorf("it must be a file, folder or pattern, relative to this file's folder")
	case strings.Contains(from, "**"):
		return Source{}, v.Errorf("** is not understood: name the folder, which brings all that it holds")
	default:
		return Source{path.Clean(from), v}, nil
	}
}

func (r *Recipe) readCommand(v yamlfile.Value) error {
	script, err := v.Text()
	switch {
	case err != nil || strings.TrimSpace(script) == "" || strings.ContainsRune(script, 0):
		return v.Errorf(`it must be a shell command, in quotes if it holds ": " or starts with [ or {`)
	case len(script) > maxCommandBytes:
		return v.Errorf("it passes the limit of %d bytes: move it into a script among the files", maxCommandBytes)
	}
	r.Setup = append(r.Setup, Command{script, v})
	return nil
}
