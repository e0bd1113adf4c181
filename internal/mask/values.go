package mask

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
)

var plainName = regexp.MustCompile(`^[\w.-]{1,100}$`)

// eachValue passes each key, string and number of a JSON value through edit, with the names that it stands under.
func eachValue(value json.RawMessage, judge *names, edit func(text string, names []string, at jsontext.Place) string) json.RawMessage {
	// A pod's environment is a list of {"name": ..., "value": ...}, so there the name is not a key.
	variable := ""
	// Nor is it in a list of arguments or of pairs, where it is the item before.
	before := ""
	pairs := sync.OnceValue(func() map[[2]string]bool {
		found := map[[2]string]bool{}
		collectPairs(jsontext.Parse(string(value)), found)
		return found
	})
	isNamedBy := func(name, item string) bool {
		if !plainName.MatchString(name) || !judge.isSurelySecret(name) {
			return false
		}
		if strings.HasPrefix(name, "-") {
			return !switchFlag.MatchString(name) && !strings.HasPrefix(item, "-") && !isPlaceholder(item)
		}
		return pairs()[[2]string{name, item}]
	}
	return jsontext.Edit(value, func(text string, at jsontext.Place) string {
		names := at.Keys
		name := before
		before = ""
		switch {
		case at.IsKey || len(names) == 0:
		case names[len(names)-1] == "":
			before = text
			if isNamedBy(name, text) {
				names = append(slices.Clip(names), name)
				before = ""
			}
		case slices.Contains([]string{"name", "key"}, strings.ToLower(names[len(names)-1])):
			variable = text
		case strings.EqualFold(names[len(names)-1], "value") && variable != "":
			names = append(slices.Clip(names), variable)
			variable = ""
		}
		return edit(text, names, at)
	})
}

// collectPairs finds the lists of two texts that are items of a list. Any other list may well be one of column names.
func collectPairs(value any, found map[[2]string]bool) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			collectPairs(field, found)
		}
	case []any:
		for _, item := range value {
			pair, _ := item.([]any)
			if len(pair) == 2 {
				found[[2]string{textOf(pair[0]), textOf(pair[1])}] = true
			}
			collectPairs(item, found)
		}
	}
}

func textOf(value any) string {
	if number, isNumber := value.(json.Number); isNumber {
		return number.String()
	}
	text, _ := value.(string)
	return text
}
