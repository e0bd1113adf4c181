package python

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const maxStackLines = 2000

var (
	dumpedFrame = regexp.MustCompile(`^  File "(.*)", line (\d+) in (.*)$`)
	// Python's faulthandler writes all but printable ASCII like this.
	dumpedRune = regexp.MustCompile(`\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})`)
)

// crash describes a child that gave no result, from the stack that it dumped, innermost frame first.
func (c *conversation) crash(message string) *flow.Problem {
	problem := &flow.Problem{File: c.request.File, Message: message}
	folder := strings.TrimSuffix(c.request.Folder, "/") + "/"
	var frames []string
	for _, line := range c.stack {
		match := dumpedFrame.FindStringSubmatch(dumpedRune.ReplaceAllStringFunc(line, unescapeRune))
		if match == nil {
			continue
		}
		file, inFolder := strings.CutPrefix(match[1], folder)
		if !inFolder {
			continue
		}
		if file == problem.File && problem.Line == 0 {
			problem.Line, _ = strconv.Atoi(match[2]) // The pattern admits only digits.
		}
		frames = append(frames, fmt.Sprintf("  File %q, line %s, in %s\n", file, match[2], match[3]))
	}
	if len(frames) > 0 {
		frames = append(frames, "Traceback (most recent call last):\n")
	}
	slices.Reverse(frames)
	problem.Traceback = strings.Join(frames, "") + message
	return problem
}

func unescapeRune(escape string) string {
	code, _ := strconv.ParseInt(escape[2:], 16, 32) // The pattern admits only hexadecimal digits.
	return string(rune(code))
}
