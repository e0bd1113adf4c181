package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// printed gives what an app with this --output writes to stdout and to stderr.
func printed(output string, write func(*app)) (string, string) {
	var stdout, stderr strings.Builder
	a := newApp(&stdout, &stderr)
	a.output.value = output
	write(a)
	return stdout.String(), stderr.String()
}

func TestYAMLKeepsTypesAndOrder(t *testing.T) {
	for given, want := range map[string]string{
		`{"z": 1, "a": [true, null, {}], "m": []}`: "z: 1\na:\n  - true\n  - null\n  - {}\nm: []",
		`{"on": 1, "<<": 2, "3": 3}`:               "\"on\": 1\n\"<<\": 2\n\"3\": 3",
		`123456789012345678901234567890`:           `123456789012345678901234567890`,
		`[1e3, 1.5E-7, -2e+21, 1.0]`:               "- 1.0e+3\n- 1.5e-7\n- -2.0e+21\n- 1.0",
		`"daily sales/load_1.py"`:                  `daily sales/load_1.py`,
	} {
		expectYAML(t, given, want)
	}
	for _, text := range []string{
		"true", "No", "y", "NULL", "~", "", "1e3", "0o17", "1_000", "12:30:45", ".inf", "2024-01-01", "=", "a: b", "a #b", "a ", "a\n", "\n b\n", "日本",
	} {
		inQuotes := `"` + strings.ReplaceAll(text, "\n", `\n`) + `"`
		expectYAML(t, inQuotes, inQuotes)
	}
}

func expectYAML(t *testing.T, given, want string) {
	t.Helper()
	var err error
	got, _ := printed(outputYAML, func(a *app) { err = a.printData(json.RawMessage(given)) })
	if err != nil || got != want+"\n" {
		t.Errorf("%s gives %q (%v), want %q", given, got, err, want)
	}
}

func TestAPlainTableHasOnlyRecordsOnStdout(t *testing.T) {
	due := time.Date(2024, 3, 1, 6, 30, 0, 0, time.UTC)
	stdout, stderr := printed(outputPlain, func(a *app) {
		a.table("DUE AT|COMMIT|NOTE", [][]any{{&due, twoWays{"ab", "abcdef"}, "one\ntwo\tthree"}, {(*time.Time)(nil), " ", nil}})
		a.printf("2 runs.\n")
	})
	const want = `due_at                     commit  note
2024-03-01T06:30:00+00:00  abcdef  one two three
-                          -       -
`
	if stdout != want || stderr != "2 runs.\n" {
		t.Errorf("stdout:\n%s\nstderr:\n%s", stdout, stderr)
	}
}
