package dagfolder

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

const (
	ignoreFileName = ".airflowignore"
	// matchTimeout stops a regular expression that backtracks without end.
	matchTimeout = time.Second
)

// ignoreRule is one line of an ignore file.
type ignoreRule struct {
	// matches is given a path relative to the DAG folder.
	matches func(name string, isFolder bool) bool
	negated bool
}

type ignoreFile struct {
	rules    []ignoreRule
	problems []flow.Problem
}

var hideEverything = &ignoreFile{rules: []ignoreRule{{matches: func(string, bool) bool { return true }}}}

// ignoreFiles holds each folder's ignore file.
type ignoreFiles map[string]*ignoreFile

// hide says whether a file, or any folder above it, is ignored. The last rule that matches decides.
func (files ignoreFiles) hide(file string) bool {
	var rules []ignoreRule
	name := "."
	for part := range strings.SplitSeq(file, "/") {
		if own := files[name]; own != nil {
			rules = append(rules, own.rules...)
		}
		name = path.Join(name, part)
		hidden := false
		for _, rule := range rules {
			if rule.matches(name, name != file) {
				hidden = !rule.negated
			}
		}
		if hidden {
			return true
		}
	}
	return false
}

func parseIgnoreFile(name, content string, airflowVersion int) *ignoreFile {
	file := new(ignoreFile)
	content = strings.TrimPrefix(content, "\uFEFF")
	content = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content)
	for i, line := range strings.Split(content, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		report := func(err error) {
			message := fmt.Sprintf("the pattern %q has no effect: %v", line, err)
			file.problems = append(file.problems, flow.Problem{File: name, Line: i + 1, Message: message})
		}
		rule, err := parseRule(line, path.Dir(name), airflowVersion, report)
		if err != nil {
			report(err)
			continue
		}
		file.rules = append(file.rules, rule)
	}
	return file
}

// parseRule reads a glob for Airflow 3, and otherwise a regular expression. A line that is no valid regular
// expression, but looks like a glob, is read as a glob.
func parseRule(line, folder string, airflowVersion int, report func(error)) (ignoreRule, error) {
	if airflowVersion == 3 {
		return globRule(line, folder)
	}
	rule, err := regexpRule(line, report)
	if err != nil && looksLikeGlob(line) {
		return globRule(line, folder)
	}
	return rule, err
}

func looksLikeGlob(line string) bool {
	return strings.ContainsAny(line, "*?") && !strings.ContainsAny(line, "()|^$")
}

// regexpRule searches the whole path from the DAG folder down, even for a nested ignore file, as Airflow does.
// Go's own engine lacks the look-aheads that Python's users write.
func regexpRule(line string, report func(error)) (ignoreRule, error) {
	pattern, err := regexp2.Compile(line, regexp2.RE2)
	if err != nil {
		return ignoreRule{}, err
	}
	pattern.MatchTimeout = matchTimeout
	tooSlow := false
	return ignoreRule{matches: func(name string, _ bool) bool {
		if tooSlow {
			return false
		}
		matched, err := pattern.MatchString(name)
		tooSlow = err != nil
		if tooSlow {
			report(errors.New("it takes too long to match"))
		}
		return matched
	}}, nil
}

// globRule reads a line as git does in a .gitignore that lies in folder.
func globRule(line, folder string) (ignoreRule, error) {
	glob, negated := strings.CutPrefix(line, "!")
	glob, foldersOnly := strings.CutSuffix(glob, "/")
	if glob == "" {
		return ignoreRule{}, errors.New("it names nothing")
	}
	prefix := "(?:^|/)"
	if strings.Contains(glob, "/") {
		prefix = "^"
		if folder != "." {
			prefix += regexp.QuoteMeta(folder + "/")
		}
	}
	pattern, err := regexp.Compile("(?s)" + prefix + translateGlob(strings.TrimPrefix(glob, "/")) + "$")
	if err != nil {
		return ignoreRule{}, errors.New("it is not a valid glob")
	}
	return ignoreRule{negated: negated, matches: func(name string, isFolder bool) bool {
		return (isFolder || !foldersOnly) && pattern.MatchString(name)
	}}, nil
}

var globToken = regexp.MustCompile(`\\.|\[[!^]?\]?[^\]]*\]|\*+|.`)

// translateGlob gives a regular expression, which is invalid if the glob is.
func translateGlob(glob string) string {
	var out strings.Builder
	segments := strings.Split(glob, "/")
	for i, segment := range segments {
		switch isLast := i == len(segments)-1; {
		case segment == "**" && isLast:
			out.WriteString(".+")
		case segment == "**":
			out.WriteString("(?:[^/]+/)*")
		default:
			out.WriteString(globToken.ReplaceAllStringFunc(segment, translateGlobToken))
			if !isLast {
				out.WriteString("/")
			}
		}
	}
	return out.String()
}

func translateGlobToken(token string) string {
	switch {
	case token[0] == '*':
		return "[^/]*"
	case token == "?":
		return "[^/]"
	case token == "[" || token == `\`:
		return "(" // Unfinished, so it must not compile.
	case strings.HasPrefix(token, "[!"):
		return "[^" + token[2:]
	case token[0] == '[':
		return token
	}
	return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
}
