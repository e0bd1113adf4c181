package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Fetch gives the status and body of a page that needs no login.
func Fetch(t testing.TB, url string) (int, string) {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

// AwaitLines waits until a page has all these lines at once, and gives it.
func AwaitLines(t testing.TB, url string, lines ...string) (page string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("%s gave:\n%s", url, page)
		}
	}()
	Eventually(t, strings.Join(lines, " and "), func() bool {
		_, page = Fetch(t, url)
		shown := strings.Split(page, "\n")
		return !slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(shown, line) })
	})
	return page
}

// LoggedAddress waits for a log message, in either format, and gives its address as a URL.
func (p *Process) LoggedAddress(message string) string {
	p.t.Helper()
	return "http://" + p.Await(`msg"?[=:]"?`+message+`.*address"?[=:]"?([\d.]+:\d+)`)
}

// ExpectJSONLogs checks that there is output, and that each line of it is a log record.
func ExpectJSONLogs(t testing.TB, output string) {
	t.Helper()
	for line := range strings.SplitSeq(strings.TrimSuffix(output, "\n"), "\n") {
		var record struct{ Time, Level, Msg string }
		err := json.Unmarshal([]byte(line), &record)
		isComplete := record.Time != "" && record.Level != "" && record.Msg != ""
		if err != nil || !isComplete {
			t.Errorf("this line is no log record: %q", line)
		}
	}
}
