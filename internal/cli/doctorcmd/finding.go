package doctorcmd

import (
	"fmt"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

const (
	statusOK      = "ok"
	statusWarning = "warning"
	statusFailed  = "failed"
)

// finding is the result of one check.
type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func passed(check, format string, args ...any) finding {
	return finding{Check: check, Status: statusOK, Detail: fmt.Sprintf(format, args...)}
}

func warned(check, detail, fix string) finding {
	return finding{Check: check, Status: statusWarning, Detail: detail, Fix: fix}
}

// failed takes a string or an error as its detail.
func failed(check string, detail any, fix string) finding {
	return finding{Check: check, Status: statusFailed, Detail: fmt.Sprint(detail), Fix: fix}
}

type report struct {
	Checks []finding `json:"checks"`
	OK     bool      `json:"ok"`
}

// printFindings fails the command if a check has failed.
func printFindings(out *console.Console, findings []finding) error {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.Status]++
	}
	result := report{Checks: console.OrEmpty(findings), OK: counts[statusFailed] == 0}
	if !out.WantsData() {
		printTable(out, findings)
	}
	warnings := console.Plural(counts[statusWarning], "warning")
	if err := out.Report(result, "\n%d passed, %s, %d failed.", counts[statusOK], warnings, counts[statusFailed]); err != nil {
		return err
	}
	if !result.OK {
		return console.ErrReported
	}
	return nil
}

func printTable(out *console.Console, findings []finding) {
	var rows [][]any
	for _, f := range findings {
		switch {
		case f.Fix == "":
			rows = append(rows, []any{f.Check, f.Status, f.Detail})
		case out.WantsPlain():
			rows = append(rows, []any{f.Check, f.Status, f.Detail + "; " + f.Fix})
		default:
			rows = append(rows, []any{f.Check, f.Status, f.Detail}, []any{" ", " ", "→ " + f.Fix})
		}
	}
	out.Table("CHECK|STATUS|DETAIL", rows)
}
