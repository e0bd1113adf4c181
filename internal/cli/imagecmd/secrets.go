package imagecmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// secretPrefix marks a second copy of each Secret's variables. The build's account may not read Secrets, so the
// container's environment is the only place that has their values, and the mark tells them from its other variables.
const secretPrefix = "MEDUSA_SETUP_SECRET_"

// markedCopies gives the container's envFrom for those copies, as JSON.
func markedCopies(secretNames []string) []byte {
	sources := []map[string]any{}
	for _, name := range secretNames {
		sources = append(sources, map[string]any{"prefix": secretPrefix, "secretRef": map[string]string{"name": name}})
	}
	return jsontext.Of(sources)
}

// readSecrets gives the values of the marked variables, and the secrets within them, such as a URL's password.
func (c jobContainer) readSecrets(ctx context.Context) ([]string, error) {
	environment, err := c.exec(ctx, []string{"cat", "/proc/self/environ"}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot learn which values of --setup-secret to hide, so the commands were not run: %w", err)
	}
	var secrets []string
	for entry := range strings.SplitSeq(environment, "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, secretPrefix) {
			secrets = append(secrets, mask.In(mask.Always, value)...)
		}
	}
	return secrets, nil
}
