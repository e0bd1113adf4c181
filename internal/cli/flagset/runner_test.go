package flagset

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
)

func TestPodsGetOnlyAnAddressThatTheyCanUse(t *testing.T) {
	for name, c := range map[string]struct{ url, listening, podTemplate, want string }{
		"a service":                  {url: "http://web:8080/", listening: "10.0.0.5", want: "http://web:8080"},
		"loopback":                   {url: "http://127.0.0.1:8080"},
		"localhost":                  {url: "http://localhost:8080", listening: "127.0.0.1"},
		"every address":              {url: "http://0.0.0.0:8080", listening: "0.0.0.0"},
		"loopback, and an own web":   {url: "http://[::1]:8080", listening: "10.0.0.5", want: "http://10.0.0.5:8080"},
		"only an own web":            {listening: "10.0.0.5", want: "http://10.0.0.5:8080"},
		"loopback, the node's":       {url: "http://127.0.0.1:8080", podTemplate: "spec: {hostNetwork: true}", want: "http://127.0.0.1:8080"},
		"loopback, another template": {url: "http://127.0.0.1:8080", podTemplate: "spec: {priorityClassName: low}"},
	} {
		t.Run(name, func(t *testing.T) {
			var runner Runner
			runner.Add(pflag.NewFlagSet("", pflag.ContinueOnError), RunnerKubernetes)
			runner.Environment.TaskAPI = c.url
			runner.DefaultURLTo(&net.TCPAddr{IP: net.ParseIP(c.listening), Port: 8080})
			if c.podTemplate != "" {
				runner.podTemplate = filepath.Join(t.TempDir(), "pod.yml")
				if err := os.WriteFile(runner.podTemplate, []byte(c.podTemplate), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			environment, err := runner.JobEnvironment()
			if err != nil || environment.TaskAPI != c.want {
				t.Errorf("got %q and %v, want %q", environment.TaskAPI, err, c.want)
			}
		})
	}
}
