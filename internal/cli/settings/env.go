package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// envEntries takes what lies between the = and any comment as the value, quotes included, as Airflow does.
func envEntries(content []byte) (map[string]json.RawMessage, error) {
	entries := map[string]json.RawMessage{}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	for i, line := range strings.Split(text, "\n") {
		name, rest, found := strings.Cut(line, "=")
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		switch {
		case name == "" && !found, strings.HasPrefix(name, "#"):
			continue // The line is blank, or a comment.
		case name == "" || !found:
			return nil, fmt.Errorf("line %d must look like NAME=VALUE", i+1)
		case entries[name] != nil:
			return nil, fmt.Errorf("line %d gives %s a second value", i+1, name)
		}
		value, err := withoutComment(rest)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		entries[name] = []byte(encode(value, ""))
	}
	return entries, nil
}

var (
	// enclosed matches a value's start that is in quotes, or is a JSON object or list. A # within that is text.
	enclosed = regexp.MustCompile(`^\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|[{\[](?:"(?:[^"\\]|\\.)*"|'[^']*'|[^#"'])*[}\]])`)
	hashMark = regexp.MustCompile(`[ \t]+#.?`)
)

// withoutComment also drops the spaces around a value.
func withoutComment(rest string) (string, error) {
	start := len(enclosed.FindString(rest))
	at := hashMark.FindStringIndex(rest[start:])
	if at == nil {
		return strings.Trim(rest, " \t"), nil
	}
	mark := rest[start+at[0] : start+at[1]]
	mayBeAWord := strings.HasPrefix(mark, " #") && strings.Trim(mark, " \t#") != ""
	followsEnclosed := start > 0 && at[0] == 0
	if mayBeAWord && !followsEnclosed {
		return "", errors.New("its # may begin a comment, or a word of the value; put a space after a comment's #, " +
			"or give the value in a JSON or YAML file")
	}
	return strings.Trim(rest[:start+at[0]], " \t"), nil
}
