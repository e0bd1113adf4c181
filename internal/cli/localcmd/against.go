package localcmd

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/dagdiff"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/gitsource"
	"github.com/medusa-scheduler/medusa/scheduler/load"
)

// againstReport is what a merge into Ref would change.
type againstReport struct {
	Ref    string `json:"ref"`
	Commit string `json:"commit"`
	dagdiff.Changes
}

// compareWith loads the folder as it was at ref, and gives nil if there is no ref.
func compareWith(ctx context.Context, ref string, flags *flagset.Folder, loaded loadedFolder) (*againstReport, error) {
	if ref == "" {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "medusa-against-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	folder, err := flags.ForLoader(loaded.interpreter, nil)
	if err != nil {
		return nil, err
	}
	alsoNeeded := slices.Concat(folder.Reach.ImportPaths, folder.Reach.PythonPath, dagfolder.Neighbours)
	layout, err := gitsource.Export(flags.Path, ref, dir, alsoNeeded...)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	if err := layout.Mark(); err != nil {
		return nil, err
	}
	folder.Path = layout.Dir
	folder.Survey = false
	before, err := load.Check(ctx, &folder, "")
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	changes := dagdiff.Compare(comparedFolder(before), comparedFolder(loaded.Checked), flow.Now())
	return &againstReport{Ref: ref, Commit: layout.Origin.Commit, Changes: changes}, nil
}

func comparedFolder(checked *load.Checked) dagdiff.Folder {
	versions := map[string]*flow.Version{}
	failed := map[string]bool{}
	for _, file := range checked.Files {
		failed[file.File] = file.Error != nil
		for _, version := range file.Versions {
			versions[version.DAG.ID] = version
		}
	}
	return dagdiff.Folder{
		Root: checked.Snapshot.Root, Versions: versions,
		Failed: func(file string) bool { return failed[file] || checked.Snapshot.Unreadable(file) },
	}
}

func (f *family) printAgainst(report *againstReport) {
	if report == nil {
		return
	}
	f.out.Printf("\nAgainst %s (%.12s):\n", console.Cell(report.Ref), report.Commit)
	for _, dag := range report.Added {
		f.out.Printf("+ %s: %s, schedule %s\n", dagInFile(dag.ID, dag.File), console.Plural(dag.Tasks, "task"), console.Cell(dag.Schedule))
		if dag.FailedBefore {
			f.out.Printf("    its file did not load before, so it may be live already\n")
		}
		f.printCatchUp(dag.CatchUp)
	}
	for _, dag := range report.Removed {
		f.out.Printf("- %s\n", dagInFile(dag.ID, dag.File))
	}
	for _, dag := range report.Changed {
		f.printChangedDAG(dag)
	}
	for _, dag := range report.Kept {
		f.out.Printf("! %s: the file does not load, so its last good version would stay live\n", dagInFile(dag.ID, dag.File))
	}
	f.out.Printf("%s added, %d removed, %d changed.\n", console.Plural(len(report.Added), "DAG"), len(report.Removed), len(report.Changed))
}

func (f *family) printChangedDAG(dag dagdiff.Changed) {
	var lines []string
	if dag.Schedule != nil {
		lines = append(lines, describeSetting(*dag.Schedule))
	}
	for _, setting := range dag.Settings {
		lines = append(lines, describeSetting(setting))
	}
	for _, id := range dag.TasksAdded {
		lines = append(lines, "+ task "+id)
	}
	for _, id := range dag.TasksRemoved {
		lines = append(lines, "- task "+id)
	}
	for _, task := range dag.TasksChanged {
		for _, setting := range task.Settings {
			lines = append(lines, "~ task "+task.ID+", "+describeSetting(setting))
		}
	}
	for _, edge := range dag.EdgesAdded {
		lines = append(lines, "+ edge "+edge.From+" >> "+edge.To)
	}
	for _, edge := range dag.EdgesRemoved {
		lines = append(lines, "- edge "+edge.From+" >> "+edge.To)
	}
	if len(lines) == 0 {
		lines = append(lines, "its code, or a file that it reads, has changed")
	}
	f.out.Printf("~ %s\n", dagInFile(dag.ID, dag.File))
	for _, line := range lines {
		f.out.Printf("    %s\n", console.Cell(line))
	}
	f.printCatchUp(dag.CatchUp)
}

func (f *family) printCatchUp(due dagdiff.CatchUp) {
	if due.More {
		f.out.Printf("    more than %s would be due at once\n", console.Plural(due.Runs, "run"))
	} else if due.Runs > 0 {
		f.out.Printf("    %s would be due at once\n", console.Plural(due.Runs, "run"))
	}
}

func describeSetting(setting dagdiff.Setting) string {
	return fmt.Sprintf("%s: %s -> %s", setting.Name, shortJSON(setting.Before), shortJSON(setting.After))
}

func shortJSON(value any) string {
	const mostRunes = 60
	if value == nil {
		return "not set"
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The value was decoded from JSON.
	runes := []rune(strings.TrimSpace(encoded.String()))
	if len(runes) > mostRunes {
		return string(runes[:mostRunes]) + "..."
	}
	return string(runes)
}

func dagInFile(dagID, file string) string {
	return fmt.Sprintf("%s (%s)", console.Cell(dagID), console.Cell(file))
}
