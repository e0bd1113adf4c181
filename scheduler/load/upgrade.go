package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// periodsCompared is enough to meet a change of the clocks in a daily schedule's first year.
const periodsCompared = 400

// formerLoads keeps the dates of live DAGs from moving when an unchanged file is loaded by another runtime. The new
// runtime may read settings and policies which the former one ignored.
type formerLoads struct {
	// versions are those that were live when this leader began, until their DAGs are stored again.
	versions map[string]*flow.Version
	manifest dagfolder.Manifest
}

func readFormerLoads(ctx context.Context, s *store.Store, live []*flow.Version) (formerLoads, error) {
	former := formerLoads{versions: map[string]*flow.Version{}}
	for _, version := range live {
		if version != nil {
			former.versions[version.DAG.ID] = version
		}
	}
	if len(former.versions) == 0 {
		return former, nil
	}
	deploy, err := s.Deploys.Live(ctx)
	if errors.Is(err, flow.ErrNotFound) {
		return former, nil
	}
	if err != nil {
		return former, err
	}
	former.manifest, err = s.Deploys.Manifest(ctx, deploy.ID)
	return former, err
}

// guard gives the file's result, refused if it would move the dates of a DAG although the file is as it was.
func (f formerLoads) guard(result termdb.FileResult, e *evaluation, hash string) termdb.FileResult {
	entry, _ := f.manifest.Lookup(e.File)
	if entry.Hash != hash {
		return result
	}
	for _, now := range result.Versions {
		before := f.versions[now.DAG.ID]
		if before == nil {
			continue
		}
		if before.DAG.Runtime == now.DAG.Runtime {
			continue
		}
		change := changeOfDates(before, now, e.inputs.Volatile)
		if change != "" {
			return e.refused(now.DAG.ID, fmt.Sprintf("the file is unchanged, but on %s the DAG %s %s; its last version runs on "+
				"so that its dates do not move. Edit the file to give the schedule that you want; any edit accepts the change",
				now.DAG.Runtime, now.DAG.ID, change))
		}
	}
	return result
}

// changeOfDates says how a later version's runs would differ, or gives "". A start date that follows the clock is no change.
func changeOfDates(before, now *flow.Version, followsClock bool) string {
	if before.DAG.Schedule.Kind == timetable.KindCustom || now.DAG.Schedule.Kind == timetable.KindCustom {
		return "" // Only Python can work out their dates.
	}
	if before.DAG.Catchup != now.DAG.Catchup && now.DAG.Schedule.Kind != timetable.KindNone {
		return fmt.Sprintf("has catchup=%t", now.DAG.Catchup)
	}
	oldBounds := before.DAG.Bounds()
	newBounds := now.DAG.Bounds()
	if followsClock {
		newBounds = oldBounds
	}
	at := flow.Now()
	var last *timetable.Interval
	for range periodsCompared {
		was, hadNext := before.Timetable.Next(last, oldBounds, at)
		would, hasNext := now.Timetable.Next(last, newBounds, at)
		samePeriod := was.Start.Equal(would.Start) && was.End.Equal(would.End) && was.RunAfter.Equal(would.RunAfter)
		if hadNext != hasNext || !samePeriod {
			return fmt.Sprintf("would have %s in place of %s", describePeriod(would, hasNext), describePeriod(was, hadNext))
		}
		if !hasNext {
			break
		}
		last = &was.Interval
	}
	return ""
}

func describePeriod(period timetable.Period, exists bool) string {
	if !exists {
		return "no run"
	}
	return fmt.Sprintf("a run for %s that is due at %s", period.Start.UTC().Format(time.RFC3339), period.RunAfter.UTC().Format(time.RFC3339))
}
