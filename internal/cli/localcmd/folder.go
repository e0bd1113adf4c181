package localcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// loadedFolder is a DAG folder that a command has loaded by itself.
type loadedFolder struct {
	*load.Checked
	interpreter *python.Interpreter
	limits      python.Limits
	// version is that of the DAG which the command names, or nil if it names none.
	version *flow.Version
}

// withFolder loads the folder, or as much of it as it takes to find a DAG, and calls use.
func (f *family) withFolder(ctx context.Context, flags *flagset.Folder, dagID string, use func(loadedFolder) error) (err error) {
	interpreter, err := flags.StartPython(ctx, f.out.Logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, interpreter.Close()) }()
	folder, err := flags.ForLoader(interpreter, nil)
	if err != nil {
		return err
	}
	folder.Output = f.out.Stderr
	checked, err := load.Check(ctx, &folder, dagID)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; name the DAG folder with --dags-folder", folder.Path)
	}
	if err != nil {
		return err
	}
	loaded := loadedFolder{Checked: checked, interpreter: interpreter, limits: flags.Limits(), version: checked.Version(dagID)}
	if dagID != "" && loaded.version == nil {
		return missingDAG(dagID, folder.Path, checked)
	}
	return use(loaded)
}

// missingDAG names the first files that do not load, since one of them may be meant to define the DAG.
func missingDAG(dagID, folder string, checked *load.Checked) error {
	const mostShown = 3
	message := fmt.Sprintf("there is no DAG %q in %s", dagID, folder)
	shown := 0
	for _, file := range checked.Files {
		if file.Error != nil && shown < mostShown {
			message += fmt.Sprintf("; %s does not load: %s", console.Place(file.Error.File, file.Error.Line), file.Error.Message)
			shown++
		}
	}
	return errors.New(message + "; `medusa dags check` lists what is there")
}
