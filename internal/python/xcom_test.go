package python_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/python"
)

// The values in the file were serialized by Airflow 2.10.0 and by Airflow 3.1.8, which gave the same JSON.
func TestAirflowsXComsAreShownPlainly(t *testing.T) {
	text, err := os.ReadFile("testdata/airflow_xcoms.json")
	if err != nil {
		t.Fatal(err)
	}
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"tuple":        `[1,["a"]]`,
		"set":          `[3]`,
		"frozenset":    `[3]`,
		"date":         `"2024-03-01"`,
		"utc":          `"2024-03-01T06:00:00.123457+00:00"`,
		"naive":        `"2024-03-01T06:00:00"`,
		"pendulum":     `"2024-07-01T06:00:00+02:00"`,
		"offset":       `"2024-03-01T06:00:00-03:30"`,
		"zoneinfo":     `"1960-03-01T06:00:00.500000+08:00"`,
		"plain offset": `"2024-03-01T04:00:00+00:00"`, // Airflow keeps the instant and loses the offset.
		"timedelta":    `60.5`,
		"decimal":      `["1.5","12345678901234567890"]`,
		"dataclass":    `{"rows":[{"day":"2024-03-01","pair":[1,2]}]}`,
	} {
		if got := string(python.PlainXCom(stored[name])); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAnXComThatOnlyLooksWrappedIsKept(t *testing.T) {
	for stored, want := range map[string]string{
		`{"__classname__":"a"}`: `{"__classname__":"a"}`,
		`"__classname__"`:       `"__classname__"`,
		`{"__classname__":"datetime.datetime","__version__":9,"__data__":{"at":1}}`: `{"at":1}`,
	} {
		if got := string(python.PlainXCom([]byte(stored))); got != want {
			t.Errorf("%s: got %s, want %s", stored, got, want)
		}
	}
}
