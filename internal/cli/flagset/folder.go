package flagset

import (
	"context"
	"log/slog"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// Python is the flags that choose the interpreter.
type Python struct {
	Executable string
	Runtime    cmdline.Choice
	// Socket is set only for a scheduler.
	Socket string
	// loadsOnBuiltin is set if files are loaded with placeholders.
	loadsOnBuiltin bool
}

// Add adds the flags.
func (p *Python) Add(flags *pflag.FlagSet) {
	flags.StringVar(&p.Executable, "python", "",
		"the Python, 3.9 or later, that runs DAG files (default: the one installed with Medusa, else python3)")
	p.Runtime = cmdline.OneOf(python.RuntimeAuto, python.RuntimeAuto, flow.RuntimeAirflow, flow.RuntimeBuiltin)
	flags.Var(&p.Runtime, "runtime",
		"what runs DAG code: the Airflow installed in that Python, Medusa's built-in imitation, or with auto the first if it fits")
}

// Start starts the interpreter, or connects to it.
func (p *Python) Start(ctx context.Context, logger *slog.Logger) (*python.Interpreter, error) {
	if p.Socket != "" && p.Executable != "" {
		logger.Warn("--python has no effect with --interpreter; give it to `medusa interpreter`")
	}
	return python.Start(ctx, python.Options{
		Executable: p.Executable, Runtime: p.Runtime.Value, LoadsOnBuiltin: p.loadsOnBuiltin, Socket: p.Socket, Logger: logger,
	})
}

// Folder is the flags that say where the DAG files are and how to read them.
type Folder struct {
	Python      Python
	Path        string
	ImportPaths ImportPaths
	// Only `dags check` sets Survey and AssumeVariables.
	Survey, AssumeVariables bool

	airflowVersion cmdline.Choice
	timeout        time.Duration
	memoryMiB      cmdline.Count
	deferImports   bool
}

// Add adds the flags.
func (f *Folder) Add(flags *pflag.FlagSet) {
	f.Python.Add(flags)
	f.airflowVersion = cmdline.OneOf("", "2", "3")
	f.memoryMiB = python.DefaultMemoryBytes >> 20
	flags.StringVar(&f.Path, "dags-folder", "dags", "the folder of DAG files")
	flags.Var(&f.airflowVersion, "airflow-version",
		"whose defaults apply (default: that of the installed or the pinned Airflow, else what each file shows)")
	f.ImportPaths.Add(flags)
	flags.BoolVar(&f.deferImports, "defer-imports", false, "load a file even if libraries that only its tasks use are not installed here")
	cmdline.DurationVar(flags, &f.timeout, "load-timeout", python.DefaultTimeout, "how long one file may take to load")
	flags.Var(&f.memoryMiB, "load-memory", "how many MiB one file may use while it loads")
}

// StartPython starts the interpreter that loads the folder.
func (f *Folder) StartPython(ctx context.Context, logger *slog.Logger) (*python.Interpreter, error) {
	loading := f.Python
	loading.loadsOnBuiltin = f.deferImports || f.AssumeVariables
	return loading.Start(ctx, logger)
}

// Limits gives what one file may use.
func (f *Folder) Limits() python.Limits {
	return python.Limits{Timeout: f.timeout, MemoryBytes: int64(f.memoryMiB) << 20}
}

// ForLoader gives the folder as the loader takes it. The store is nil when there is no database.
func (f *Folder) ForLoader(interpreter *python.Interpreter, s *store.Store) (load.Folder, error) {
	path, err := filepath.Abs(f.Path)
	airflowVersion, _ := strconv.Atoi(f.airflowVersion.Value) // An empty flag gives 0.
	return load.Folder{
		Path:            path,
		AirflowVersion:  airflowVersion,
		Limits:          f.Limits(),
		Interpreter:     interpreter,
		Settings:        taskhost.Settings{Store: s},
		Reach:           dagfolder.Reach{ImportPaths: f.ImportPaths.From(path), PythonPath: ownPythonPath(path)},
		DeferImports:    f.deferImports,
		Survey:          f.Survey,
		AssumeVariables: f.AssumeVariables,
	}, err
}
