package api

import (
	"cmp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
)

type importErrorBody struct {
	ID         int64   `json:"import_error_id"`
	CreatedAt  *string `json:"timestamp"`
	File       string  `json:"filename"`
	BundleName string  `json:"bundle_name"`
	Trace      string  `json:"stack_trace"`
}

func newImportErrorBody(p *deploydb.Problem) importErrorBody {
	return importErrorBody{p.ID, stamp(&p.CreatedAt), p.File, bundleName, cmp.Or(p.Traceback, p.Message)}
}

func problemID(p deploydb.Problem) int64    { return p.ID }
func problemFile(p deploydb.Problem) string { return p.File }

var problemOrders = orders[deploydb.Problem]{
	"id": by(problemID), "import_error_id": by(problemID), "filename": by(problemFile),
	"timestamp":  func(a, b deploydb.Problem) int { return a.CreatedAt.Compare(b.CreatedAt) },
	"stacktrace": by(func(p deploydb.Problem) string { return p.Traceback }),
}

func (a *API) importErrors(c *call) ([]deploydb.Problem, error) {
	problems, err := a.Store.Deploys.Problems(c.ctx)
	return slices.DeleteFunc(problems, func(p deploydb.Problem) bool { return !p.IsError }), cmp.Or(c.fault, err)
}

func (a *API) listImportErrors(c *call) (any, error) {
	pattern := c.pattern("filename_pattern")
	page := c.page("id")
	problems, err := a.importErrors(c)
	if err != nil {
		return nil, err
	}
	problems = matching(problems, pattern, problemFile)
	shown, err := problemOrders.page(problems, page)
	return collection("import_errors", convert(shown, newImportErrorBody), len(problems)), err
}

func (a *API) getImportError(c *call) (any, error) {
	id := int64(c.pathNumber("id"))
	problems, err := a.importErrors(c)
	if err != nil {
		return nil, err
	}
	for i := range problems {
		if problems[i].ID == id {
			return newImportErrorBody(&problems[i]), nil
		}
	}
	return nil, flow.NotFoundf("there is no import error %d", id)
}

type problemBody struct {
	File      string  `json:"file"`
	Line      *int    `json:"line"`
	IsError   bool    `json:"is_error"`
	Message   string  `json:"message"`
	Traceback *string `json:"traceback"`
	CreatedAt *string `json:"timestamp"`
	Commit    *string `json:"commit"`
}

// listProblems has the warnings too, which are of none of the kinds that Airflow's dagWarnings knows.
func (a *API) listProblems(c *call) (any, error) {
	page := c.page()
	problems, err := a.Store.Deploys.Problems(c.ctx)
	err = cmp.Or(c.fault, err)
	if err != nil {
		return nil, err
	}
	shown, err := problemOrders.page(problems, page)
	return collection("problems", convert(shown, func(p *deploydb.Problem) problemBody {
		return problemBody{p.File, orNull(p.Line), p.IsError, p.Message, orNull(p.Traceback), stamp(&p.CreatedAt), orNull(p.CommitHash)}
	}), len(problems)), err
}
