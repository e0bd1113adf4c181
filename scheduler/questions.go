package scheduler

import (
	"context"
	"errors"

	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
	"github.com/medusa-scheduler/medusa/internal/timetable"
	"github.com/medusa-scheduler/medusa/scheduler/plan"
)

// answerQuestions fetches the facts that the last step lacked.
func (p *planner) answerQuestions(ctx context.Context) error {
	for _, request := range p.world.TakePastRequests() {
		past, err := p.Store.Snapshots.Past(ctx, &request.Run, request.Catchup)
		if err != nil {
			return err
		}
		p.world.PutPast(request.Run.ID, past)
	}
	for _, request := range p.world.TakeLengthsRequests() {
		lengths, err := p.Store.XComs.Lengths(ctx, request.RunID, request.Node)
		if err != nil {
			return err
		}
		p.world.PutLengths(request, lengths)
	}
	for _, query := range p.world.TakeRunQueries() {
		observed, err := p.Store.Snapshots.ObserveRun(ctx, query)
		if err != nil {
			return err
		}
		p.world.PutObservedRun(query, observed)
	}
	for _, request := range p.world.TakeTimetableRequests() {
		world := p.world
		p.renderer.workers.Go(func() { p.consultTimetable(ctx, world, request) })
	}
	return nil
}

// reply is a timetable's answer. It is only for the World that asked, because a later World asks again.
type reply struct {
	world *plan.World
	plan.TimetableReply
}

// consultTimetable asks a custom timetable, off the planning loop.
func (p *planner) consultTimetable(ctx context.Context, world *plan.World, request plan.TimetableRequest) {
	answered := plan.TimetableReply{TimetableRequest: request}
	outage := service.Outage{Logger: p.Logger, Job: "ask the timetable of " + request.Version.DAG.ID}
	err := outage.Insist(ctx, service.Never, func() (err error) {
		answered.Answer, err = p.renderer.askTimetable(ctx, request)
		if fault, ok := errors.AsType[*python.UserError](err); ok {
			answered.Fault = mask.New(request.Version.Secrets...).Text(fault.Message)
			err = nil
		}
		return err
	})
	if err == nil {
		p.repliesMu.Lock()
		p.replies = append(p.replies, reply{world, answered})
		p.repliesMu.Unlock()
		p.bell.Ring()
	}
}

func (p *planner) putReplies() {
	p.repliesMu.Lock()
	defer p.repliesMu.Unlock()
	for _, reply := range p.replies {
		if reply.world == p.world {
			p.world.PutTimetable(reply.TimetableReply)
		}
	}
	p.replies = nil
}

func (r *renderer) askTimetable(ctx context.Context, request plan.TimetableRequest) (*timetable.Answer, error) {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	deployID, err := r.Store.Deploys.OfVersion(ctx, request.Version.ID)
	if err != nil {
		return nil, err
	}
	code, err := r.Code.Acquire(ctx, deployID)
	if err != nil {
		return nil, err
	}
	defer code.Release()
	return r.Interpreter.AskTimetable(ctx, python.TimetableRequest{
		Folder: code.Path, Version: request.Version, Question: request.Question, Settings: taskhost.Settings{Store: r.Store}, Limits: r.RenderLimits,
	})
}
