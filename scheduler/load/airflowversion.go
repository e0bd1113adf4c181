package load

import (
	"context"
	"path"
	"regexp"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// A new file that shows no version of Airflow, and whose version no setting decides, is undecided. It takes the
// version that the folder's other files show.

// knownVersions is what is known of a file's version of Airflow before the file is evaluated. Each field may be 0.
type knownVersions struct {
	// live is the version of the file's live DAGs.
	live int
	// folder is the version that the other files show.
	folder int
}

// shownVersions collects the versions of Airflow that files show.
type shownVersions struct{ two, three bool }

func (s *shownVersions) add(version int) {
	s.two = s.two || version == 2
	s.three = s.three || version == 3
}

func (s shownVersions) onlyThree() bool { return s.three && !s.two }

// warn adds a warning to an undecided file's evaluation if the folder's other files disagree.
func (s shownVersions) warn(e *evaluation) {
	if s.two && s.three && len(e.Versions) > 0 {
		e.Warnings = append(e.Warnings, flow.Problem{File: e.File, Message: "the file shows no version of Airflow and the folder's " +
			"other files show both, so Airflow 2 applies; to choose, set AIRFLOW_VERSION = 2 or 3 in the file, or use --airflow-version"})
	}
}

// signOfThree is in the text of any file that could show Airflow 3; see files/edition.py.
var signOfThree = regexp.MustCompile(`\b(sdk|standard|Asset|assets|fail_fast|deadline|MultipleCronTriggerTimetable)\b|airflow\.task\.`)

// mayShowThree says whether any file could show Airflow 3. If none can, an undecided file need not wait for the others.
func (t *tree) mayShowThree() bool {
	for _, entry := range t.Manifest {
		switch path.Ext(entry.Path) {
		case ".zip":
			return true
		case ".py":
			content, err := t.Read(entry)
			if err != nil || signOfThree.Match(content) {
				return true
			}
		}
	}
	return false
}

// settleUndecided gives a version to the files that wait for one, once the other files have shown enough.
func (l *Loader) settleUndecided(ctx context.Context) {
	if len(l.undecided) == 0 {
		return
	}
	var others shownVersions
	for _, f := range l.files {
		others.add(f.shows)
	}
	othersArePending := l.pending > len(l.undecided)
	if othersArePending && !others.two && l.tree.hasSignOfThree() {
		return
	}
	waiting := l.undecided
	l.undecided = map[*file]*evaluation{}
	for f, result := range waiting {
		if others.onlyThree() {
			f.folderVersion = 3
			l.finish(ctx, result.File, f, nil) // The file was evaluated as Airflow 2, so it is evaluated again.
			continue
		}
		f.folderVersion = 2
		others.warn(result)
		l.finish(ctx, result.File, f, result)
	}
}

// inheritedVersion gives the Airflow version of a live DAG that a new file has taken over, if the file must be
// evaluated again as that version. Otherwise it gives 0.
func (l *Loader) inheritedVersion(result *evaluation) int {
	for _, version := range result.Versions {
		live := l.dagVersions[version.DAG.ID]
		if live != 0 && (live != version.DAG.AirflowVersion || result.undecided) {
			return live
		}
	}
	return 0
}
