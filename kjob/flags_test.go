package kjob

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func lookupIn(env map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}
}

func TestParseArgs(t *testing.T) {
	env := map[string]string{
		"OWN": "mine", "TOKEN": "t", "MEDUSA_CPU": "2", "MEDUSA_IMAGE": "overridden",
		"MEDUSA_POD_TEMPLATE": "never-read", "MEDUSA_SCRIPT_FILE": "never-read", "MEDUSA_ENV_FILE": "never-read",
	}
	got, err := ParseArgs(strings.Fields(`--image=i:1 -s true -n etl -e A=1,2=3 -e OWN --secret-env TOKEN --secret all
		--secret P=db:password --mount-secret tls:/tls --timeout 90 --start-timeout 2m -l team=a --shell auto`), lookupIn(env))
	expect(t, "error", err, nil)
	expect(t, "spec", got, Spec{
		Image: "i:1", Script: "true", Shell: BashOrSh, Namespace: "etl", CPU: "2", Timeout: 90 * time.Second, StartTimeout: 2 * time.Minute,
		Env: map[string]string{"A": "1,2=3", "OWN": "mine"}, SecretEnv: map[string]string{"TOKEN": "t"}, Labels: map[string]string{"team": "a"},
		Secrets: []SecretRef{{Name: "all"}, {Name: "db", Key: "password", Env: "P"}, {Name: "tls", MountPath: "/tls"}},
	})

	got, err = ParseArgs(strings.Fields("-i i:1 -- ls -l"), lookupIn(map[string]string{"MEDUSA_SCRIPT": "overridden"}))
	expect(t, "error", err, nil)
	expect(t, "spec", got, Spec{Image: "i:1", Command: []string{"ls", "-l"}})
}

func TestParseArgsRefuses(t *testing.T) {
	cases := map[string]string{
		"-s true":                    "--image is required",
		"-i i":                       "--script is required",
		"-i i --script=":             "the script is empty",
		"-i i -s echo hello":         `unexpected argument "hello"`,
		"-i i -s true -e UNSET":      "--env UNSET: no such variable",
		"-i i -s true --timeout 1d":  "like 90s",
		"-i i -s true --secret A=pw": "--secret A=...: ",
		"-i i -s true --memory 5GB":  "like 512Mi",
		"-i i -s true --imag x":      "unknown flag: --imag",
		"--help":                     "--help cannot be used in a task",
	}
	for _, flag := range []string{"script-file", "env-file", "pod-template", "kubeconfig", "context", "detach", "dry-run", "keep"} {
		cases["-i i -s true --"+flag+"=true"] = "--" + flag + " cannot be used in a task"
	}
	for args, want := range cases {
		if _, err := ParseArgs(strings.Fields(args), nil); !errors.Is(err, ErrRejected) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
