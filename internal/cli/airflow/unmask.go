package airflow

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
)

// mask is what Airflow puts in place of a secret, also in the middle of a text.
const mask = "***"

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

// unmasker replaces each secret that Airflow has masked in one setting with what Medusa has stored in the same place.
// It lists each such secret in the report.
type unmasker struct {
	report     *Report
	kind, name string
	// incomplete is set once Medusa had nothing to put in place of a secret.
	incomplete bool
}

// isMasked also enters a masked text in the report.
func (u *unmasker) isMasked(path, text string, isStored bool) bool {
	if !strings.Contains(text, mask) {
		return false
	}
	u.report.Withheld = append(u.report.Withheld, Withheld{Kind: u.kind, Name: u.name, Field: path, Kept: isStored})
	if !isStored {
		u.incomplete = true
	}
	return true
}

// text unmasks a text as a whole.
func (u *unmasker) text(field, theirs string, stored *string) *string {
	if u.isMasked(field, theirs, stored != nil) {
		return stored
	}
	return &theirs
}

// jsonOrText unmasks a JSON object or array value by value, and any other text as a whole.
func (u *unmasker) jsonOrText(field, theirs string, stored *string) *string {
	parsed := settings.Decode([]byte(theirs))
	_, isObject := parsed.(map[string]any)
	_, isArray := parsed.([]any)
	if !isObject && !isArray {
		return u.text(field, theirs, stored)
	}
	before := settings.Decode([]byte(remote.Value(stored)))
	unmasked := u.value(field, parsed, before)
	if reflect.DeepEqual(unmasked, before) {
		return stored // Airflow 3 changes the layout of JSON, which is no reason to store it again.
	}
	if !strings.Contains(theirs, mask) {
		return &theirs
	}
	text, _ := json.Marshal(unmasked) // The value was read from JSON.
	return new(string(text))
}

// value unmasks a user's JSON value of any shape, in place. A key whose secret stays unknown is removed.
func (u *unmasker) value(path string, theirs, stored any) any {
	switch theirs := theirs.(type) {
	case string:
		if u.isMasked(path, theirs, stored != nil) {
			return stored
		}
	case map[string]any:
		before, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(theirs)) {
			unmasked := u.value(path+"."+key, theirs[key], before[key])
			if unmasked == nil && theirs[key] != nil {
				delete(theirs, key)
				continue
			}
			theirs[key] = unmasked
		}
	case []any:
		before, _ := stored.([]any)
		if len(before) != len(theirs) { // The items cannot be paired up.
			before = make([]any, len(theirs))
		}
		for n := range theirs {
			theirs[n] = u.value(path+"."+strconv.Itoa(n), theirs[n], before[n])
		}
	}
	return theirs
}
