package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// printList prints objects whole as data, or else some of their fields as a table.
func PrintList(out *console.Console, objects []Object, nouns string, fields ...string) error {
	if out.WantsData() {
		return out.PrintData(console.OrEmpty(objects))
	}
	if len(objects) == 0 {
		out.Tell("There are no %s.", nouns)
	}
	ObjectTable(out, objects, fields...)
	return nil
}

func ObjectTable(out *console.Console, objects []Object, fields ...string) {
	rows := make([][]any, len(objects))
	for i, object := range objects {
		for _, field := range fields {
			rows[i] = append(rows[i], FieldValue(object, field))
		}
	}
	out.Table(strings.ToUpper(strings.Join(fields, "|")), rows)
}

var timeSuffixes = []string{"_date", "_at", "_time", "last_parsed", "run_after", "heartbeat"}

// shown gives a field as people read it.
func Shown(object Object, field string) string { return console.Cell(FieldValue(object, field)) }

// fieldValue gives a field as a table takes it.
func FieldValue(object Object, field string) any {
	if slices.ContainsFunc(timeSuffixes, func(suffix string) bool { return strings.HasSuffix(field, suffix) }) {
		if at, err := time.Parse(time.RFC3339, object.Text(field)); err == nil {
			return at.UTC()
		}
	}
	if field == "task_id" && object["map_index"] != nil {
		return InstanceTitle(object)
	}
	items, isList := object[field].([]any)
	if !isList {
		return object[field]
	}
	names := make([]string, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		named := Object(fields)
		names[i] = cmp.Or(named.Text("name"), strings.TrimSuffix(named.Text("dag_id")+"."+named.Text("task_id"), "."), fmt.Sprint(item))
	}
	return console.TwoWays(strings.Join(names, ", "), strings.Join(names, ","))
}

func ListCommand(out *console.Console, summary, path, key string, fields []string) *cobra.Command {
	return Command("list", summary, func(ctx context.Context, api *Client, _ []string) error {
		all, err := api.All(ctx, path, key)
		if err != nil {
			return err
		}
		return PrintList(out, all, key, fields...)
	})
}

// DatedFields are the columns of task instances from several runs.
var DatedFields = []string{"dag_id", "date", "dag_run_id", "task_id", "owner", "state"}

// Confirm shows what would change, and asks.
func Confirm(ctx context.Context, out *console.Console, question string, objects []Object, fields ...string) error {
	ObjectTable(out.Aside(), objects, fields...)
	return out.Confirm(ctx, question)
}

// ConfBody gives a request that has the conf under a name, if there is one.
func ConfBody(conf cmdline.Conf, flag, name string) (Object, error) {
	if conf == "" {
		return Object{}, nil
	}
	text, err := cmdline.JSONObject(flag, string(conf))
	return Object{name: text}, err
}
