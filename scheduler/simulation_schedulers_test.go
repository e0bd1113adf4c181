package scheduler

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// simulatedScheduler stands in for the loops and the election around the real passes.
type simulatedScheduler struct {
	*simulation
	name   string
	stores []*store.Store
	// planner is nil unless it believes that it leads.
	planner     *planner
	threads     []*thread
	frozenUntil time.Time
}

// thread repeats a pass, in a coroutine that can be suspended between any two statements.
type thread struct {
	caller
	bell service.Bell
	// pass gives how long to wait for the next.
	pass     func(context.Context) (time.Duration, error)
	nextPass time.Time
	// kill is nil between passes.
	kill func()
}

func (s *simulation) startSchedulers() {
	for i := range s.schedulers {
		s.schedulers[i] = &simulatedScheduler{simulation: s, name: fmt.Sprint("scheduler ", i+1), stores: s.db.threadStores[2*i:]}
	}
	s.schedulers[0].takeTerm(context.Background())
	s.keepALeader()
}

func (s *simulation) keepALeader() {
	s.after(simulatedSweep/2, s.keepALeader)
	if !slices.ContainsFunc(s.schedulers[:], (*simulatedScheduler).leads) {
		anyOf(s, s.schedulers[:]...).campaign()
	}
}

func (p *simulatedScheduler) leads() bool {
	return p.planner != nil && p.planner.term.Number == p.record.term
}

func (p *simulatedScheduler) campaign() {
	if p.planner == nil && !p.frozenUntil.After(time.Now()) {
		p.takeTerm((&caller{name: p.name}).context())
	}
}

func (p *simulatedScheduler) takeTerm(ctx context.Context) {
	term, err := p.stores[0].Terms.Take(ctx, p.name)
	if err != nil {
		return
	}
	p.tally["term"]++
	config := &Config{
		Store: p.stores[0], Broker: lossyBroker{s: p.simulation}, Logger: slog.New(slog.DiscardHandler),
		SweepInterval: simulatedSweep, WorkerTimeout: 2 * simulatedSweep,
	}
	sweeperConfig := *config
	sweeperConfig.Store = p.stores[1]
	sweeper := newSweeper(&sweeperConfig, p.stores[1].Terms.Join(term.Number), nil)
	planner := &planner{
		Config: config, term: term, sweeper: sweeper, bell: service.NewBell(),
		mailer: &mailer{bell: service.NewBell()}, forecaster: &forecaster{bell: service.NewBell()},
	}
	plan := func(ctx context.Context) (time.Duration, error) {
		err := planner.pass(ctx)
		return planner.untilNextPass(), err
	}
	sweep := func(ctx context.Context) (time.Duration, error) { return simulatedSweep, sweeper.pass(ctx) }
	p.planner, p.threads = planner, []*thread{
		{caller: caller{name: p.name, term: term.Number}, bell: planner.bell, pass: plan},
		{caller: caller{name: p.name + "'s sweep", term: term.Number}, bell: sweeper.bell, pass: sweep},
	}
}

func (p *simulatedScheduler) crash() {
	threads := p.threads
	p.planner, p.threads = nil, nil
	for _, t := range threads {
		if t.kill != nil {
			t.kill()
		}
	}
}

// answerBells begins the passes that are due.
func (p *simulatedScheduler) answerBells() {
	for _, t := range p.threads {
		if t.kill == nil && (len(t.bell) > 0 || !t.nextPass.After(time.Now())) {
			p.begin(t)
		}
	}
}

func (p *simulatedScheduler) begin(t *thread) {
	var wait time.Duration
	var err error
	var resume func() (struct{}, bool)
	resume, t.kill = iter.Pull(func(yield func(struct{}) bool) {
		if len(t.bell) > 0 {
			<-t.bell
		}
		t.passBegan = p.steps
		t.suspend = func() bool { return slices.Contains(p.threads, t) && (!p.stormy() || !p.oneIn(3) || yield(struct{}{})) }
		wait, err = t.pass(t.context())
	})
	var move func()
	move = func() {
		if !slices.Contains(p.threads, t) {
			return
		} else if frozen := time.Until(p.frozenUntil); frozen > 0 {
			p.after(frozen, move)
		} else if _, suspended := resume(); suspended {
			p.after(0, move)
		} else {
			p.endPass(t, wait, err)
		}
	}
	p.after(0, move)
}

func (p *simulatedScheduler) endPass(t *thread, wait time.Duration, err error) {
	t.kill = nil
	switch {
	case deposed(err):
		p.tally["deposed leader refused"]++
		p.note("%s learns that it is deposed", t.name)
		p.crash()
		return
	case errors.Is(err, errInjected):
		wait = time.Second
	case err != nil:
		p.violate(allWorkFinishes, "%s failed: %v", t.name, err)
	case t == p.threads[0] && wait > 0 && p.leads() && p.oneIn(20):
		p.checkNothingIsOverlooked()
	}
	t.nextPass = time.Now().Add(wait)
	if wait > 0 {
		p.after(wait, func() {})
	}
}

// checkNothingIsOverlooked holds an idle leader to what a new one would do, since a restart is help too.
func (p *simulatedScheduler) checkNothingIsOverlooked() {
	ctx := context.Background()
	fresh := &planner{Config: p.planner.Config, term: p.planner.term, forecaster: p.planner.forecaster}
	at, timed := p.planner.world.NextStep()
	if timed && !at.After(flow.Now()) || len(must(fresh.Store.Inbox.All(ctx)))+len(must(fresh.Store.Attempts.Ended(ctx))) > 0 {
		return
	}
	p.tally["idle leader compared with a new one"]++
	err := fresh.readEverything(ctx)
	for round := 0; round < 4 && err == nil; round++ {
		found := fresh.world.Step(flow.Now())
		ends := slices.DeleteFunc(found.Instances, func(change flow.InstanceChange) bool { return !change.Instance.State.Done() })
		if len(found.Admitted)+len(found.NewRuns)+len(found.NewInstances)+len(ends) > 0 {
			p.violate(allWorkFinishes, "the leader is idle, and a new one would admit %+v, make %+v and %d instances, and end %+v",
				found.Admitted, found.NewRuns, len(found.NewInstances), ends)
			return
		}
		err = fresh.answerQuestions(ctx)
	}
	must(0, err)
}

// lossyBroker loses, doubles and delays messages.
type lossyBroker struct {
	broker.Broker
	s *simulation
}

func (b lossyBroker) send(deliver func()) {
	if b.s.mishap(15, "message lost") {
		return
	}
	if b.s.mishap(15, "message doubled") {
		b.s.after(b.s.upTo(3*simulatedSweep), deliver)
	}
	if b.s.mishap(15, "message late") {
		b.s.after(b.s.upTo(3*simulatedSweep), deliver)
	} else {
		b.s.after(0, deliver)
	}
}

func (b lossyBroker) Publish(_ string, attemptID int64) { b.send(func() { b.s.offer(attemptID) }) }

func (b lossyBroker) Tell(broker.News) {}

func (b lossyBroker) Wake(topic broker.Topic) {
	b.send(func() {
		for _, p := range b.s.schedulers {
			if topic == broker.Schedulers && p.planner != nil {
				p.planner.bell.Ring()
			}
		}
		for _, w := range b.s.workers {
			if topic == broker.Workers {
				w.later(0, w.keepInTouch)
			}
		}
	})
}

func (s *simulation) wakeSchedulers() { lossyBroker{s: s}.Wake(broker.Schedulers) }

func (s *simulation) injectFault() {
	scheduler, worker := anyOf(s, s.schedulers[:]...), anyOf(s, s.workers...)
	switch {
	case s.mishap(200, "scheduler crashed"):
		scheduler.crash()
	case s.mishap(200, "scheduler frozen"):
		scheduler.frozenUntil = time.Now().Add(s.upTo(2 * simulatedSweep))
	case s.mishap(100, "election"):
		scheduler.campaign()
	case s.mishap(300, "worker crashed"):
		s.workers = slices.DeleteFunc(s.workers, func(w *simulatedWorker) bool { return w == worker })
		s.startWorker()
	case s.mishap(200, "worker frozen"):
		worker.frozenUntil = time.Now().Add(s.upTo(8 * simulatedSweep))
	case s.mishap(150, "everything slow"):
		time.Sleep(s.upTo(2 * simulatedSweep))
	}
}
