package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// pythonFlags choose the interpreter.
type pythonFlags struct {
	executable string
	runtime    choice
	// socket is set only for a scheduler.
	socket string
	// loadsOnBuiltin is set if files are loaded with placeholders.
	loadsOnBuiltin bool
}

func (p *pythonFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&p.executable, "python", "", "the Python, 3.9 or later, that runs DAG files (default: the one installed with Medusa, else python3)")
	p.runtime = choice{python.RuntimeAuto, []string{python.RuntimeAuto, flow.RuntimeAirflow, flow.RuntimeBuiltin}}
	flags.Var(&p.runtime, "runtime", "what runs DAG code: the Airflow installed in that Python, Medusa's built-in imitation, or with auto the first if it fits")
}

func (a *app) startPython(ctx context.Context, flags pythonFlags) (*python.Interpreter, error) {
	if flags.socket != "" && flags.executable != "" {
		a.logger.Warn("--python has no effect with --interpreter; give it to `medusa interpreter`")
	}
	return python.Start(ctx, python.Options{
		Executable: flags.executable, Runtime: flags.runtime.value, LoadsOnBuiltin: flags.loadsOnBuiltin, Socket: flags.socket, Logger: a.logger,
	})
}

// folderFlags say where the DAG files are and how to read them.
type folderFlags struct {
	pythonFlags
	path           string
	airflowVersion choice
	timeout        time.Duration
	memoryMiB      count
	importPaths    importPaths
	deferImports   bool
	// Only dags check sets these.
	survey, assumeVariables bool
}

func (f *folderFlags) add(flags *pflag.FlagSet) {
	f.pythonFlags.add(flags)
	f.airflowVersion = choice{"", []string{"2", "3"}}
	f.memoryMiB = python.DefaultMemoryBytes >> 20
	flags.StringVar(&f.path, "dags-folder", "dags", "the folder of DAG files")
	flags.Var(&f.airflowVersion, "airflow-version", "whose defaults apply (default: that of the installed or the pinned Airflow, else what each file shows)")
	f.importPaths.add(flags)
	flags.BoolVar(&f.deferImports, "defer-imports", false, "load a file even if libraries that only its tasks use are not installed here")
	spanVar(flags, &f.timeout, "load-timeout", python.DefaultTimeout, "how long one file may take to load")
	flags.Var(&f.memoryMiB, "load-memory", "how many MiB one file may use while it loads")
}

// python gives the flags of the interpreter that loads the folder.
func (f *folderFlags) python() pythonFlags {
	flags := f.pythonFlags
	flags.loadsOnBuiltin = f.deferImports || f.assumeVariables
	return flags
}

func (f *folderFlags) limits() python.Limits {
	return python.Limits{Timeout: f.timeout, MemoryBytes: int64(f.memoryMiB) << 20}
}

// folder gives the folder as the loader takes it. s is nil when there is no database.
func (f *folderFlags) folder(interpreter *python.Interpreter, s *store.Store) (load.Folder, error) {
	path, err := filepath.Abs(f.path)
	airflowVersion, _ := strconv.Atoi(f.airflowVersion.value) // none gives 0
	return load.Folder{
		Path: path, AirflowVersion: airflowVersion, Limits: f.limits(), Interpreter: interpreter, Settings: taskhost.Settings{Store: s},
		Reach:        dagfolder.Reach{ImportPaths: f.importPaths.from(path), PythonPath: ownPythonPath(path)},
		DeferImports: f.deferImports, Survey: f.survey, AssumeVariables: f.assumeVariables,
	}, err
}

// offline is a folder that a command has loaded by itself.
type offline struct {
	*load.Checked
	interpreter *python.Interpreter
	// version is that of the DAG which the command names.
	version *flow.Version
}

// withFolder loads the folder, or as much of it as it takes to find a DAG, and calls use.
func (a *app) withFolder(ctx context.Context, flags *folderFlags, dagID string, use func(offline) error) (err error) {
	interpreter, err := a.startPython(ctx, flags.python())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()
	folder, err := flags.folder(interpreter, nil)
	if err != nil {
		return err
	}
	folder.Output = a.stderr
	checked, err := load.Check(ctx, &folder, dagID)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; name the DAG folder with --dags-folder", folder.Path)
	} else if err != nil {
		return err
	}
	loaded := offline{checked, interpreter, checked.Version(dagID)}
	if dagID != "" && loaded.version == nil {
		return missingDAG(dagID, folder.Path, checked)
	}
	return use(loaded)
}

func missingDAG(dagID, folder string, checked *load.Checked) error {
	const mostShown = 3
	message := fmt.Sprintf("there is no DAG %q in %s", dagID, folder)
	shown := 0
	for _, file := range checked.Files {
		if file.Error != nil && shown < mostShown {
			message += fmt.Sprintf("; %s does not load: %s", place(*file.Error), file.Error.Message)
			shown++
		}
	}
	return errors.New(message + "; `medusa dags check` lists what is there")
}

func place(problem flow.Problem) string {
	if problem.Line == 0 {
		return problem.File
	}
	return fmt.Sprintf("%s:%d", problem.File, problem.Line)
}
