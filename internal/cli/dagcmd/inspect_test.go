package dagcmd

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func TestDetailsShowEveryFieldThatFitsOnALine(t *testing.T) {
	objects := []string{"asset_expression", "latest_dag_version", "params"}
	var want []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[rest.DAGDetails]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		alwaysNull := field.Type == reflect.TypeFor[rest.Null]()
		if name != "" && !alwaysNull && !slices.Contains(objects, name) {
			want = append(want, name)
		}
	}
	slices.Sort(want)
	got := remote.Names(dagFields(rest.DAGDetails{}), func(field remote.Field) string { return field.Name })
	if !slices.Equal(got, want) {
		t.Errorf("dagFields lists\n%v\nand the API has\n%v", got, want)
	}
}
