package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxBulkEntities limits one bulk call, each of whose entities is a transaction.
const maxBulkEntities = 1000

type entity map[string]json.RawMessage

// bulkKind is what a bulk call needs of a collection: the handlers for one item. It lacks the actions that are nil.
type bulkKind struct {
	// key is the field that names an entity, and shape makes the struct of all its fields.
	key   string
	shape func() any
	// aim makes a call for one entity, given the path's name for it.
	aim                         func(c *call, name string, fields entity) *call
	get, create, update, remove func(*call) (any, error)
}

type bulkAction struct {
	Action         string            `json:"action"`
	Entities       []json.RawMessage `json:"entities"`
	OnExistence    string            `json:"action_on_existence"`
	OnNonExistence string            `json:"action_on_non_existence"`
	parsed         []entity
}

type bulkOutcome struct {
	Success []string    `json:"success"`
	Errors  []bulkError `json:"errors"`
}

type bulkError struct {
	Message string `json:"error"`
	Status  int    `json:"status_code"`
}

func aimAtName(c *call, name string, fields entity) *call {
	inner := c.inner(nil, fields)
	inner.r.SetPathValue("name", name)
	return inner
}

func (a *API) bulkPools() bulkKind {
	return bulkKind{"name", func() any { return &newPool{} }, aimAtName, a.getPool, a.createPool, a.patchPool, a.deletePool}
}

func (a *API) bulkVariables() bulkKind {
	return bulkKind{"key", func() any { return &variableFields{} }, aimAtName, a.getVariable, a.createVariable, a.patchVariable, a.deleteVariable}
}

func (a *API) bulkConnections() bulkKind {
	return bulkKind{"connection_id", func() any { return &connectionBody{} }, aimAtName, a.getConnection, a.createConnection, a.patchConnection, a.deleteConnection}
}

func (a *API) bulkInstances() bulkKind {
	type namedMark struct {
		markBody
		TaskID   string `json:"task_id"`
		MapIndex *int   `json:"map_index"`
	}
	return bulkKind{
		key: "task_id", shape: func() any { return &namedMark{} }, update: a.markInstance(false),
		aim: func(c *call, name string, fields entity) *call {
			index := string(fields["map_index"])
			rest := maps.Clone(fields)
			delete(rest, "map_index")
			inner := c.inner(nil, rest)
			inner.r.SetPathValue("task", name)
			if index != "null" {
				inner.r.SetPathValue("map_index", index)
			}
			return inner
		},
		get: func(c *call) (any, error) {
			_, instances, err := a.namedInstances(c)
			return instances, err
		},
	}
}

// bulk checks the shape of every entity before it changes any. As in Airflow, an action that fails is reported in a 200.
func (a *API) bulk(kind bulkKind) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var body struct {
			Actions []bulkAction `json:"actions"`
		}
		if err := c.decode(&body); err != nil || body.Actions == nil {
			return nil, cmp.Or(err, missingField("actions"))
		}
		if c.r.PathValue("run") != "" {
			if _, err := a.run(c); err != nil {
				return nil, err
			}
		}
		count := 0
		for i := range body.Actions {
			count += len(body.Actions[i].Entities)
			if count > maxBulkEntities {
				return nil, edge.BadField("body", "entities", "may be %d in all at most", maxBulkEntities)
			}
			if err := kind.parse(&body.Actions[i]); err != nil {
				return nil, err
			}
		}
		outcomes := map[string]*bulkOutcome{}
		for _, action := range body.Actions {
			outcome := cmp.Or(outcomes[action.Action], &bulkOutcome{[]string{}, []bulkError{}})
			outcomes[action.Action] = outcome
			for _, err := range kind.apply(c, &action, &outcome.Success) {
				refusal := edge.Refusal(a.Logger, c.r, err)
				outcome.Errors = append(outcome.Errors, bulkError{refusal.Message.String(), refusal.Status})
			}
		}
		return outcomes, nil
	}
}

func (k *bulkKind) handler(action string) (handle func(*call) (any, error), known bool) {
	handle, known = map[string]func(*call) (any, error){"create": k.create, "update": k.update, "delete": k.remove}[action]
	return handle, known
}

func (k *bulkKind) parse(action *bulkAction) error {
	switch handle, known := k.handler(action.Action); {
	case !known:
		return edge.BadField("body", "action", "must be create, update or delete, not %q", action.Action)
	case handle == nil:
		return edge.Errorf(http.StatusNotImplemented, "action cannot be %s here; Medusa can only update these", action.Action)
	case action.Entities == nil:
		return missingField("entities")
	case !slices.Contains([]string{"", "fail", "skip", "overwrite"}, action.OnExistence):
		return edge.BadField("body", "action_on_existence", "must be fail, skip or overwrite")
	case !slices.Contains([]string{"", "fail", "skip"}, action.OnNonExistence):
		return edge.BadField("body", "action_on_non_existence", "must be fail or skip")
	}
	for _, text := range action.Entities {
		fields := entity{k.key: text}
		if action.Action != "delete" || text[0] != '"' {
			clear(fields)
			if json.Unmarshal(text, &fields) != nil {
				return edge.BadField("body", "entities", "must be objects, or names to delete")
			} else if err := edge.Decode(text, k.shape()); err != nil {
				return err
			}
		}
		if name := string(fields[k.key]); name == "" || name == `""` || name == "null" {
			return missingField(k.key)
		}
		action.parsed = append(action.parsed, fields)
	}
	return nil
}

// apply does nothing if an entity exists, or does not, and the action is to fail for that.
func (k *bulkKind) apply(c *call, action *bulkAction, done *[]string) (faults []error) {
	creating := action.Action == "create"
	policy := action.OnNonExistence
	if creating {
		policy = action.OnExistence
	}
	var wanted []entity
	var obstacles []string
	for _, fields := range action.parsed {
		name := asText(fields[k.key])
		switch _, err := k.get(k.aim(c, name, fields)); {
		case err != nil && !errors.Is(err, flow.ErrNotFound):
			return []error{err}
		case (err == nil) != creating || policy == "overwrite":
			wanted = append(wanted, fields)
		case policy != "skip":
			obstacles = append(obstacles, name)
		}
	}
	if names := strings.Join(obstacles, ", "); names != "" && creating {
		return []error{flow.Conflictf("none was made, as these exist: %s", names)}
	} else if names != "" {
		return []error{flow.NotFoundf("none was changed, as these do not exist: %s", names)}
	}
	handle, _ := k.handler(action.Action)
	for _, fields := range wanted {
		name := asText(fields[k.key])
		spelt, _ := json.Marshal(fields) // they were read from JSON
		auditdb.StartPart(c.ctx, detailOf(map[string]any{action.Action: parseJSON(string(spelt))}))
		if !creating {
			delete(fields, k.key) // the path has it
		}
		inner := k.aim(c, name, fields)
		inner.replace = policy == "overwrite"
		if _, err := handle(inner); err != nil {
			faults = append(faults, err)
		} else {
			*done = append(*done, name)
		}
	}
	return faults
}
