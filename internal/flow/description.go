package flow

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"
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

// Presentable gives a copy that has the secrets hidden and is of a bounded size. It masks before it cuts, since
// half of a secret would no longer be recognised.
func (d Description) Presentable(masker *mask.Masker) Description {
	label := func(text string) string { return truncate(masker.Text(text), maxLabelBytes) }
	shown := Description{Runtime: Runtime{Name: label(d.Runtime.Name), Version: label(d.Runtime.Version), Note: label(d.Runtime.Note)}}
	if d.Fields != nil {
		shown.Fields = map[string]json.RawMessage{}
		for _, name := range firstNames(d.Fields) {
			shown.Fields[label(name)] = masker.JSON(name, d.Fields[name])
		}
		truncateFields(shown.Fields)
		if dropped := len(d.Fields) - maxEntries; dropped > 0 {
			shown.Fields["…"] = jsontext.Of(fmt.Sprintf("[truncated: %d more fields]", dropped))
		}
	}
	if d.Links != nil {
		shown.Links = map[string]string{}
		for _, name := range firstNames(d.Links) {
			link := masker.Text(d.Links[name])
			if len(link) > maxLinkBytes {
				link = "" // A part of a URL would lead somewhere else.
			}
			shown.Links[label(name)] = link
		}
	}
	return shown
}

// SecretsInFields gives the distinct secrets that template fields hold under sensitive names, or in URIs.
func SecretsInFields(fields map[string]json.RawMessage) (secrets []string) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		secrets = append(secrets, mask.Distinct(name, string(fields[name]))...)
	}
	return secrets
}

func firstNames[V any](entries map[string]V) []string {
	names := slices.Sorted(maps.Keys(entries))
	return names[:min(len(names), maxEntries)]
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
		fields[name] = jsontext.Of(truncate(text, share))
	}
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s… [truncated: %d bytes in all]", strings.ToValidUTF8(text[:limit], ""), len(text))
}
