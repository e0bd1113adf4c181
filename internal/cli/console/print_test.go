package console

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// printed gives what a Console with this --output writes to stdout and to stderr.
func printed(output string, write func(*Console)) (string, string) {
	var stdout, stderr strings.Builder
	c := New(&stdout, &stderr)
	c.output.Value = output
	write(c)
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
		"true", "No", "y", "NULL", "~", "", "1e3", "0o17", "1_000", "12:30:45", ".inf", "2024-01-01", "=", "a: b", "a #b", "a ", "a\n",
		"\n b\n", "日本",
	} {
		inQuotes := `"` + strings.ReplaceAll(text, "\n", `\n`) + `"`
		expectYAML(t, inQuotes, inQuotes)
	}
}

func expectYAML(t *testing.T, given, want string) {
	t.Helper()
	var err error
	got, _ := printed(outputYAML, func(c *Console) { err = c.PrintData(json.RawMessage(given)) })
	if err != nil || got != want+"\n" {
		t.Errorf("%s gives %q (%v), want %q", given, got, err, want)
	}
}

func TestAPlainTableHasOnlyRecordsOnStdout(t *testing.T) {
	due := time.Date(2024, 3, 1, 6, 30, 0, 0, time.UTC)
	stdout, stderr := printed(outputPlain, func(c *Console) {
		c.Table("DUE AT|COMMIT|NOTE", [][]any{{&due, TwoWays("ab", "abcdef"), "one\ntwo\tthree"}, {(*time.Time)(nil), " ", nil}})
		c.Printf("2 runs.\n")
	})
	const want = `due_at                     commit  note
2024-03-01T06:30:00+00:00  abcdef  one two three
-                          -       -
`
	if stdout != want || stderr != "2 runs.\n" {
		t.Errorf("stdout:\n%s\nstderr:\n%s", stdout, stderr)
	}
}
