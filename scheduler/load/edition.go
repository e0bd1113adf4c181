package load

import (
	"context"
	"path"
	"regexp"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// A new file that shows no version of Airflow, and whose version no setting decides, goes by the folder's other files.

// versions are what is known of a file's version of Airflow before it is evaluated. Each may be 0.
type versions struct {
	// live is that of its live DAGs, and folder what the other files show.
	live, folder int
}

// shown collects the versions that files show.
type shown struct{ two, three bool }

func (s *shown) add(version int) {
	s.two = s.two || version == 2
	s.three = s.three || version == 3
}

func (s shown) isThree() bool { return s.three && !s.two }

// warn tells of an undecided file in a folder whose files disagree.
func (s shown) warn(e *evaluation) {
	if s.two && s.three && len(e.Versions) > 0 {
		e.Warnings = append(e.Warnings, flow.Problem{File: e.File, Message: "the file shows no version of Airflow and the folder's " +
			"other files show both, so Airflow 2 applies; to choose, set AIRFLOW_VERSION = 2 or 3 in the file, or use --airflow-version"})
	}
}

// signOfThree is in the text of any file that could show Airflow 3; see files/edition.py.
var signOfThree = regexp.MustCompile(`\b(sdk|standard|Asset|assets|fail_fast|deadline|MultipleCronTriggerTimetable)\b|airflow\.task\.`)

// mayShowThree spares an undecided file from waiting for the others, where they cannot change its version.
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
	var others shown
	for _, f := range l.files {
		others.add(f.shows)
	}
	if l.pending > len(l.undecided) && !others.two && l.tree.hasSignOfThree() {
		return
	}
	waiting := l.undecided
	l.undecided = map[*file]*evaluation{}
	for f, result := range waiting {
		f.folderVersion = 2
		if others.isThree() {
			f.folderVersion = 3
			l.finish(ctx, result.File, f, nil)
		} else {
			others.warn(result)
			l.finish(ctx, result.File, f, result)
		}
	}
}

// inheritedVersion gives the version of a live DAG that a new file has taken over, if the file was evaluated as another.
func (l *Loader) inheritedVersion(result *evaluation) int {
	for _, version := range result.Versions {
		live := l.dagVersions[version.DAG.ID]
		if live != 0 && (live != version.DAG.AirflowVersion || result.undecided) {
			return live
		}
	}
	return 0
}
