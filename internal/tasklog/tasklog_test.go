package tasklog

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/secret"
)

func create(t *testing.T, secrets ...string) *Writer {
	w, err := Create(filepath.Join(t.TempDir(), "log"), mask.New(secrets...), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestNotesStandOnTheirOwnLineAndAreNotTheTasksOutput(t *testing.T) {
	w := create(t, "hunter2")
	_, _ = io.WriteString(w, "first\r\nthe password is hunter2 ")
	w.Notef("ended with %s", "hunter2")
	contents, _, _, _ := w.Contents()
	if got, _ := io.ReadAll(contents); string(got) != "first\r\nthe password is *** \n[medusa] ended with ***\n" {
		t.Errorf("the log holds %q", got)
	}
	if line, _ := w.LastLine(); line != "the password is hunter2" {
		t.Errorf("the last line is %q", line)
	}
	if lines := w.LastLines(); lines != "first\r\nthe password is *** " {
		t.Errorf("the last lines are %q", lines)
	}
}

func TestLastLineAtItsLimit(t *testing.T) {
	for size, kept := range map[int]bool{MaxLastLineBytes: true, MaxLastLineBytes + 1: false, 5 * MaxLastLineBytes: false} {
		w := create(t)
		_, _ = io.WriteString(w, strings.Repeat("earlier\n", 100_000)+strings.Repeat("x", size)+"\r\n")
		if line, whole := w.LastLine(); whole != kept || kept && len(line) != size {
			t.Errorf("a line of %d bytes: got %d bytes, whole %v", size, len(line), whole)
		}
	}
}

func TestAWorkerServesOnlyWhatIsSignedForThatAttempt(t *testing.T) {
	key, _ := secret.NewKey("the cluster's key")
	other, _ := secret.NewKey("another key")
	log := create(t)
	_, _ = io.WriteString(log, "hello")
	handler := Handler(key, func(int64) *Writer { return log })
	for header, want := range map[string]int{
		authorization(key, 7): http.StatusOK, authorization(key, 8): http.StatusForbidden,
		authorization(other, 7): http.StatusForbidden, "": http.StatusForbidden,
		"Signed 1." + key.Sign(signaturePurpose, "7 1"): http.StatusForbidden,
	} {
		request, response := httptest.NewRequest(http.MethodGet, "/logs/7?offset=1", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", header)
		handler.ServeHTTP(response, request)
		if response.Code != want || (want == http.StatusOK) != (response.Body.String() == "ello") {
			t.Errorf("%q: got %d %q", header, response.Code, response.Body)
		}
	}
}
