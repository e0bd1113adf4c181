package flagset

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/scheduler"
)

const day = 24 * time.Hour

// age is a flag for how long something is kept.
// It needs the unit d or h, because 90 read as seconds, or 6m read as minutes, would remove nearly everything.
type age time.Duration

func (a *age) Type() string { return "age" }

func (a *age) String() string {
	kept := time.Duration(*a)
	switch {
	case kept == 0:
		return ""
	case kept%day == 0:
		return fmt.Sprintf("%dd", kept/day)
	default:
		return fmt.Sprintf("%dh", kept/time.Hour)
	}
}

func (a *age) Set(value string) error {
	const longest = 36500 * day
	value = strings.ToLower(strings.TrimSpace(value))
	if value == "" || value == "forever" {
		*a = 0
		return nil
	}
	refusal := errors.New("it must be days or hours, from 1h to 36500d, such as 90d; or forever")
	var unit time.Duration
	switch {
	case strings.HasSuffix(value, "d"):
		unit = day
	case strings.HasSuffix(value, "h"):
		unit = time.Hour
	default:
		return refusal
	}
	n, err := strconv.Atoi(value[:len(value)-1])
	if err != nil || n < 1 || time.Duration(n) > longest/unit {
		return refusal
	}
	*a = age(time.Duration(n) * unit)
	return nil
}

func addRetention(flags *pflag.FlagSet, keep *scheduler.Retention) {
	flags.Var((*age)(&keep.Runs), "keep-runs",
		"how long to keep finished runs, with their logs and XComs, and asset events, such as 90d (default: forever)")
	flags.Var((*age)(&keep.Logs), "keep-logs", "how long to keep tasks' logs (default: as long as their runs)")
	flags.Var((*age)(&keep.Versions), "keep-versions",
		"how long to keep versions and deploys once they are replaced, if no run has them (default: forever)")
	flags.Var((*age)(&keep.Audit), "keep-audit", "how long to keep the audit's entries (default: forever)")
}
