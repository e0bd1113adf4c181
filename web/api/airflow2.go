package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const airflow2Root = "/api/v1"

// translation says how a call of Airflow 2's API is one of Airflow 3's.
type translation struct {
	// parameters are all that the query may hold, since Airflow 2 refuses any other.
	parameters string
	// body, if set, changes the request's.
	body func(fields entity) error
	// answer takes the place of airflow2Answer.
	answer func(any) any
}

// airflow3Names are the parameters and orders that have been renamed.
var airflow3Names = strings.NewReplacer("execution_date", "logical_date")

const (
	pagingParams = "limit offset order_by "
	dates        = "execution_date_gte execution_date_lte start_date_gte start_date_lte end_date_gte end_date_lte updated_at_gte updated_at_lte "
)

func (a *API) airflow2Routes() []route {
	const (
		dag      = airflow2Root + "/dags/{dag}"
		run      = dag + "/dagRuns/{run}"
		instance = run + "/taskInstances/{task}"
		variable = airflow2Root + "/variables/{name...}"
	)
	plain := translation{}
	masked := translation{parameters: "update_mask"}
	return []route{
		{"GET " + airflow2Root + "/health", anybody, a.health},
		{"GET " + airflow2Root + "/version", anybody, getVersion},
		{"GET " + airflow2Root + "/dags", viewer, translation{parameters: pagingParams + "tags only_active paused dag_id_pattern"}.of(a.listDAGs)},
		{"GET " + dag, viewer, plain.of(a.getDAG)},
		{"PATCH " + dag, operator, masked.of(a.patchDAG)},
		{"GET " + dag + "/tasks", viewer, translation{parameters: "order_by"}.of(a.listTasks)},
		{"POST " + dag + "/clearTaskInstances", operator, translation{body: dropSubDAGs, answer: airflow2References}.of(a.clearInstances)},
		{"GET " + dag + "/dagRuns", viewer, translation{parameters: pagingParams + dates + "state"}.of(a.listRuns)},
		{"POST " + dag + "/dagRuns", operator, translation{body: settleLogicalDate}.of(a.triggerRun)},
		{"GET " + run, viewer, plain.of(a.getRun)},
		{"PATCH " + run, operator, plain.of(a.patchRun)},
		{"POST " + run + "/clear", operator, translation{answer: airflow2References}.of(a.clearRun)},
		{"GET " + run + "/taskInstances", viewer, translation{parameters: pagingParams + dates + "duration_gte duration_lte state pool queue"}.of(a.listInstances)},
		{"GET " + instance, viewer, plain.of(a.getInstance)},
		{"GET " + instance + "/logs/{try_number}", viewer, a.getAirflow2Log},
		{"GET " + instance + "/xcomEntries/{key...}", viewer, translation{parameters: "map_index deserialize stringify"}.of(a.getAirflow2XCom)},
		{"GET " + airflow2Root + "/importErrors", viewer, translation{parameters: pagingParams}.of(a.listImportErrors)},
		{"GET " + airflow2Root + "/pools", viewer, translation{parameters: pagingParams}.of(a.listPools)},
		{"GET " + airflow2Root + "/variables", siteOperator, translation{parameters: pagingParams}.of(a.listVariables)},
		{"POST " + airflow2Root + "/variables", siteOperator, plain.of(a.setAirflow2Variable)},
		{"GET " + variable, siteOperator, plain.of(a.getVariable)},
		{"PATCH " + variable, siteOperator, masked.of(a.patchVariable)},
		{"DELETE " + variable, siteOperator, plain.of(a.deleteVariable)},
		{airflow2Root + "/", viewer, notImplemented},
	}
}

func (t translation) of(handle func(*call) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		query, fields := t.query(c), entity{}
		if c.r.Method == http.MethodPost || c.r.Method == http.MethodPatch {
			c.fail(c.decode(&fields))
		}
		if t.body != nil {
			c.fail(t.body(fields))
		}
		if c.fault != nil {
			return nil, c.fault
		}
		result, err := handle(c.inner(query, fields))
		if err != nil {
			return nil, err
		} else if t.answer != nil {
			return t.answer(result), nil
		}
		return airflow2Answer(result), nil
	}
}

func (t translation) query(c *call) url.Values {
	query := url.Values{"limit": {strconv.Itoa(maxPageSize)}}
	for name, values := range c.query {
		if !slices.Contains(strings.Fields(t.parameters), name) {
			c.fail(edge.BadField("query", name, "is not a parameter of this call"))
		}
		switch name {
		case "only_active":
			query.Set("exclude_stale", strconv.FormatBool(valueOr(c.flag(name), true)))
		case "order_by":
			query.Set(name, airflow3Names.Replace(c.text(name)))
		case "execution_date_gte", "execution_date_lte":
			c.moment(name) // so that a fault has the name that was sent
			query[airflow3Names.Replace(name)] = values
		case "state", "tags", "pool", "queue":
			query[name] = strings.Split(strings.Join(values, ","), ",")
		default:
			query[name] = values
		}
	}
	return query
}

// settleLogicalDate gives every run one, as Airflow 2 does, under either of its names.
func settleLogicalDate(fields entity) error {
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	var date *time.Time
	for _, name := range []string{"execution_date", "logical_date"} {
		if text, given := fields[name]; given {
			parsed, ok := parseTime(asText(text))
			if !ok {
				return edge.BadField("body", name, badTime, asText(text))
			} else if date != nil && !date.Equal(parsed) {
				return edge.BadField("body", name, "differs from execution_date; give one of them")
			}
			date = &parsed
		}
	}
	delete(fields, "execution_date")
	fields["logical_date"] = json.RawMessage(strconv.Quote(flow.ISOFormat(valueOr(date, flow.Now()))))
	return nil
}

// dropSubDAGs removes the options about SubDAGs, of which there are none to include.
func dropSubDAGs(fields entity) error {
	delete(fields, "include_subdags")
	delete(fields, "include_parentdag")
	return nil
}

// setAirflow2Variable overwrites one that exists.
func (a *API) setAirflow2Variable(c *call) (any, error) {
	c.replace = true
	result, err := a.createVariable(c)
	made, _ := result.(created)
	return made.body, err
}

// getAirflow2XCom gives text unless it is asked not to.
func (a *API) getAirflow2XCom(c *call) (any, error) {
	c.query.Set("stringify", cmp.Or(c.text("stringify"), "true"))
	return a.getXCom(c)
}

// getAirflow2Log gives the log as text or, if JSON is asked for, as one string with a token to go on from.
func (a *API) getAirflow2Log(c *call) (any, error) {
	c.query = translation{parameters: "full_content map_index token"}.query(c)
	c.query.Set("try_number", strconv.Itoa(c.pathID("try_number")))
	if !strings.HasPrefix(c.r.Header.Get("Accept"), "application/json") {
		return a.getRawLog(c)
	}
	token := c.text("token")
	everything := valueOr(c.flag("full_content"), false)
	attempt, err := a.chosenAttempt(c)
	if err != nil {
		return nil, err
	}
	lines := &lineReader{logs: a.Logs}
	lines.cursor, err = resumeCursor(attempt.ID, token)
	if err != nil {
		return nil, err
	}
	text, err := lines.read(c)
	if err != nil {
		return nil, err
	}
	c.w.Header().Set("Content-Type", "application/json")
	for opening := `{"content":"`; ; opening = "" {
		quoted, _ := json.Marshal(string(text))                           // strings always marshal
		_, _ = fmt.Fprintf(c.w, "%s%s", opening, quoted[1:len(quoted)-1]) // a client that has gone ends the context
		if lines.caughtUp || !everything && !attempt.State.Over() {
			break
		}
		text, err = lines.read(c)
		if err != nil {
			edge.Abort(a.Logger, c.r, err)
		}
	}
	next, _ := json.Marshal(lines.continuation())
	_, _ = fmt.Fprintf(c.w, `","continuation_token":%s}`, next)
	return streamed{}, nil
}
