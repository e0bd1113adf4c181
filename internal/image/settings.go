package image

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const revisionLabel = "org.opencontainers.image.revision"

var variableUse = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

// settings lays the recipe over the base's settings.
func (c *Contents) settings(base v1.Config, tell func(format string, args ...any)) v1.Config {
	config := base
	config.Env = slices.Clone(base.Env)
	find := func(name string) int {
		return slices.IndexFunc(config.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	}
	for _, variable := range c.Env {
		entry := variable.Name + "=" + variableUse.ReplaceAllStringFunc(variable.Value, func(use string) string {
			if use == "$$" {
				return "$"
			}
			name := strings.Trim(use, "${}")
			if i := find(name); i >= 0 {
				return config.Env[i][len(name)+1:]
			}
			tell("warning: %v", variable.place.Errorf(
				"it uses a variable that neither the base nor an earlier line sets; write $$ for a dollar sign"))
			return ""
		})
		if i := find(variable.Name); i >= 0 {
			config.Env[i] = entry
		} else {
			config.Env = append(config.Env, entry)
		}
	}
	config.WorkingDir = c.Workdir
	config.User = cmp.Or(c.User, base.User)
	if c.Entrypoint != nil {
		config.Entrypoint, config.Cmd = c.Entrypoint, nil // the base's arguments were for another program
	}
	if c.Cmd != nil {
		config.Cmd = c.Cmd
	}
	config.Labels = map[string]string{}
	maps.Copy(config.Labels, base.Labels)
	config.Labels[revisionLabel] = c.revision()
	return config
}

func (c *Contents) revision() string {
	if len(c.Changed) > 0 {
		return c.Commit + "-dirty"
	}
	return c.Commit
}

// Tags are the image's names. An image gets the commit's tag, and latest, only if all its files are as in the commit.
func (c *Contents) Tags() []string {
	if len(c.Changed) > 0 {
		return []string{c.revision()}
	}
	return []string{c.Commit, "latest"}
}
