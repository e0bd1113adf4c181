package masking

import (
	"regexp"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/store/valuedb"
)

// Restore puts back what Shown hid, so that a client that reads, edits and writes a value does not store the stars.
func (s *Screen) Restore(name, text, stored string) (string, error) {
	return restoreText(text, s.Shown(name, stored), stored)
}

// RestoreVariable is Restore for what Variable hid.
func (s *Screen) RestoreVariable(text string, stored *valuedb.Setting) (string, error) {
	return restoreText(text, s.Variable(stored), stored.Value)
}

func restoreText(text, shown, stored string) (string, error) {
	switch {
	case text == shown:
		return stored, nil
	case shown == stored || !strings.Contains(text, mask.Hidden):
		return text, nil
	case isContainer(text) && isContainer(shown):
		restored, err := restoreValue(jsontext.Parse(text), jsontext.Parse(shown), jsontext.Parse(stored))
		return string(jsontext.Of(restored)), err
	default:
		return restoreStars(text, shown, stored)
	}
}

func isContainer(text string) bool {
	switch jsontext.Parse(text).(type) {
	case map[string]any, []any:
		return true
	default:
		return false
	}
}

// restoreValue walks the edited value beside the one that was shown and the one that is stored.
func restoreValue(value, shown, stored any) (restored any, err error) {
	switch value := value.(type) {
	case map[string]any:
		shownFields, _ := shown.(map[string]any)
		storedFields, _ := stored.(map[string]any)
		for name, field := range value {
			value[name], err = restoreValue(field, shownFields[name], storedFields[name])
			if err != nil {
				return nil, err
			}
		}
	case []any:
		shownItems, _ := shown.([]any)
		storedItems, _ := stored.([]any)
		for i := range min(len(value), len(shownItems), len(storedItems)) {
			value[i], err = restoreValue(value[i], shownItems[i], storedItems[i])
			if err != nil {
				return nil, err
			}
		}
	case string:
		if value == shown {
			return stored, nil
		}
		shownText, _ := shown.(string)
		storedText, _ := stored.(string)
		return restoreText(value, shownText, storedText)
	}
	return value, nil
}

// restoreStars fills in the stars of a text that was hidden in parts, such as a URI.
func restoreStars(text, shown, stored string) (string, error) {
	if shown == mask.Hidden {
		return text, nil
	}
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(shown), regexp.QuoteMeta(mask.Hidden), "(.+)") + "$"
	var hidden []string
	if parts, err := regexp.Compile(pattern); err == nil {
		hidden = parts.FindStringSubmatch(stored)
	}
	kept := strings.Split(text, mask.Hidden)
	if len(hidden) != len(kept) {
		return "", flow.Invalidf("it is not clear which secret each *** stands for; write the secrets out in their place")
	}
	restored := kept[0]
	for i := 1; i < len(kept); i++ {
		restored += hidden[i] + kept[i]
	}
	return restored, nil
}
