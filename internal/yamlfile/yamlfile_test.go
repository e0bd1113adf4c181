package yamlfile_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/yamlfile"
)

type route struct {
	To      []string
	Retries int
	Wait    time.Duration `yaml:"wait_for"`
	Loud    *bool
}

type file struct {
	Version string
	Routes  []route
	Labels  map[string]string
}

func decode(text string) (f file, top yamlfile.Value, err error) {
	top, err = yamlfile.Parse("f.yml", []byte(text))
	if err == nil {
		err = top.Decode(&f)
	}
	return f, top, err
}

const sample = `version: 1.10
routes:
  - &first {to: a, retries: 2, wait_for: 5m, loud: yes}

  - <<: *first
    to: [b, c]
labels: {id: 007}
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := file{"1.10", []route{{[]string{"a"}, 2, 5 * time.Minute, new(true)}, {[]string{"b", "c"}, 2, 5 * time.Minute, new(true)}}, map[string]string{"id": "007"}}
	utf16 := "\xff\xfe" + strings.Join(strings.Split(sample, ""), "\x00") + "\x00"
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), "---\n" + sample + "---\n", utf16} {
		if got, _, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	if got, _, err := decode("# nothing\n"); err != nil || !reflect.DeepEqual(got, file{}) {
		t.Errorf("an empty file gave %+v, %v", got, err)
	}
}

func TestErrorsNameThePlaceAndNoValue(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"routes:\n- to: a\n  retrys: hunter2": "f.yml:3: routes[0].retrys: unknown key; did you mean retries?",
		"Version: hunter2":                    "f.yml:1: Version: unknown key; did you mean version?",
		"{password:hunter2}":                  "f.yml:1: (key): unknown key; the keys here are labels, routes, version",
		"routes:\n- retries: hunter2":         "f.yml:2: routes[0].retries: it must be a whole number",
		"routes:\n- retries: 1.5":             "f.yml:2: routes[0].retries: it must be a whole number",
		"routes:\n- wait_for: 5":              "f.yml:2: routes[0].wait_for: it must be a length of time",
		"routes:\n- loud: hunter2":            "f.yml:2: routes[0].loud: it must be true or false",
		"routes: {to: hunter2}":               "f.yml:1: routes: it must be a list",
		"version: [hunter2]":                  "f.yml:1: version: it must be a single value",
		"version:hunter2":                     "f.yml:1: it must be keys with values",
		"version: a\nversion: hunter2":        "f.yml:2: version: it is already set on line 1",
		"version: *hunter2":                   "f.yml:1: not valid YAML: a value starts with *",
		"labels:\n  a: !hunter2":              "f.yml:2: a value starts with !",
		"# top\nversion: a\nroutes:\n  - to: a\n - to: hunter2\nlabels: {}\n": "f.yml:5: not valid YAML",
		"labels:\n\ta: hunter2":                 "f.yml:2: not valid YAML: found character that cannot start any token; indent with spaces",
		"routes:\n- to: *.hunter2":              "f.yml:2: not valid YAML: did not find expected alphabetic or numeric character; put a value that starts with *",
		"version: a\n---\nversion: hunter2":     "f.yml:3: a second document",
		"labels: &a {b: *a}":                    "nested too deeply",
		bomb:                                    "aliases repeat too much",
		strings.Repeat("#", yamlfile.MaxSize+1): "larger than the limit of 1 MiB",
	} {
		if _, _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q gave %v, want %s", text, err, want)
		}
	}
}

func TestACallersErrorHasThePlace(t *testing.T) {
	_, top, _ := decode(sample)
	for want, value := range map[string]yamlfile.Value{
		"f.yml:6: routes[1].to[1]: no": top.Key("routes").Index(1).Key("to").Index(1),
		"f.yml:5: routes[1].from: no":  top.Key("routes").Index(1).Key("from"),
	} {
		if got := value.Errorf("no").Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := yamlfile.Read(filepath.Join(t.TempDir(), "none.yml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}
