package image

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/medusa-scheduler/medusa/internal/version"
)

func registryOptions(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithUserAgent("medusa/" + version.Version),
	}
}

// pullBase reads the base's manifest and settings. Its layers are fetched only if they must be copied.
func (r *Recipe) pullBase(ctx context.Context) (v1.Image, *v1.ConfigFile, error) {
	unreadable := func(err error) error {
		return r.basePlace.Errorf("cannot read %s: %w", r.Base, withAdvice(err, r.Base.Context()))
	}
	base, err := remote.Image(r.Base, append(registryOptions(ctx), remote.WithPlatform(r.Platform))...)
	if err != nil {
		return nil, nil, unreadable(err)
	}
	config, err := base.ConfigFile()
	if err != nil {
		return nil, nil, unreadable(err)
	}
	if config.OS != r.Platform.OS || config.Architecture != r.Platform.Architecture {
		return nil, nil, r.basePlace.Errorf("%s is for %s/%s and not %s: choose another, or set platform",
			r.Base, config.OS, config.Architecture, r.Platform)
	}
	return base, config, nil
}

func push(ctx context.Context, to name.Reference, image v1.Image) error {
	if err := remote.Write(to, image, registryOptions(ctx)...); err != nil {
		return fmt.Errorf("cannot push to %s: %w", to.Context(), withAdvice(err, to.Context()))
	}
	return nil
}

func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}

func withAdvice(err error, repository name.Repository) error {
	switch statusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the registry refuses; check the name, and log in as with `docker login %s` (%w)", repository.RegistryStr(), err)
	case http.StatusNotFound:
		return fmt.Errorf("the registry does not have it; check the name and the tag (%w)", err)
	}
	return err
}
