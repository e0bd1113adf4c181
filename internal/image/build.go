package image

import (
	"context"
	"io"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Builder makes images.
type Builder struct {
	// Scratch is a folder for layers, which must last as long as the image is used.
	Scratch string
	// Tell is given progress and warnings.
	Tell func(format string, args ...any)
	// Runner runs set-up commands. With none, only a set-up that the registry already has can be used.
	Runner Runner
	// NoCache runs the set-up commands although the registry has their result.
	NoCache bool
}

// Image is a built image.
type Image struct {
	Digest string

	contents *Contents
	image    v1.Image
}

// Build makes the image. It writes to the registry only to run set-up commands.
func (b *Builder) Build(ctx context.Context, c *Contents) (*Image, error) {
	image, base, err := c.pullBase(ctx)
	if err != nil {
		return nil, err
	}
	settings := c.settings(base.Config, b.Tell)
	image, err = b.addFiles(image, "files", c.early)
	if err != nil {
		return nil, err
	}
	if len(c.Setup) > 0 {
		image, err = b.setUp(ctx, c.Recipe, image, settings)
		if err != nil {
			return nil, err
		}
	}
	image, err = b.addFiles(image, "other-files", c.late)
	if err != nil {
		return nil, err
	}
	image, err = mutate.Config(image, settings)
	if err != nil {
		return nil, err
	}
	image, err = mutate.CreatedAt(image, v1.Time{Time: c.committed})
	if err != nil {
		return nil, err
	}
	digest, err := image.Digest()
	if err != nil {
		return nil, err
	}
	return &Image{Digest: digest.String(), contents: c, image: image}, nil
}

func (b *Builder) addFiles(image v1.Image, title string, files []file) (v1.Image, error) {
	if len(files) == 0 {
		return image, nil
	}
	return b.addLayer(image, title, archiveFiles(files))
}

// addLayer adds the tar that fill writes, in the image's own format, as a manifest may not mix Docker's and OCI's.
func (b *Builder) addLayer(image v1.Image, title string, fill func(io.Writer) error) (v1.Image, error) {
	format, err := image.MediaType()
	if err != nil {
		return nil, err
	}
	layerFormat := types.OCILayer
	if format == types.DockerManifestSchema2 {
		layerFormat = types.DockerLayer
	}
	archive := filepath.Join(b.Scratch, title+".tar")
	if err := writeFile(archive, fill); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(archive, tarball.WithMediaType(layerFormat))
	if err != nil {
		return nil, err
	}
	return appendLayer(image, title, layer)
}

func appendLayer(image v1.Image, title string, layer v1.Layer) (v1.Image, error) {
	history := v1.History{Created: v1.Time{Time: fileTime}, CreatedBy: "medusa image build: " + title}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: history})
}

// Push publishes the image. The tag latest moves last, when everything else is in the registry.
func (i *Image) Push(ctx context.Context) error {
	for _, tag := range i.contents.Tags() {
		if err := push(ctx, i.contents.Name.Tag(tag), i.image); err != nil {
			return err
		}
	}
	return nil
}

// Save writes the image as a file for `docker load`.
func (i *Image) Save(file string) error {
	tagged := map[name.Reference]v1.Image{}
	for _, tag := range i.contents.Tags() {
		tagged[i.contents.Name.Tag(tag)] = i.image
	}
	return writeFile(file, func(w io.Writer) error { return tarball.MultiRefWrite(tagged, w) })
}
