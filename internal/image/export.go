package image

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var dockerfileEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`)

// Export fills a new or empty folder with a Dockerfile and the files that it adds, for any builder.
func Export(ctx context.Context, c *Contents, folder string, tell func(format string, args ...any)) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s holds other files: name a new or empty folder", folder)
	}
	image, base, err := c.pullBase(ctx)
	if err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	settings := c.settings(base.Config, tell)
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	add := func(archive string, files []file) error {
		if len(files) == 0 {
			return nil
		}
		say("ADD %s /", archive)
		return writeFile(filepath.Join(folder, archive), archiveFiles(files))
	}

	say("FROM --platform=%s %s", c.Platform, c.Base.Context().Digest(digest.String()))
	for _, entry := range settings.Env {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(base.Config.Env, entry) {
			say(`ENV %s="%s"`, name, dockerfileEscapes.Replace(value))
		}
	}
	say("USER 0:0")
	say(`WORKDIR "%s"`, dockerfileEscapes.Replace(c.Workdir))
	if err := add("files.tar", c.early); err != nil {
		return err
	}
	for _, command := range c.Setup {
		say("RUN %s", execForm([]string{"/bin/sh", "-ec", command.Script}))
	}
	if err := add("other-files.tar", c.late); err != nil {
		return err
	}
	if settings.User != "" {
		say("USER %s", settings.User)
	}
	if c.Entrypoint != nil {
		say("ENTRYPOINT %s", execForm(c.Entrypoint))
	}
	if c.Cmd != nil {
		say("CMD %s", execForm(c.Cmd))
	}
	say("LABEL %s=%s", revisionLabel, c.revision())
	return os.WriteFile(filepath.Join(folder, "Dockerfile"), []byte(strings.Join(lines, "\n")+"\n"), 0o666)
}

func execForm(words []string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(words) // Strings always encode.
	return strings.TrimSpace(text.String())
}
