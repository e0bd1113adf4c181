package mask

import (
	"regexp"
	"slices"
	"strings"
)

// span is a part of a text, with the name that makes it a secret.
type span struct {
	start, end int
	name       string
}

var (
	// A password may hold an @ or a slash that should have been escaped, so it reaches to the last @ before the host.
	uriPassword = regexp.MustCompile(`://[^\s:/@]*:([^\s@]+(?:@[^\s@/?#,'"]*)*)@`)
	uriToken    = regexp.MustCompile(`https?://([\w-]{20,})@`)
	// bareLogin is a host or a DSN that has a login and no scheme.
	bareLogin   = regexp.MustCompile(`^[\w.-]+:([^\s/]+)@[\w.-]+(?:$|[/(]|:\d+(?:$|/))`)
	portAndPath = regexp.MustCompile(`^\d+/`)
	// assignment is a field of a query, of a connection string, of a command or of an INI file.
	assignment = regexp.MustCompile(`([\w.-]+)=(?:"([^"\n]*)"|'([^'\n]*)'|([^\s;&'"]+))`)
	// settingLine is a line of YAML or of an INI file.
	settingLine = regexp.MustCompile(`(?m)^[ \t-]*([\w.-]+)(?::| +=) +["']?([^\s"']+)["']?[ \t\r]*$`)
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
)

// embedded finds the secrets that a text gives away by its form, in their order. They may overlap.
func embedded(text string, names *names) (found []span) {
	if strings.Contains(text, "@") {
		found = logins(text)
	}
	if strings.Contains(text, "=") {
		found = append(found, namedValues(assignment, text, names)...)
	}
	if strings.Contains(text, "\n") {
		found = append(found, namedValues(settingLine, text, names)...)
	}
	if strings.Contains(text, "PRIVATE KEY-----") {
		for _, at := range privateKey.FindAllStringIndex(text, -1) {
			found = append(found, span{at[0], at[1], "private_key"})
		}
	}
	found = slices.DeleteFunc(found, func(s span) bool { return isPlaceholder(text[s.start:s.end]) })
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

func logins(text string) (found []span) {
	if strings.HasPrefix(text, "mailto:") {
		return nil
	}
	for _, pattern := range []*regexp.Regexp{uriPassword, uriToken, bareLogin} {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if !portAndPath.MatchString(text[at[2]:at[3]]) {
				found = append(found, span{at[2], at[3], "password"})
			}
		}
	}
	return found
}

// namedValues takes a pattern whose first group is a name, and of whose other groups one matches the value.
func namedValues(pattern *regexp.Regexp, text string, names *names) (found []span) {
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		name := text[at[2]:at[3]]
		if !names.isSensitive(name) || describesSecret(name) {
			continue
		}
		for group := range slices.Chunk(at[4:], 2) {
			if group[0] < group[1] {
				found = append(found, span{group[0], group[1], name})
			}
		}
	}
	return found
}

var placeholder = regexp.MustCompile(`^(\$[A-Z_]+$|\$[({]|\{\{|\{\w*\}$|%s$|%\(|\*\*\*$|[|>]-?$)`)

// isPlaceholder reports whether a text stands where a shell, a template or a format will put a secret.
func isPlaceholder(text string) bool { return placeholder.MatchString(text) }
