package tasklog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var errorWords = regexp.MustCompile(`(?i)error|exception|fatal|panic|fail|denied|not found`)

// ErrorLine picks the line of a failure's output that most likely says what went wrong.
func ErrorLine(lastLines string) (last string) {
	for _, line := range slices.Backward(strings.Split(Plain(lastLines), "\n")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[medusa]") {
			continue
		}
		if errorWords.MatchString(line) {
			return line
		}
		last = cmp.Or(last, line)
	}
	return last
}

var terminalEscape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)

// Plain drops the codes that colour a terminal.
func Plain(text string) string { return terminalEscape.ReplaceAllString(text, "") }
