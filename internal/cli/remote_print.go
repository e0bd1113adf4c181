package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

// report prints a result as data, or else as a line.
func (a *app) report(result any, format string, args ...any) error {
	if a.wantsData() {
		return a.printData(result)
	}
	a.printf(format+"\n", args...)
	return nil
}

// printList prints objects whole as data, or else some of their fields as a table.
func (a *app) printList(objects []remote.Object, nouns string, fields ...string) error {
	if a.wantsData() {
		return a.printData(orEmpty(objects))
	}
	if len(objects) == 0 {
		a.tell("There are no %s.", nouns)
	}
	a.objectTable(objects, fields...)
	return nil
}

func (a *app) objectTable(objects []remote.Object, fields ...string) {
	rows := make([][]any, len(objects))
	for i, object := range objects {
		for _, field := range fields {
			rows[i] = append(rows[i], fieldValue(object, field))
		}
	}
	a.table(strings.ToUpper(strings.Join(fields, "|")), rows)
}

var timeSuffixes = []string{"_date", "_at", "_time", "last_parsed", "run_after", "heartbeat"}

// shown gives a field as people read it.
func shown(object remote.Object, field string) string { return cell(fieldValue(object, field)) }

// fieldValue gives a field as a table takes it.
func fieldValue(object remote.Object, field string) any {
	if slices.ContainsFunc(timeSuffixes, func(suffix string) bool { return strings.HasSuffix(field, suffix) }) {
		if at, err := time.Parse(time.RFC3339, object.Text(field)); err == nil {
			return at.UTC()
		}
	}
	if field == "task_id" && object["map_index"] != nil {
		return instanceTitle(object)
	}
	items, isList := object[field].([]any)
	if !isList {
		return object[field]
	}
	names := make([]string, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		named := remote.Object(fields)
		names[i] = cmp.Or(named.Text("name"), strings.TrimSuffix(named.Text("dag_id")+"."+named.Text("task_id"), "."), fmt.Sprint(item))
	}
	return twoWays{strings.Join(names, ", "), strings.Join(names, ",")}
}

// confirm shows what would change, beside the result, and asks.
func (a *app) confirm(ctx context.Context, question string, objects []remote.Object, fields ...string) error {
	(&app{stdout: a.stderr}).objectTable(objects, fields...)
	_, _ = io.WriteString(a.stderr, question+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input is a no
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		a.tell("")
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or give --yes")
	}
	return nil
}
