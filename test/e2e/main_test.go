// Package e2e tests the medusa command as its users meet it, with no servers.
package e2e

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func expectEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func expectContains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func sparseFile(t *testing.T, path string, size int64) {
	if err := errors.Join(os.WriteFile(path, nil, 0o644), os.Truncate(path, size)); err != nil {
		t.Fatal(err)
	}
}

// showsSecret reports whether a command has printed hunter2, which these tests use for every secret.
func showsSecret(result harness.Result) bool {
	return strings.Contains(result.Stdout+result.Stderr, "hunter2")
}

// failsWith reports whether a command has failed with an error that holds a text and no secret.
func failsWith(result harness.Result, text string) bool {
	return result.Status == 1 && strings.Contains(result.Stderr, text) && !showsSecret(result)
}
