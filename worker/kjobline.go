package worker

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/kjob"
)

// containerOf gives the container that a task asks for by itself, or nil if any shell will do.
func containerOf(attempt *Attempt) (*kjob.Spec, error) {
	command := attempt.spec.Command
	if attempt.spec.Kind == flow.KindContainer {
		return &kjob.Spec{
			Image:        command.Image,
			Script:       command.Script,
			WorkingDir:   command.Cwd,
			SecretEnv:    maps.Clone(command.SecretEnv),
			ResultFile:   command.ResultFile,
			StartTimeout: command.StartTimeout.Duration(),
		}, nil
	}
	line, err := parseKJobLine(command.Script, attempt.shellEnv())
	if line == nil {
		return nil, err
	}
	for _, name := range line.unset {
		attempt.log.Notef("$%s is not among the task's variables, so it is empty. "+
			"Put the script in single quotes to leave it to the container.", name)
	}
	spec, err := kjob.ParseArgs(line.args, line.lookupEnv)
	if err != nil {
		return nil, fmt.Errorf("kjob: %w", err)
	}
	return &spec, nil
}

// A line's limits. The shell library has none of its own, and would use up the worker's memory or its stack.
const (
	maxExpandedBytes = 4 << 20
	maxNesting       = 1000
)

var errLineTooLarge = reasons.KJobTooLarge.With(maxExpandedBytes >> 20).Err()

// kjobLine is a script that is one simple call of kjob.
type kjobLine struct {
	args []string
	// env has the task's variables, and the variables that are assigned before the command.
	env map[string]string
	// unset names the variables that the line uses and env lacks.
	unset []string
	// expandedBytes counts what expanding the line has produced so far.
	expandedBytes int
}

// parseKJobLine gives nil for any other script. It expands words as a shell would, from env alone, and
// runs and reads nothing.
func parseKJobLine(script string, env map[string]string) (*kjobLine, error) {
	call := soleCall(script)
	if call == nil || path.Base(call.Args[0].Lit()) != "kjob" {
		return nil, nil
	}
	line := &kjobLine{env: env}
	config := &expand.Config{Env: expand.FuncEnviron(line.expandVariable)}
	if err := line.checkVariables(script, call, config); err != nil {
		return nil, err
	}
	for arg, err := range expand.FieldsSeq(config, call.Args[1:]...) {
		if err != nil {
			return nil, fmt.Errorf("kjob: %w", err)
		}
		line.args = append(line.args, arg)
		line.expandedBytes += len(arg) + 1
		if line.tooLarge() {
			break
		}
	}
	for _, assign := range call.Assigns {
		value, err := expand.Literal(config, assign.Value)
		if err != nil {
			return nil, fmt.Errorf("kjob: %w", err)
		}
		env[assign.Name.Value] = value
		line.expandedBytes += len(value)
	}
	if line.tooLarge() {
		return nil, errLineTooLarge
	}
	return line, nil
}

func (l *kjobLine) tooLarge() bool { return l.expandedBytes > maxExpandedBytes }

func (l *kjobLine) lookupEnv(name string) (string, bool) {
	value, found := l.env[name]
	return value, found
}

// expandVariable gives a variable's value to the expander, or nothing once the line has grown too large.
func (l *kjobLine) expandVariable(name string) string {
	// This is how the expander asks for ~user. Only the container knows its users, so the word stays as it is.
	if user, isHome := strings.CutPrefix(name, "HOME "); isHome {
		return "~" + user
	}
	l.expandedBytes += len(l.env[name])
	if l.tooLarge() {
		return ""
	}
	return l.env[name]
}

// checkVariables notes the variables that are unset, and refuses a ${NAME//a/b} that could grow beyond the limit.
func (l *kjobLine) checkVariables(script string, call *syntax.CallExpr, config *expand.Config) error {
	for node := range syntax.Preorder(call) {
		used, isVariable := node.(*syntax.ParamExp)
		if !isVariable || used.Param == nil {
			continue
		}
		name := used.Param.Value
		value, set := l.env[name]
		if !set && used.Exp == nil && !slices.Contains(l.unset, name) {
			l.unset = append(l.unset, name)
		}
		replacesAll := used.Repl != nil && used.Repl.All && used.Repl.With != nil
		if !replacesAll {
			continue
		}
		with := used.Repl.With
		source := script[with.Pos().Offset():with.End().Offset()]
		if strings.Contains(source, "//") && with.Lit() == "" {
			return reasons.KJobNestedReplacement.With().Err()
		}
		// At worst, the replacement goes in for every character of the value.
		replacement, _ := expand.Literal(config, with)
		longestValue := max(len(value), len(call.Assigns)*len(script))
		l.expandedBytes += len(replacement) * longestValue
		if l.tooLarge() {
			return errLineTooLarge
		}
	}
	return nil
}

// shallowReader fails once the parser that calls it has recursed too deep.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(text []byte) (int, error) {
	if runtime.Callers(10*maxNesting, make([]uintptr, 1)) > 0 {
		return 0, errors.New("it is nested too deep")
	}
	return r.Reader.Read(text)
}

// soleCall gives a script's only command, if that needs no shell to run: no pipe, redirection or substitution.
func soleCall(script string) *syntax.CallExpr {
	if !strings.Contains(script, "kjob") {
		return nil
	}
	file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(script)}, "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple || len(call.Args) == 0 {
		return nil
	}
	if statement.Negated || statement.Background || len(statement.Redirs) > 0 {
		return nil
	}
	depth := 0
	syntax.Walk(call, func(node syntax.Node) bool {
		if node == nil { // The walk is leaving a node.
			depth--
			return simple
		}
		depth++
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			simple = false
		}
		simple = simple && depth < maxNesting
		return simple
	})
	if !simple {
		return nil
	}
	return call
}
