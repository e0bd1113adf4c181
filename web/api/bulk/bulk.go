// Package bulk makes the handler of one of Airflow's bulk routes out of the handlers for one item.
package bulk

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/web/api/audit"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxEntities limits one bulk call, since each of its entities is a transaction.
const maxEntities = 1000

// Step does one thing to the item that a call names.
type Step func(*route.Call) error

// Without makes a Step of a handler that takes no body.
func Without[Response any](handle func(*route.Call) (Response, error)) Step {
	return func(c *route.Call) error {
		_, err := handle(c)
		return err
	}
}

// With makes a Step of a handler that takes a body.
func With[Request, Response any](handle func(*route.Call, route.Body[Request]) (Response, error)) Step {
	return func(c *route.Call) error {
		_, err := handle(c, route.BodyOf[Request](c))
		return err
	}
}

// Collection is what a bulk route needs of its items. Entity is the struct of all the fields that an entity may have.
type Collection[Entity any] struct {
	// Key is the field that names an entity.
	Key string
	// CheckPath, if set, refuses a path that names nothing.
	CheckPath Step
	// CallFor makes the call for one entity.
	CallFor func(c *route.Call, name string, entity route.Fields) *route.Call
	// Get fails with flow.ErrNotFound if the item does not exist.
	Get Step
	// An action that is nil is not supported.
	Create, Update, Delete Step
	Logger                 *slog.Logger
}

// ByName is the CallFor of items whose routes have the wildcard {name}.
func ByName(c *route.Call, name string, entity route.Fields) *route.Call {
	inner := c.Inner(nil, entity)
	inner.SetPath("name", name)
	return inner
}

// action is a rest.BulkAction that has been checked.
type action struct {
	name string
	step Step
	// policy says what to do with an item to create that exists, or with another item that does not.
	policy   string
	entities []route.Fields
	outcome  *rest.BulkOutcome
}

// Handle checks the shape of every entity before it changes any. As in Airflow, an action that fails is reported in a 200.
func (k Collection[Entity]) Handle(c *route.Call, body route.Body[rest.BulkRequest]) (rest.BulkResult, error) {
	var result rest.BulkResult
	request, err := body.Read()
	if err != nil {
		return result, err
	}
	if request.Actions == nil {
		return result, route.Missing("actions")
	}
	if k.CheckPath != nil {
		if err := k.CheckPath(c); err != nil {
			return result, err
		}
	}
	var actions []action
	count := 0
	for _, given := range request.Actions {
		count += len(given.Entities)
		if count > maxEntities {
			return result, edge.BadField("body", "entities", "may be %d in all at most", maxEntities)
		}
		checked, err := k.check(given, &result)
		if err != nil {
			return result, err
		}
		actions = append(actions, checked)
	}
	for _, checked := range actions {
		k.apply(c, checked)
	}
	return result, nil
}

// check also gives the result an outcome for the action.
func (k Collection[Entity]) check(given rest.BulkAction, result *rest.BulkResult) (action, error) {
	checked := action{name: given.Action, policy: given.OnNonExistence}
	switch given.Action {
	case "create":
		checked.step = k.Create
		checked.policy = given.OnExistence
		checked.outcome = ensure(&result.Create)
	case "update":
		checked.step = k.Update
		checked.outcome = ensure(&result.Update)
	case "delete":
		checked.step = k.Delete
		checked.outcome = ensure(&result.Delete)
	default:
		return checked, edge.BadField("body", "action", "must be create, update or delete, not %q", given.Action)
	}
	switch {
	case checked.step == nil:
		return checked, edge.Errorf(http.StatusNotImplemented, "action cannot be %s here; Medusa can only update these", given.Action)
	case given.Entities == nil:
		return checked, route.Missing("entities")
	case !slices.Contains([]string{"", "fail", "skip", "overwrite"}, given.OnExistence):
		return checked, edge.BadField("body", "action_on_existence", "must be fail, skip or overwrite")
	case !slices.Contains([]string{"", "fail", "skip"}, given.OnNonExistence):
		return checked, edge.BadField("body", "action_on_non_existence", "must be fail or skip")
	}
	for _, text := range given.Entities {
		entity, err := k.parseEntity(given.Action, text)
		if err != nil {
			return checked, err
		}
		if name := string(entity[k.Key]); name == "" || name == `""` || name == "null" {
			return checked, route.Missing(k.Key)
		}
		checked.entities = append(checked.entities, entity)
	}
	return checked, nil
}

func ensure(outcome **rest.BulkOutcome) *rest.BulkOutcome {
	if *outcome == nil {
		*outcome = &rest.BulkOutcome{Success: []string{}, Errors: []rest.BulkError{}}
	}
	return *outcome
}

func (k Collection[Entity]) parseEntity(actionName string, text json.RawMessage) (route.Fields, error) {
	if actionName == "delete" && text[0] == '"' {
		return route.Fields{k.Key: text}, nil
	}
	var entity route.Fields
	if json.Unmarshal(text, &entity) != nil {
		return nil, edge.BadField("body", "entities", "must be objects, or names to delete")
	}
	return entity, edge.Decode(text, new(Entity))
}

func (k Collection[Entity]) apply(c *route.Call, checked action) {
	report := func(err error) {
		refusal := edge.Refusal(k.Logger, c.Request, err)
		checked.outcome.Errors = append(checked.outcome.Errors, rest.BulkError{Message: refusal.Error(), Status: refusal.Status})
	}
	entities, err := k.applicable(c, checked)
	if err != nil {
		report(err)
		return
	}
	for _, entity := range entities {
		name := wire.Text(entity[k.Key])
		audit.RecordItem(c, checked.name, entity)
		if checked.name != "create" {
			delete(entity, k.Key) // The path has the name.
		}
		inner := k.CallFor(c, name, entity)
		inner.Overwrite = checked.policy == "overwrite"
		if err := checked.step(inner); err != nil {
			report(err)
			continue
		}
		checked.outcome.Success = append(checked.outcome.Success, name)
	}
}

// applicable gives the entities that an action applies to. It fails if the policy forbids skipping the others.
func (k Collection[Entity]) applicable(c *route.Call, checked action) ([]route.Fields, error) {
	creating := checked.name == "create"
	var entities []route.Fields
	var obstacles []string
	for _, entity := range checked.entities {
		name := wire.Text(entity[k.Key])
		err := k.Get(k.CallFor(c, name, entity))
		exists := err == nil
		switch {
		case !exists && !errors.Is(err, flow.ErrNotFound):
			return nil, err
		case exists != creating || checked.policy == "overwrite":
			entities = append(entities, entity)
		case checked.policy != "skip":
			obstacles = append(obstacles, name)
		}
	}
	switch {
	case len(obstacles) == 0:
		return entities, nil
	case creating:
		return nil, flow.Conflictf("none was made, as these exist: %s", strings.Join(obstacles, ", "))
	default:
		return nil, flow.NotFoundf("none was changed, as these do not exist: %s", strings.Join(obstacles, ", "))
	}
}
