package airflow

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
)

// stars is what Airflow puts in place of a secret, also in the middle of a text.
const stars = "***"

// Withheld is a secret that Airflow's API did not give.
type Withheld struct {
	// Kind is Variable or Connection.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Field is a path such as password or extra.token.
	Field string `json:"field"`
	// Kept is set if Medusa has a value for it already, which stays.
	Kept bool `json:"kept"`
}

// convert gives the setting to store for one of Airflow's, or nil if there is none to be had.
type convert func(ctx context.Context, theirs, stored remote.Object) (remote.Object, error)

func (i *Import) copySettings(ctx context.Context) error {
	for _, each := range []struct {
		kind    settings.Kind
		tally   *settings.Tally
		convert convert
	}{
		{settings.Pools, &i.report.Pools, func(_ context.Context, pool, _ remote.Object) (remote.Object, error) { return pool, nil }},
		{settings.Variables, &i.report.Variables, i.variable},
		{settings.Connections, &i.report.Connections, i.connection},
	} {
		i.Progress(each.kind.Noun+"s", 0)
		if err := i.noteRefusal(each.kind.Noun+"s", i.copyKind(ctx, each.kind, each.tally, each.convert)); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(each.tally.Refused)) {
			i.report.Errors = append(i.report.Errors, each.kind.Noun+" "+name+": "+each.tally.Refused[name])
		}
	}
	return nil
}

func (i *Import) copyKind(ctx context.Context, k settings.Kind, tally *settings.Tally, convert convert) error {
	theirs, err := list[remote.Object](ctx, i.From, "/"+k.Collection, k.Collection, "id")
	if err != nil {
		return err
	}
	stored, err := k.Stored(ctx, i.To)
	if err != nil {
		return err
	}
	for _, each := range theirs {
		name := each.Text(k.Key)
		setting, err := convert(ctx, each, stored[name])
		if setting == nil {
			tally.Skipped = append(tally.Skipped, name)
		} else {
			setting[k.Key] = name
			err = k.Put(ctx, i.To, setting, stored[name], i.DryRun, tally)
		}
		if err := i.noteRefusal(k.Noun+" "+name, err); err != nil {
			return err
		}
	}
	return nil
}

// variable leaves out one that has holes, since a task fails more clearly without it.
func (i *Import) variable(ctx context.Context, theirs, stored remote.Object) (remote.Object, error) {
	key := theirs.Text("key")
	if _, listed := theirs["value"]; !listed { // as in early Airflow 2
		if err := i.From.call(ctx, http.MethodGet, remote.Path("variables", key), nil, &theirs); err != nil {
			return nil, err
		}
	}
	m := mender{Import: i, kind: "Variable", name: key}
	if theirs["value"] == nil { // Airflow could not decrypt it
		theirs["value"] = stars
	}
	theirs["value"] = m.text("value", theirs.Text("value"), stored["value"])
	if m.holes {
		return nil, nil
	}
	return theirs, nil
}

func (i *Import) connection(ctx context.Context, theirs, stored remote.Object) (remote.Object, error) {
	id := theirs.Text("connection_id")
	m := mender{Import: i, kind: "Connection", name: id}
	if i.From.major == 2 {
		// Its list has no extras, and nothing says whether there is a password.
		if err := i.From.call(ctx, http.MethodGet, remote.Path("connections", id), nil, &theirs); err != nil {
			return nil, err
		}
		if _, given := theirs["password"]; !given {
			theirs["password"] = stars
		}
	}
	connection := remote.Object{"conn_type": theirs["conn_type"], "port": theirs["port"]}
	connection["password"] = m.value("password", theirs["password"], stored["password"])
	for _, field := range []string{"description", "host", "login", "schema"} {
		connection[field] = theirs[field]
	}
	if extra := theirs.Text("extra"); extra != "" {
		connection["extra"] = m.text("extra", extra, stored["extra"])
	}
	return connection, nil
}

// mender fills what Airflow has masked in one setting with what Medusa has there, and lists it.
type mender struct {
	*Import
	kind, name string
	// holes is set once something could not be filled.
	holes bool
}

// text mends a text that may be JSON.
func (m *mender) text(field, theirs string, stored any) any {
	wrapped := func(text any) any {
		source, _ := text.(string)
		object, _ := remote.Parse([]byte(`{"": ` + source + "}"))
		return object[""]
	}
	switch parsed := wrapped(theirs).(type) {
	case map[string]any, []any:
		before := wrapped(stored)
		mended := m.value(field, parsed, before)
		if reflect.DeepEqual(mended, before) {
			return stored // Airflow 3 lays JSON out anew
		} else if !strings.Contains(theirs, stars) {
			return theirs
		}
		text, _ := json.Marshal(mended) // it was read from JSON
		return string(text)
	}
	return m.value(field, theirs, stored)
}

func (m *mender) value(path string, theirs, stored any) any {
	switch theirs := theirs.(type) {
	case string:
		if strings.Contains(theirs, stars) {
			m.report.Withheld = append(m.report.Withheld, Withheld{m.kind, m.name, path, stored != nil})
			m.holes = m.holes || stored == nil
			return stored
		}
	case map[string]any:
		before, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(theirs)) {
			if mended := m.value(path+"."+key, theirs[key], before[key]); mended != nil || theirs[key] == nil {
				theirs[key] = mended
			} else {
				delete(theirs, key)
			}
		}
	case []any:
		before, _ := stored.([]any)
		if len(before) != len(theirs) { // then no item is known to be the same one
			before = make([]any, len(theirs))
		}
		for n := range theirs {
			theirs[n] = m.value(path+"."+strconv.Itoa(n), theirs[n], before[n])
		}
	}
	return theirs
}
