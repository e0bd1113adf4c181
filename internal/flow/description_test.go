package flow_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func TestSecretsAreHiddenHoweverTheyAreSpelt(t *testing.T) {
	shown := flow.Description{
		Runtime: flow.Runtime{Note: `a"b c/é`},
		Fields:  map[string]json.RawMessage{"f": []byte(`{"z": "x a\"b c/\u00e9", "a\"b c/é" : [9912345, 1.50, null, "<kept>"]}`)},
		Links:   map[string]string{"l": "https://h/a%22b%20c/%C3%A9?q=a%22b+c%2F%C3%A9"},
	}.Presentable(mask.New(`a"b c/é`, "12345"))
	got := fmt.Sprintf("%s %s %s", shown.Runtime.Note, shown.Fields["f"], shown.Links["l"])
	if want := `*** {"z": "x ***", "***" : ["99***", 1.50, null, "<kept>"]} https://h/***?q=***`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesUnderSensitiveNamesAreHidden(t *testing.T) {
	for _, c := range []struct{ field, value, want string }{
		{"api_token", `"x"`, `"***"`},
		{"password", `null`, `null`},
		{"env", `{"DB_PASSWORD":1234,"secrets":{"a":["x",""]},"DAY":"x"}`, `{"DB_PASSWORD":"***","secrets":{"a":["***",""]},"DAY":"x"}`},
		{"env_vars", `[{"name":"TOKEN","value":"x"},{"name":"DAY","value":"x"}]`, `[{"name":"TOKEN","value":"***"},{"name":"DAY","value":"x"}]`},
	} {
		shown := flow.Description{Fields: map[string]json.RawMessage{c.field: []byte(c.value)}}.Presentable(mask.New())
		if got := string(shown.Fields[c.field]); got != c.want {
			t.Errorf("%s: got %s, want %s", c.field, got, c.want)
		}
	}
}

func TestOnlyHugeFieldsAreCut(t *testing.T) {
	fields := map[string]json.RawMessage{"small": []byte(`[1]`), "list": []byte("[" + strings.Repeat("1,", 1<<16) + "1]")}
	for i := range 300 {
		fields[fmt.Sprint("text", i)] = jsontext.Of(strings.Repeat("é secret", 2000))
	}
	shown := flow.Description{Fields: fields, Links: map[string]string{"l": "https://h/" + strings.Repeat("x", 1<<20)}}.Presentable(mask.New("secret"))
	whole, err := json.Marshal(shown)
	if err != nil || len(whole) > 300<<10 || strings.Contains(string(whole), "é s") || shown.Links["l"] != "" {
		t.Errorf("%d bytes are kept, with the error %v: %.300s", len(whole), err, whole)
	}
	for name, ending := range map[string]string{"small": "[1]", "list": `[truncated: 131075 bytes in all]"`, "text0": `[truncated: 12000 bytes in all]"`, "…": `102 more fields]"`} {
		if got := string(shown.Fields[name]); !strings.HasSuffix(got, ending) {
			t.Errorf("%s ends with %s, want %s", name, got[max(0, len(got)-50):], ending)
		}
	}
}

func TestBlanksAreFilledInValuesAndNotInKeys(t *testing.T) {
	task := &flow.Task{
		Command: &flow.Command{Macros: []string{"ds", "run_id"}},
		Fields:  map[string]json.RawMessage{"env": []byte(`{"{{ ds }}":["{{ ds }} {{ run_id }} {{ ts }}"]}`)},
	}
	version, run := &flow.Version{DAG: &flow.DAG{}}, &flow.Run{Name: `a"b`, LogicalDate: new(time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))}
	if got, want := string(version.DefinedFields(task, run)["env"]), `{"{{ ds }}":["2024-03-01 a\"b {{ ts }}"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := version.DefinedFields(task, &flow.Run{}); got != nil {
		t.Errorf("a run with no date has the fields %s", got)
	}
}

func TestOnlyWebAndSiteLinksAreSafe(t *testing.T) {
	for link, want := range map[string]bool{
		"https://h/x?y": true, "HTTP://h": true, "/dags/d": true,
		"": false, "javascript:void(0)": false, " javascript:void(0)": false, "data:text/html,x": false, "ftp://h": false,
		"//h/x": false, `/\h`: false, "/\t/h": false, "http:x": false, "dags/d": false,
	} {
		if flow.SafeLink(link) != want {
			t.Errorf("%q: want %t", link, want)
		}
	}
}
