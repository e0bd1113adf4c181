package worker

import (
	"fmt"
	"maps"
	"path"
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
	line := &kjobLine{env: env}
	config := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if strings.HasPrefix(name, "HOME ") { // the expander's way to ask for ~user, who is not this machine's to know
			return "~" + name[len("HOME "):]
		}
		return env[name]
	})}
	syntax.Walk(call, func(node syntax.Node) bool {
		if used, ok := node.(*syntax.ParamExp); ok && used.Param != nil && used.Exp == nil {
			if _, set := env[used.Param.Value]; !set && !slices.Contains(line.unset, used.Param.Value) {
				line.unset = append(line.unset, used.Param.Value)
			}
		}
		return true
	})
	var err error
	if line.args, err = expand.Fields(config, call.Args[1:]...); err != nil {
		return nil, fmt.Errorf("kjob: %w", err)
	}
	for _, assign := range call.Assigns {
		if env[assign.Name.Value], err = expand.Literal(config, assign.Value); err != nil {
			return nil, fmt.Errorf("kjob: %w", err)
		}
	}
	return line, nil
}

// soleCall gives a script's only command, if that needs no shell to run: no pipe, redirection or substitution.
func soleCall(script string) *syntax.CallExpr {
	if !strings.Contains(script, "kjob") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple || len(call.Args) == 0 || statement.Negated || statement.Background || len(statement.Redirs) > 0 {
		return nil
	}
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			simple = false
		}
		return simple
	})
	if !simple {
		return nil
	}
	return call
}
