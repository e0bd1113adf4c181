package doctorcmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/home"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/python"
)

func (d *doctor) checkHome(context.Context) []finding {
	if !d.standalone() && !d.given("home") {
		return nil // A cluster's process falls back on a temporary folder.
	}
	const check = "home"
	const fix = "name a folder that this user can write with --home, or change its owner"
	dir, err := home.Find(d.cluster.Home)
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	nearest := nearestExisting(string(dir))
	if err := unix.Access(nearest+"/.", unix.W_OK|unix.X_OK); err != nil {
		return []finding{failed(check, fmt.Sprintf("cannot write in %s: %v", nearest, err), fix)}
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(nearest, &disk); err != nil {
		return []finding{failed(check, fmt.Sprintf("%s: %v", nearest, err), fix)}
	}
	const leastMiB = 256
	freeMiB := disk.Bavail * uint64(disk.Bsize) >> 20
	switch {
	case freeMiB < leastMiB:
		detail := fmt.Sprintf("%s has only %d MiB free", dir, freeMiB)
		return []finding{warned(check, detail, "make room; --keep-runs and --keep-logs bound what history takes")}
	case nearest != string(dir):
		return []finding{passed(check, "%s will be made at the first start", dir)}
	}
	return []finding{passed(check, "%s can be written, and has %d MiB free", dir, freeMiB)}
}

// nearestExisting gives an absolute path if it exists, and otherwise the nearest folder above it that does.
func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); err == nil {
			return path
		}
		path = filepath.Dir(path)
	}
}

func (d *doctor) checkFolder(context.Context) []finding {
	followsGit := d.standalone() && d.given("git")
	if !d.loadsDAGs() || followsGit {
		return nil
	}
	const check = "dags-folder"
	const unreadable = "name a folder that this user can read with --dags-folder"
	folder, err := d.scheduler.Folder.ForLoader(nil, nil)
	if err != nil {
		return []finding{failed(check, err, unreadable)}
	}
	_, err = os.Stat(folder.Path)
	if errors.Is(err, fs.ErrNotExist) {
		detail := folder.Path + " does not exist, so the scheduler would wait for it"
		if d.given("dags-folder") {
			return []finding{failed(check, detail, "make it, start the confd that makes it, or name another with --dags-folder")}
		}
		return []finding{warned(check, detail, "make it, or name another with --dags-folder")}
	}
	homeDir, _ := home.Find(d.cluster.Home) // checkHome reports an error.
	scanner := dagfolder.NewScanner(folder.Path, folder.AirflowVersion)
	scanner.Reach = folder.Reach
	scanner.Exclude = string(homeDir)
	snapshot, err := scanner.Scan()
	switch {
	case err != nil:
		return []finding{failed(check, err, unreadable)}
	case len(snapshot.Warnings) > 0:
		first := snapshot.Warnings[0]
		return []finding{warned(check, first.File+": "+first.Message, "`medusa dags check` lists all such problems")}
	case len(snapshot.DAGFiles) == 0:
		return []finding{warned(check, folder.Path+" has no DAG file", "add one, or name another folder with --dags-folder")}
	}
	files := console.Plural(len(snapshot.DAGFiles), "DAG file")
	return []finding{passed(check, "%s has %s; `medusa dags check` loads them", folder.Path, files)}
}

// usesPython reports whether what is checked would start an interpreter, or a flag names one.
func (d *doctor) usesPython() bool {
	runsProcesses := (d.is("worker") || d.given("runner")) && !d.onKubernetes()
	isNamed := d.server == nil && (d.given("python") || d.given("interpreter"))
	return d.loadsDAGs() || runsProcesses || isNamed
}

func (d *doctor) checkPython(ctx context.Context) []finding {
	if !d.usesPython() {
		return nil
	}
	const check = "python"
	flags := d.scheduler.Folder.Python
	options := python.Options{Executable: flags.Executable, Runtime: flags.Runtime.Value, Logger: slog.New(slog.DiscardHandler)}
	fix := "install Python, or name one with --python"
	if d.given("interpreter") {
		options.Socket = flags.Socket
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
	if err != nil {
		return []finding{failed(check, err, fix)}
	}
	if len(about.Missing) > 0 {
		detail := fmt.Sprintf("%s lacks %s, which templates and time zones need", about.Executable, strings.Join(about.Missing, " and "))
		return []finding{warned(check, detail, about.Executable+" -m pip install "+strings.Join(about.Missing, " "))}
	}
	detail := fmt.Sprintf("%s, with Jinja2 and pendulum (%s)", about.Executable, about.Runtime)
	if about.Runtime.Note != "" {
		detail += "; " + about.Runtime.Note
	}
	return []finding{passed(check, "%s", detail)}
}
