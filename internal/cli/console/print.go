package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The values of --output.
const (
	outputTable = "table"
	outputJSON  = "json"
	outputYAML  = "yaml"
	outputPlain = "plain"
)

// WantsData reports whether the result is to be printed whole, by PrintData, as the only thing on stdout.
func (c *Console) WantsData() bool {
	return c.output.Value == outputJSON || c.output.Value == outputYAML
}

// WantsPlain reports whether tables are for scripts.
func (c *Console) WantsPlain() bool { return c.output.Value == outputPlain }

// PrintData prints a value as JSON or as YAML. The YAML is made from the JSON, so that both hold the same data.
func (c *Console) PrintData(value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	if c.output.Value == outputYAML {
		return writeYAML(c.Stdout, &text)
	}
	_, err := text.WriteTo(c.Stdout)
	return err
}

// Report prints a result as data if that is wanted, and otherwise prints a line.
func (c *Console) Report(result any, format string, args ...any) error {
	if c.WantsData() {
		return c.PrintData(result)
	}
	c.Printf(format+"\n", args...)
	return nil
}

// Printf writes to stdout, or to stderr once stdout is kept for a plain table. A closed pipe ends the process by itself.
func (c *Console) Printf(format string, args ...any) {
	out := c.Stdout
	if c.onlyTable {
		out = c.Stderr
	}
	_, _ = fmt.Fprintf(out, format, args...)
}

// Tell writes a line of progress or a hint, which is no part of the result.
func (c *Console) Tell(format string, args ...any) {
	_, _ = fmt.Fprintf(c.Stderr, format+"\n", args...)
}

// ExpectTable keeps the sentences around a plain table off stdout, where a script would take them for records.
// Only a command that prints sentences before its table needs to call it.
func (c *Console) ExpectTable() { c.onlyTable = c.WantsPlain() }

// Table prints rows under a header, whose names are separated by "|". It prints nothing when there are no rows.
func (c *Console) Table(header string, rows [][]any) {
	c.ExpectTable()
	if len(rows) == 0 {
		return
	}
	format := Cell
	if c.WantsPlain() {
		header = strings.ToLower(strings.ReplaceAll(header, " ", "_"))
		format = plainCell
	}
	w := tabwriter.NewWriter(c.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.ReplaceAll(header, "|", "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = format(value)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush()
}

type shortened struct {
	forPeople  string
	forScripts any
}

func (s shortened) String() string { return s.forPeople }

// TwoWays makes a cell that has one value in a table for people, and another in a plain table.
func TwoWays(forPeople string, forScripts any) any {
	return shortened{forPeople: forPeople, forScripts: forScripts}
}

// Joined makes a cell of a list. In a plain table it has no spaces, so that it stays one column.
func Joined(names []string) any { return TwoWays(strings.Join(names, ", "), strings.Join(names, ",")) }

// plainCell writes a time as one word, and a blank as a dash, so that awk counts the columns correctly.
func plainCell(value any) string {
	switch v := value.(type) {
	case shortened:
		return plainCell(v.forScripts)
	case time.Time:
		return v.Format("2006-01-02T15:04:05.999999-07:00")
	case *time.Time:
		if v != nil {
			return plainCell(*v)
		}
	}
	return Cell(strings.TrimSpace(Cell(value)))
}

// Cell writes a value for people, and a missing or empty one as a dash.
// It replaces control characters, so that users' text stays on one line and cannot steer the terminal.
func Cell(value any) string {
	switch v := value.(type) {
	case nil:
		return "-"
	case time.Time:
		return v.Format("2006-01-02 15:04:05 MST")
	case *time.Time:
		if v == nil {
			return "-"
		}
		return Cell(*v)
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

// Plural gives a number with its noun, such as "1 run" or "2 runs".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Place gives file:line, as editors link it. The line 0 stands for the whole file.
func Place(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// OrEmpty makes a list print as [] and not as null.
func OrEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// TaskTitle gives a task's id, with the map index if the instance has one.
func TaskTitle(taskID string, mapIndex int) string {
	instance := flow.Instance{TaskID: taskID, MapIndex: mapIndex}
	return instance.Title()
}

// Unquoted gives a JSON string without its quotes, and any other JSON as it is.
func Unquoted(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // For any other JSON, this leaves text as it is.
	return text
}
