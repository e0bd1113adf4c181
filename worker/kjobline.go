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
	"github.com/medusa-scheduler/medusa/kjob"
)

// containerOf gives the container that a task asks for by itself, or nil if any shell will do.
func containerOf(attempt *Attempt) (*kjob.Spec, error) {
	command := attempt.spec.Command
	if attempt.spec.Kind == flow.KindContainer {
		return &kjob.Spec{
			Image: command.Image, Script: command.Script, WorkingDir: command.Cwd, SecretEnv: maps.Clone(command.SecretEnv),
			ResultFile: command.ResultFile, StartTimeout: command.StartTimeout.Duration(),
		}, nil
	}
	line, err := parseKJobLine(command.Script, attempt.shellEnv())
	if line == nil {
		return nil, err
	}
	for _, name := range line.unset {
		attempt.log.Notef("$%s is not among the task's variables, so it is empty. Put the script in single quotes to leave it to the container.", name)
	}
	spec, err := kjob.ParseArgs(line.args, func(name string) (string, bool) { value, ok := line.env[name]; return value, ok })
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

var errLineTooLarge = fmt.Errorf("kjob: the command grows to more than %d MiB; put the work in the image", maxExpandedBytes>>20)

// kjobLine is a script that is one simple call of kjob.
type kjobLine struct {
	args []string
	// env has the task's variables and those assigned before the command. unset are those used and missing.
	env   map[string]string
	unset []string
}

// parseKJobLine gives nil for any other script. It expands words as a shell would, from env alone, and
// runs and reads nothing.
func parseKJobLine(script string, env map[string]string) (*kjobLine, error) {
	call := soleCall(script)
	if call == nil || path.Base(call.Args[0].Lit()) != "kjob" {
		return nil, nil
	}
	line, room := &kjobLine{env: env}, maxExpandedBytes
	spend := func(size int) bool { room -= size; return room >= 0 }
	config := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if strings.HasPrefix(name, "HOME ") { // the expander's way to ask for ~user, who is not this machine's to know
			return "~" + name[len("HOME "):]
		} else if !spend(len(env[name])) {
			return ""
		}
		return env[name]
	})}
	for node := range syntax.Preorder(call) {
		used, ok := node.(*syntax.ParamExp)
		if !ok || used.Param == nil {
			continue
		}
		value, set := env[used.Param.Value]
		if !set && used.Exp == nil && !slices.Contains(line.unset, used.Param.Value) {
			line.unset = append(line.unset, used.Param.Value)
		}
		if r := used.Repl; r != nil && r.All && r.With != nil { // its text may go in for every character
			if strings.Contains(script[r.With.Pos().Offset():r.With.End().Offset()], "//") && r.With.Lit() == "" {
				return nil, errors.New("kjob: one ${NAME//a/b} cannot be inside another")
			}
			if with, _ := expand.Literal(config, r.With); !spend(len(with) * max(len(value), len(call.Assigns)*len(script))) {
				return nil, errLineTooLarge
			}
		}
	}
	for arg, err := range expand.FieldsSeq(config, call.Args[1:]...) {
		line.args = append(line.args, arg)
		if err != nil {
			return nil, fmt.Errorf("kjob: %w", err)
		} else if !spend(len(arg) + 1) {
			break
		}
	}
	for _, assign := range call.Assigns {
		value, err := expand.Literal(config, assign.Value)
		env[assign.Name.Value] = value
		if err != nil {
			return nil, fmt.Errorf("kjob: %w", err)
		}
		spend(len(value))
	}
	if room < 0 {
		return nil, errLineTooLarge
	}
	return line, nil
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
	if !simple || len(call.Args) == 0 || statement.Negated || statement.Background || len(statement.Redirs) > 0 {
		return nil
	}
	depth := 0
	syntax.Walk(call, func(node syntax.Node) bool {
		switch depth++; node.(type) {
		case nil:
			depth -= 2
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
