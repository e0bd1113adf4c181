package flow

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// The bounds on what is kept of a Description.
const (
	maxFieldBytes     = 64 << 10
	maxAllFieldsBytes = 256 << 10
	maxLinkBytes      = 8 << 10
	maxLabelBytes     = 1 << 10 // a name, or a part of a Runtime
	maxEntries        = 200     // fields, and likewise links
)

// Description is what Python tells about an attempt, for people to see. A part that is nil or zero was not given.
type Description struct {
	Runtime Runtime `json:"runtime,omitzero"`
	// Fields are the operator's rendered template fields.
	Fields map[string]json.RawMessage `json:"fields,omitzero"`
	// Links are the URLs of the operator's extra links, by name. One that has no URL is empty.
	Links map[string]string `json:"links,omitzero"`
}

// WithLinks gives a copy that has further links, in the place of any with the same names.
func (d Description) WithLinks(links map[string]string) Description {
	if len(links) == 0 {
		return d
	}
	all := map[string]string{}
	maps.Copy(all, d.Links)
	maps.Copy(all, links)
	d.Links = all
	return d
}

// Masker hides secrets in a text.
type Masker func(text string, secrets []string) string

// Presentable gives a copy that has the secrets hidden and is of a bounded size. It masks before it cuts, since
// half of a secret would no longer be recognised.
func (d Description) Presentable(mask Masker, secrets []string) Description {
	hide := func(text string) string { return mask(text, secrets) }
	label := func(text string) string { return truncate(hide(text), maxLabelBytes) }
	shown := Description{Runtime: Runtime{Name: label(d.Runtime.Name), Version: label(d.Runtime.Version), Note: label(d.Runtime.Note)}}
	if d.Fields != nil {
		shown.Fields = map[string]json.RawMessage{}
		for _, name := range firstNames(d.Fields) {
			shown.Fields[label(name)] = maskField(name, d.Fields[name], hide)
		}
		truncateFields(shown.Fields)
		if dropped := len(d.Fields) - maxEntries; dropped > 0 {
			shown.Fields["…"] = JSONText(fmt.Sprintf("[truncated: %d more fields]", dropped))
		}
	}
	if d.Links != nil {
		shown.Links = map[string]string{}
		inURLs := withURLSpellings(mask, secrets)
		for _, name := range firstNames(d.Links) {
			link := mask(d.Links[name], inURLs)
			if len(link) > maxLinkBytes {
				link = "" // A part of a URL would lead somewhere else.
			}
			shown.Links[label(name)] = link
		}
	}
	return shown
}

// maskField passes each text through hide, and hides whole the values that stand under a sensitive name.
func maskField(field string, value json.RawMessage, hide func(string) string) json.RawMessage {
	// A pod's environment is a list of {"name": ..., "value": ...}, so there the name is not a key.
	variable := ""
	return editTexts(value, func(text string, at place) string {
		if at.isKey || text == "" {
			return hide(text)
		}
		name := field + " " + strings.Join(at.keys, " ")
		switch {
		case strings.HasSuffix(name, " name"):
			variable = text
		case strings.HasSuffix(name, " value"):
			name += " " + variable
		}
		if Sensitive(name) {
			return Hidden
		}
		return hide(text)
	})
}

func firstNames[V any](entries map[string]V) []string {
	names := slices.Sorted(maps.Keys(entries))
	return names[:min(len(names), maxEntries)]
}

func withURLSpellings(mask Masker, secrets []string) []string {
	all := slices.Clone(secrets)
	for _, secret := range secrets {
		if mask(secret, []string{secret}) == secret {
			continue // It is too short to hide, however it is spelt.
		}
		inQuery := url.QueryEscape(secret)
		strict := strings.ReplaceAll(inQuery, "+", "%20")
		// Python's quote leaves slashes alone.
		all = append(all, inQuery, strict, strings.ReplaceAll(strict, "%2F", "/"))
	}
	return all
}

// truncateFields shares the room out from the smallest field up, so that only the largest ones are cut.
func truncateFields(fields map[string]json.RawMessage) {
	names := slices.Sorted(maps.Keys(fields))
	slices.SortStableFunc(names, func(a, b string) int { return len(fields[a]) - len(fields[b]) })
	room := maxAllFieldsBytes
	for i, name := range names {
		share := min(maxFieldBytes, room/(len(names)-i))
		value := fields[name]
		room -= min(len(value), share)
		if len(value) <= share {
			continue
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // A string is cut as text, and anything else as its JSON.
		fields[name] = JSONText(truncate(text, share))
	}
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… [truncated: %d bytes in all]", strings.ToValidUTF8(text[:limit], ""), len(text))
}
