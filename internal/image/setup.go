package image

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// setupFolder holds the working files of setup.sh, and is no part of the result.
const setupFolder = "/.medusa-setup"

//go:embed setup.sh
var setupScript string

// Job is a container to run.
type Job struct {
	Image, Architecture string
	Command             []string
}

// Container is a Job while it runs.
type Container interface {
	// Run runs a shell script in it, perhaps more than once.
	Run(ctx context.Context, script string, stdin []byte) error
	// Download copies one of its files, checked against a checksum.
	Download(ctx context.Context, path string, to io.Writer) error
}

// Runner starts a Job, calls visit once it runs, and removes it. It fails if either does.
// The set-up commands do not begin before visit is called.
type Runner func(ctx context.Context, job Job, visit func(context.Context, Container) error) error

// setUp adds what the set-up commands change.
func (b *Builder) setUp(ctx context.Context, r *Recipe, image v1.Image, settings v1.Config) (v1.Image, error) {
	staged, err := mutate.Config(image, v1.Config{Env: settings.Env, WorkingDir: settings.WorkingDir, User: "0:0"})
	if err != nil {
		return nil, err
	}
	digest, err := staged.Digest()
	if err != nil {
		return nil, err
	}
	key := sha256.New()
	_, _ = io.WriteString(key, digest.String())
	for _, command := range r.Setup {
		_, _ = io.WriteString(key, "\x00"+command.Script)
	}
	kept := r.Name.Tag(fmt.Sprintf("setup-%x", key.Sum(nil)))

	if !b.NoCache {
		earlier, err := remote.Image(kept, registryOptions(ctx)...)
		if err == nil {
			b.Tell("The set-up is unchanged, and is not run again.")
			return appendTopLayer(image, earlier)
		}
		// Some registries refuse any request about a repository that does not exist yet. If the login is wrong, the push says so.
		refused := statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
		if statusOf(err) != http.StatusNotFound && (!refused || b.Runner == nil) {
			return nil, fmt.Errorf("cannot look for an earlier set-up: %w", withAdvice(err, r.Name))
		}
	}
	if b.Runner == nil {
		return nil, r.Setup[0].place.Errorf("the commands run in a Job, which pulls from the registry: " +
			"add --push, or use `medusa image export` and your own builder")
	}
	if r.SetupFiles == nil {
		b.Tell("The set-up runs again whenever any file changes. To spare that, list those that it needs under setup_files.")
	}
	source := r.Name.Digest(digest.String())
	if err := push(ctx, source, staged); err != nil {
		return nil, err
	}
	result, err := b.addLayer(staged, "setup", func(layer io.Writer) error {
		collect := func(ctx context.Context, c Container) error { return b.collect(ctx, c, layer) }
		return b.Runner(ctx, r.setupJob(source.String()), collect)
	})
	if err != nil {
		return nil, err
	}
	if err := push(ctx, kept, result); err != nil {
		return nil, err
	}
	return appendTopLayer(image, result)
}

func appendTopLayer(image, other v1.Image) (v1.Image, error) {
	layers, err := other.Layers()
	if err != nil {
		return nil, err
	}
	if len(layers) == 0 {
		return nil, errors.New("the registry's copy of the set-up has no layers: replace it with --no-cache")
	}
	return appendLayer(image, "setup", layers[len(layers)-1])
}

func (r *Recipe) setupJob(image string) Job {
	command := []string{"/bin/sh", "-c", setupScript, "setup", setupFolder}
	for _, c := range r.Setup {
		command = append(command, c.place.Errorf("the command failed").Error(), c.Script)
	}
	return Job{Image: image, Architecture: r.Platform.Architecture, Command: command}
}

// collect lets the commands begin, waits for them, writes their changes as a layer, and lets the container end.
func (b *Builder) collect(ctx context.Context, c Container, layer io.Writer) error {
	if err := c.Run(ctx, "until [ -d "+setupFolder+" ]; do sleep 1; done; : >"+setupFolder+"/begin", nil); err != nil {
		return err
	}
	if err := c.Run(ctx, "until [ -e "+setupFolder+"/done ]; do sleep 1; done", nil); err != nil {
		return err
	}
	var before, after, mounts bytes.Buffer
	for name, content := range map[string]io.Writer{"before": &before, "after": &after, "mounts": &mounts} {
		if err := c.Download(ctx, setupFolder+"/"+name, content); err != nil {
			return err
		}
	}
	changes, err := compareListings(before.String(), after.String(), mounts.String())
	if err != nil {
		return err
	}
	b.Tell("Fetching what the set-up changed: %d files and folders written, %d deleted.", len(changes.written), len(changes.deleted))
	archives, err := os.Create(filepath.Join(b.Scratch, "written"))
	if err != nil {
		return err
	}
	defer archives.Close()
	if len(changes.written) > 0 {
		// Only GNU's tar can read any name from a list, so xargs passes them, and may make several archives in a row.
		// Descriptor 3 keeps stdout open, without which containerd would cut stdin short.
		// The variable, which BusyBox ignores, stops GNU's from reading a backslash as an escape.
		pack := "cd / && TAR_OPTIONS=--no-unquote xargs -0 tar -cf - --no-recursion 3>&1 >" + setupFolder + "/written"
		if err := c.Run(ctx, pack, []byte("./"+strings.Join(changes.written, "\x00./")+"\x00")); err != nil {
			return err
		}
		if err := c.Download(ctx, setupFolder+"/written", archives); err != nil {
			return err
		}
	}
	if _, err := archives.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := changes.writeLayer(layer, archives); err != nil {
		return fmt.Errorf("cannot make a layer of what the set-up changed: %w", err)
	}
	return c.Run(ctx, ": >"+setupFolder+"/collected", nil)
}
