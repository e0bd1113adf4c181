package remote

import (
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func TestDataSortsKeysAndKeepsDigitsAndText(t *testing.T) {
	var stdout strings.Builder
	request := rest.TriggerRequest{RunID: "<a&b>", Conf: []byte(`{"z": 12345678901234567890.50, "a": null}`)}
	if err := console.New(&stdout, &stdout).PrintData(Data(request)); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(stdout.String()), " ")
	const want = `{ "conf": { "a": null, "z": 12345678901234567890.50 }, "dag_run_id": "<a&b>", "logical_date": null }`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestShowReadsEveryKindOfField(t *testing.T) {
	morning := rest.Time{Time: time.Date(2024, 3, 1, 8, 0, 0, 0, time.FixedZone("CST", 8*60*60))}
	for _, c := range []struct {
		field any
		want  string
	}{
		{field: (*string)(nil), want: "-"},
		{field: new("one\ntwo"), want: "one two"},
		{field: new(0), want: "0"},
		{field: &morning, want: "2024-03-01 00:00:00 UTC"},
		{field: []string{"a", "b"}, want: "a, b"},
		{field: []string{}, want: "-"},
	} {
		if got := Show(c.field); got != c.want {
			t.Errorf("%#v is shown as %q, want %q", c.field, got, c.want)
		}
	}
}
