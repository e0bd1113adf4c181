package instances

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/web/api/lookup"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/internal/attempts"
)

// tries gives one entry for each try number. Of the attempts that share a number, the latest counts.
func (h *Handler) tries(c *route.Call) ([]rest.Try, error) {
	instance, all, err := h.Find.InstanceWithAttempts(c)
	if err != nil {
		return nil, err
	}
	var tries []rest.Try
	for i := range all {
		superseded := i+1 < len(all) && all[i+1].TryNumber == all[i].TryNumber
		if !superseded {
			tries = append(tries, tryOfAttempt(*instance, &all[i]))
		}
	}
	latestHasNoAttempt := len(tries) == 0 || tries[len(tries)-1].TryNumber < instance.TryNumber
	if latestHasNoAttempt {
		tries = append(tries, tryBody(instance))
	}
	return tries, nil
}

// tryOfAttempt shows an instance as it was at one of its attempts.
func tryOfAttempt(instance instancedb.Listed, attempt *flow.Attempt) rest.Try {
	endedInstance := attempt.ID == instance.AttemptID && instance.State.Done()
	if !endedInstance {
		instance.Attempt = attempt
		instance.TryNumber = attempt.TryNumber
		instance.State = attempts.State(attempt)
		instance.EndedAt = attempt.EndedAt
	}
	try := tryBody(&instance)
	if attempt.DeployID != instance.Run.DeployID {
		try.Version = nil // A clear has moved the run to other code since.
	}
	return try
}

func (h *Handler) listTries(c *route.Call) (rest.TryList, error) {
	tries, err := h.tries(c)
	return rest.TryList{Tries: tries, Total: len(tries)}, err
}

func (h *Handler) getTry(c *route.Call) (rest.Try, error) {
	number := c.PathNumber("try_number")
	tries, err := h.tries(c)
	if err != nil {
		return rest.Try{}, err
	}
	for _, try := range tries {
		if try.TryNumber == number {
			return try, nil
		}
	}
	return rest.Try{}, lookup.NoSuchTry(c, number)
}
