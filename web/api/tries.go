package api

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// tries gives one entry for each try number. Of the attempts that share one, the latest counts.
func (a *API) tries(c *call) ([]tryBody, error) {
	instance, history, err := a.instanceHistory(c)
	if err != nil {
		return nil, err
	}
	var tries []tryBody
	for i := range history {
		attempt := &history[i]
		if i+1 < len(history) && history[i+1].TryNumber == attempt.TryNumber {
			continue
		}
		then := *instance
		if attempt.ID != instance.AttemptID || !instance.State.Done() {
			then.Attempt = attempt
			then.TryNumber = attempt.TryNumber
			then.State = attempts.State(attempt)
			then.EndedAt = attempt.EndedAt
		}
		try := newTryBody(&then)
		if attempt.DeployID != instance.Run.DeployID {
			try.Version = nil // a clear has moved the run to other code since
		}
		tries = append(tries, try)
	}
	if len(tries) == 0 || tries[len(tries)-1].TryNumber < instance.TryNumber {
		tries = append(tries, newTryBody(instance)) // it has had no attempt, or needs none
	}
	return tries, nil
}

func (a *API) listTries(c *call) (any, error) {
	tries, err := a.tries(c)
	return collection("task_instances", tries, len(tries)), err
}

func (a *API) getTry(c *call) (any, error) {
	number := c.pathNumber("try_number")
	tries, err := a.tries(c)
	if err != nil {
		return nil, err
	}
	for _, try := range tries {
		if try.TryNumber == number {
			return try, nil
		}
	}
	return nil, noSuchTry(c, number)
}

func noSuchTry(c *call, number int) error {
	return flow.NotFoundf("task %q has no try %d in run %q", c.r.PathValue("task"), number, c.r.PathValue("run"))
}
