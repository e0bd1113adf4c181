package load

import (
	"context"
	"time"
)

// reloads says whether a file may give another result although nothing that can be watched has changed.
func (l *Loader) reloads(e *evaluation) bool {
	return l.ReloadInterval > 0 && (e.Error != nil || e.inputs.Volatile)
}

// reloadTime is when a file is evaluated again. What a file makes of the clock, such as today's date, changes as a minute
// turns, so such a file does not wait out its interval past that moment. A site that has chosen a long interval keeps it.
func (l *Loader) reloadTime(e *evaluation) time.Time {
	due := e.at.Add(l.ReloadInterval)
	nextMinute := e.began.Truncate(time.Minute).Add(time.Minute)
	followsClock := e.inputs.ReadsClock && l.ReloadInterval <= time.Minute
	if followsClock && nextMinute.Before(due) {
		return nextMinute
	}
	return due
}

// expectReload has reloadDue fire no later than a time.
func (l *Loader) expectReload(at time.Time) {
	if l.reloadDue == nil || at.Before(l.nextReload) {
		l.nextReload = at
		l.reloadDue = time.After(time.Until(at))
	}
}

// reload evaluates the files whose time has come. It takes along those that have nearly waited out their interval, to spare a pass.
func (l *Loader) reload(ctx context.Context) {
	l.reloadDue = nil
	l.redo(ctx, func(e *evaluation) bool {
		if !l.reloads(e) {
			return false
		}
		due := l.reloadTime(e)
		isNearlyDue := l.ReloadInterval-time.Since(e.at) <= l.ReloadInterval/30
		if isNearlyDue || time.Until(due) <= 0 {
			return true
		}
		l.expectReload(due)
		return false
	})
}
