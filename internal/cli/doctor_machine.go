package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/python"
)

func (d *doctor) checkHome(context.Context) []finding {
	if !d.standalone() && !d.given("home") {
		return nil // a cluster's process falls back on a temporary folder
	}
	const check, fix = "home", "name a folder that this user can write with --home, or change its owner"
	dir, err := homeFolder(d.flags.Lookup("home").Value.String())
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	nearest := dir
	for !exists(nearest) {
		nearest = filepath.Dir(nearest)
	}
	var disk unix.Statfs_t
	if err := unix.Access(nearest+"/.", unix.W_OK|unix.X_OK); err != nil {
		return []finding{failed(check, fmt.Sprintf("cannot write in %s: %v", nearest, err), fix)}
	} else if err := unix.Statfs(nearest, &disk); err != nil {
		return []finding{failed(check, fmt.Sprintf("%s: %v", nearest, err), fix)}
	}
	const leastMiB = 256
	free := disk.Bavail * uint64(disk.Bsize) >> 20
	switch {
	case free < leastMiB:
		return []finding{warned(check, fmt.Sprintf("%s has only %d MiB free", dir, free), "make room; --keep-runs and --keep-logs bound what history takes")}
	case nearest != dir:
		return []finding{passed(check, "%s will be made at the first start", dir)}
	}
	return []finding{passed(check, "%s can be written, and has %d MiB free", dir, free)}
}

// loadsDAGs holds where a scheduler would run.
func (d *doctor) loadsDAGs() bool {
	return d.standalone() || d.is("scheduler") || d.server == nil && d.given("dags-folder")
}

func (d *doctor) checkFolder(context.Context) []finding {
	if !d.loadsDAGs() || d.standalone() && d.given("git") {
		return nil
	}
	const check = "dags-folder"
	folder, err := d.folder.folder(nil, nil)
	if _, missing := os.Stat(folder.Path); errors.Is(missing, fs.ErrNotExist) {
		absent := failed(check, folder.Path+" does not exist, so the scheduler would wait for it", "make it, start the confd that makes it, or name another with --dags-folder")
		if !d.given("dags-folder") {
			absent.Status = "warning"
			absent.Fix = "make it, or name another with --dags-folder"
		}
		return []finding{absent}
	}
	var snapshot *dagfolder.Snapshot
	if err == nil {
		scanner := dagfolder.NewScanner(folder.Path, folder.AirflowVersion)
		scanner.Reach = folder.Reach
		scanner.Exclude, _ = homeFolder(d.flags.Lookup("home").Value.String()) // checkHome reports it
		snapshot, err = scanner.Scan()
	}
	switch {
	case err != nil:
		return []finding{failed(check, err, "name a folder that this user can read with --dags-folder")}
	case len(snapshot.Warnings) > 0:
		first := snapshot.Warnings[0]
		return []finding{warned(check, first.File+": "+first.Message, "`medusa dags check` lists all such problems")}
	case len(snapshot.DAGFiles) == 0:
		return []finding{warned(check, folder.Path+" has no DAG file", "add one, or name another folder with --dags-folder")}
	}
	return []finding{passed(check, "%s has %s; `medusa dags check` loads them", folder.Path, plural(len(snapshot.DAGFiles), "DAG file"))}
}

func (d *doctor) checkPython(ctx context.Context) []finding {
	runsTasks := (d.is("worker") || d.given("runner")) && !d.onKubernetes()
	if !d.loadsDAGs() && !runsTasks && (d.server != nil || !slices.ContainsFunc([]string{"python", "interpreter"}, d.given)) {
		return nil
	}
	const check = "python"
	options := python.Options{Executable: d.folder.executable, Runtime: d.folder.runtime.value, Logger: slog.New(slog.DiscardHandler)}
	fix := "install Python, or name one with --python"
	if d.given("interpreter") {
		options.Socket = d.folder.socket
		fix = "start `medusa interpreter` with that --socket"
	}
	var err error
	options.CacheDir, err = os.MkdirTemp("", "medusa-doctor-")
	if err != nil {
		return []finding{failed(check, err, "set TMPDIR to a folder that this user can write")}
	}
	defer func() { _ = os.RemoveAll(options.CacheDir) }()
	interpreter, err := python.Start(ctx, options)
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	defer func() { _ = interpreter.Close() }()
	about, err := interpreter.About(ctx)
	executable, missing := about.Executable, about.Missing
	if err != nil {
		return []finding{failed(check, err, fix)}
	} else if len(missing) > 0 {
		detail := fmt.Sprintf("%s lacks %s, which templates and time zones need", executable, strings.Join(missing, " and "))
		return []finding{warned(check, detail, executable+" -m pip install "+strings.Join(missing, " "))}
	}
	detail := fmt.Sprintf("%s, with Jinja2 and pendulum (%s)", executable, about.Runtime)
	if about.Runtime.Note != "" {
		detail += "; " + about.Runtime.Note
	}
	return []finding{passed(check, "%s", detail)}
}
