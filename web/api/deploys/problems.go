package deploys

import (
	"cmp"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

func problemID(problem deploydb.Problem) int64    { return problem.ID }
func problemFile(problem deploydb.Problem) string { return problem.File }

var problemOrders = route.Orders[deploydb.Problem]{
	"id":              route.By(problemID),
	"import_error_id": route.By(problemID),
	"filename":        route.By(problemFile),
	"timestamp":       func(a, b deploydb.Problem) int { return a.CreatedAt.Compare(b.CreatedAt) },
	"stacktrace":      route.By(func(problem deploydb.Problem) string { return problem.Traceback }),
}

func problemBody(problem *deploydb.Problem) rest.Problem {
	return rest.Problem{
		File: problem.File, Line: wire.OrNull(problem.Line), IsError: problem.IsError, Message: problem.Message,
		Traceback: wire.OrNull(problem.Traceback), CreatedAt: wire.Time(problem.CreatedAt), Commit: wire.OrNull(problem.CommitHash),
	}
}

func importErrorBody(problem *deploydb.Problem) rest.ImportError {
	return rest.ImportError{
		ID: problem.ID, CreatedAt: wire.Time(problem.CreatedAt), File: problem.File, BundleName: rest.BundleName,
		Trace: cmp.Or(problem.Traceback, problem.Message),
	}
}

// listProblems gives the warnings too, since they are of no kind that Airflow's dagWarnings knows.
func (h *Handler) listProblems(c *route.Call) (rest.ProblemList, error) {
	page := c.Page()
	problems, err := h.Deploys.Problems(c.Ctx)
	if err := c.FaultOr(err); err != nil {
		return rest.ProblemList{}, err
	}
	shown, err := problemOrders.Page(problems, page)
	return rest.ProblemList{Problems: wire.List(shown, problemBody), Total: len(problems)}, err
}

func (h *Handler) importErrors(c *route.Call) ([]deploydb.Problem, error) {
	problems, err := h.Deploys.Problems(c.Ctx)
	if err := c.FaultOr(err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(problems, func(problem deploydb.Problem) bool { return !problem.IsError }), nil
}

// ListImportErrors gives the page of errors that the query selects.
func (h *Handler) ListImportErrors(c *route.Call) (rest.ImportErrorList, error) {
	pattern := c.Pattern("filename_pattern")
	page := c.Page("id")
	problems, err := h.importErrors(c)
	if err != nil {
		return rest.ImportErrorList{}, err
	}
	problems = route.Matching(problems, pattern, problemFile)
	shown, err := problemOrders.Page(problems, page)
	return rest.ImportErrorList{Errors: wire.List(shown, importErrorBody), Total: len(problems)}, err
}

func (h *Handler) getImportError(c *route.Call) (rest.ImportError, error) {
	id := int64(c.PathNumber("id"))
	problems, err := h.importErrors(c)
	if err != nil {
		return rest.ImportError{}, err
	}
	for _, problem := range problems {
		if problem.ID == id {
			return importErrorBody(&problem), nil
		}
	}
	return rest.ImportError{}, flow.NotFoundf("there is no import error %d", id)
}
