package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// The values of --output.
const (
	outputTable = "table"
	outputJSON  = "json"
	outputYAML  = "yaml"
	outputPlain = "plain"
)

// wantsData reports whether the result is to be printed whole, by printData, as the only thing on stdout.
func (a *app) wantsData() bool { return a.output.value == outputJSON || a.output.value == outputYAML }

func (a *app) wantsPlain() bool { return a.output.value == outputPlain }

// printData prints a value as JSON or as YAML. The YAML is made from the JSON, so that both hold the same data.
func (a *app) printData(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if a.output.value == outputYAML {
		return writeYAML(a.stdout, &text)
	}
	_, err := text.WriteTo(a.stdout)
	return err
}

// printf writes to stdout, unless a plain table has taken that. A closed pipe ends the process by itself.
func (a *app) printf(format string, args ...any) {
	out := a.stdout
	if a.onlyTable {
		out = a.stderr
	}
	_, _ = fmt.Fprintf(out, format, args...)
}

// tell writes progress and hints, which are no part of the result.
func (a *app) tell(format string, args ...any) { _, _ = fmt.Fprintf(a.stderr, format+"\n", args...) }

// expectTable keeps the sentences around a plain table off stdout, where a script would take them for records.
// Only a command that prints sentences before its table needs to call it.
func (a *app) expectTable() { a.onlyTable = a.wantsPlain() }

// table prints rows under a header, whose names are separated by "|". It prints nothing when there are no rows.
func (a *app) table(header string, rows [][]any) {
	a.expectTable()
	if len(rows) == 0 {
		return
	}
	spell := cell
	if a.wantsPlain() {
		header = strings.ToLower(strings.ReplaceAll(header, " ", "_"))
		spell = plainCell
	}
	w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ReplaceAll(header, "|", "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = spell(value)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

// twoWays is a cell that is spelt or shortened for people, and has another value in a plain table.
type twoWays struct {
	forPeople  string
	forScripts any
}

func (t twoWays) String() string { return t.forPeople }

// plainCell spells a time as one word, and a blank as a dash, so that awk counts the columns rightly.
func plainCell(value any) string {
	switch v := value.(type) {
	case twoWays:
		return plainCell(v.forScripts)
	case time.Time:
		return v.Format("2006-01-02T15:04:05.999999-07:00")
	case *time.Time:
		if v != nil {
			return plainCell(*v)
		}
	}
	return cell(strings.TrimSpace(cell(value)))
}

// cell keeps users' text on one line, and from steering the terminal.
func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return "-"
	case time.Time:
		return v.Format("2006-01-02 15:04:05 MST")
	case *time.Time:
		if v == nil {
			return "-"
		}
		return cell(*v)
	}
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprint(value))
	if text == "" {
		return "-"
	}
	return text
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// orEmpty makes a list print as [] and not as null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
