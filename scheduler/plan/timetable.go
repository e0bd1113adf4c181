package plan

import (
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

const (
	// periodsPerQuestion spares a catch-up from loading the file for each period.
	periodsPerQuestion = 50
	// askAgainAfter is how long a timetable that has failed, or has no next run, is left alone.
	askAgainAfter = time.Minute
)

// customSchedule is what the World knows of a timetable that only the interpreter can ask. Its DAG's
// NextVersionID is 0 while the next period is not known.
type customSchedule struct {
	asking bool
	// ahead are the periods after the next that were due when it answered.
	ahead      []timetable.Period
	quietUntil time.Time
	fault      reasons.Reason
}

// TimetableRequest is a question for a DAG's custom timetable, which PutTimetable answers at any later time.
type TimetableRequest struct {
	DAGID   int64
	Version *flow.Version
	timetable.Question
	// runIDs are the runs behind Question.Manual.
	runIDs []int64
}

func (d *dag) hasCustomSchedule() bool { return d.definition().Schedule.Kind == timetable.KindCustom }

func (w *World) askTimetable(d *dag) {
	if !d.custom.asking {
		w.wantTimetable.add(d)
	}
}

func (w *World) knowsNextPeriod(d *dag) bool {
	current := d.NextVersionID == d.Version.ID
	switch {
	case current && d.Next != nil:
		return true
	case current && d.custom.quietUntil.After(w.now):
		d.Wait = d.custom.fault
		w.timers.set(d, d.custom.quietUntil)
	default:
		d.Next = nil
		d.Wait = d.custom.fault
		w.askTimetable(d)
	}
	return false
}

func (w *World) takeNextPeriod(d *dag) {
	if len(d.custom.ahead) > 0 {
		d.Next = &d.custom.ahead[0]
		d.custom.ahead = d.custom.ahead[1:]
		return
	}
	d.forgetNextPeriod()
	w.askTimetable(d)
}

// TakeTimetableRequests gives the questions to put. A DAG has one under way at most.
func (w *World) TakeTimetableRequests() []TimetableRequest {
	var requests []TimetableRequest
	w.wantTimetable.drain(func(d *dag) {
		question := timetable.Question{Last: d.Last, Bounds: d.definition().Bounds()}
		request := TimetableRequest{DAGID: d.ID, Version: d.Version, Question: question}
		makesRuns := !d.Removed && !w.ManualOnly
		if makesRuns && d.hasCustomSchedule() && d.Next == nil {
			request.Count = 1
			if request.Bounds.Catchup {
				request.Count = periodsPerQuestion
			}
		}
		for id, r := range d.runs {
			if r.LacksInterval() && r.State == flow.Queued {
				request.runIDs = append(request.runIDs, id)
			}
		}
		slices.Sort(request.runIDs)
		for _, id := range request.runIDs {
			request.Manual = append(request.Manual, *d.runs[id].LogicalDate)
		}
		d.custom.asking = true
		requests = append(requests, request)
	})
	return requests
}

// TimetableReply is the answer to a request, or why there is none.
type TimetableReply struct {
	TimetableRequest
	Answer *timetable.Answer
	// Fault is the timetable's own error.
	Fault string
}

// PutTimetable passes on a reply. The next step acts on it.
func (w *World) PutTimetable(reply TimetableReply) { w.replies = append(w.replies, reply) }

func (w *World) applyTimetableReply(reply TimetableReply) {
	d := w.dags[reply.DAGID]
	d.custom.asking = false
	w.dirtyDAGs.add(d)
	if reply.Fault == "" {
		reply.Fault = reply.Answer.Fault(reply.Question)
	}
	var fault reasons.Reason
	if reply.Fault != "" {
		fault = reasons.TimetableFailed.With(reply.Fault)
	}
	w.setManualIntervals(d, reply, fault)
	stillApplies := reply.Version.ID == d.Version.ID && sameInterval(reply.Last, d.Last)
	if reply.Count > 0 && stillApplies {
		w.setNextPeriods(d, reply, fault)
	}
}

// setManualIntervals gives manual runs the data intervals that the timetable has chosen, or fails them with its fault.
func (w *World) setManualIntervals(d *dag, reply TimetableReply, fault reasons.Reason) {
	for n, id := range reply.runIDs {
		r := w.runs[id]
		if r == nil || !r.LacksInterval() || r.State != flow.Queued {
			continue
		}
		if !fault.IsZero() {
			w.cutShort(r, fault, flow.Failed, everyInstance)
			w.setRunState(r, flow.Failed, fault)
			continue
		}
		interval := reply.Answer.Manual[n]
		r.IntervalStart = new(flow.Instant(interval.Start))
		r.IntervalEnd = new(flow.Instant(interval.End))
	}
	for _, r := range d.runs {
		if r.Wait.Code == reasons.WaitTimetable {
			w.dirtyRuns.add(r)
		}
	}
}

func (w *World) setNextPeriods(d *dag, reply TimetableReply, fault reasons.Reason) {
	d.Next = nil
	d.NextVersionID = d.Version.ID
	d.custom = customSchedule{quietUntil: w.now.Add(askAgainAfter), fault: fault}
	if !fault.IsZero() || len(reply.Answer.Periods) == 0 {
		return
	}
	// Beyond the first, only periods that are due are kept. The timetable is asked again about the others.
	periods := reply.Answer.Periods
	firstNotDue := slices.IndexFunc(periods, func(p timetable.Period) bool { return p.RunAfter.After(w.now) })
	if firstNotDue >= 0 {
		periods = periods[:max(firstNotDue, 1)]
	}
	d.Next = &periods[0]
	d.custom.ahead = periods[1:]
}
