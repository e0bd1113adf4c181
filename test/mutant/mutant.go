// Package mutant runs a test on a Medusa that lacks one of its safeguards, to show that the test can fail.
// The sources stay as they are: the compiler is given an overlay.
package mutant

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Mutant is one replacement in one file, whose path is from the top of the repository.
type Mutant struct{ file, sound, broken string }

// The safeguards that can be removed. A condition in SQL keeps its placeholder, and always holds.
var (
	NoTermCheck  = Mutant{"internal/store/termdb/term.go", "AND term = ?", "AND 0 < ?"}
	NoLeaseCheck = Mutant{"internal/store/leasedb/lease.go", "AND lease = ? AND attempts.state", "AND 0 < ? AND attempts.state"}
	// NoRevisionCheck lets a plan through that was made before a person's change.
	NoRevisionCheck = Mutant{"internal/store/termdb/apply.go", "expected[r.ID] != r.Revision", "false"}
	NoPoolLimit     = Mutant{"internal/rules/limits.go", "{poolLimit, queueLimit}", "{queueLimit}"}
)

// MustFail runs `go test` with the arguments, and expects it to fail with a complaint in its output.
func (m Mutant) MustFail(t *testing.T, complaint string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"test", "-overlay", m.overlay(t), "-count", "1", "-timeout", "20m"}, args...)...)
	output, err := command.CombinedOutput()
	_, rest, caught := strings.Cut(string(output), complaint)
	if err == nil || !caught {
		t.Fatalf("with %q for %q, nothing said %q:\n%s", m.broken, m.sound, complaint, output)
	}
	line, _, _ := strings.Cut(rest, "\n")
	t.Log("caught: " + complaint + line)
}

func (m Mutant) overlay(t *testing.T) string {
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "..", "..", m.file)
	source, err := os.ReadFile(path)
	if err != nil || strings.Count(string(source), m.sound) != 1 {
		t.Fatalf("%s must hold %q once: %v", m.file, m.sound, err)
	}
	write := func(name string, content []byte) string {
		name = filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return name
	}
	changed := write("mutant.go", []byte(strings.Replace(string(source), m.sound, m.broken, 1)))
	overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}}) // strings always marshal
	return write("overlay.json", overlay)
}
