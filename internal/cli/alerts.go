package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

// alertsFlag names the file of routes, and holds them once it has been read.
type alertsFlag struct {
	path   string
	routes *alert.Routes
}

func (f *alertsFlag) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.path, "alerts", "", "a YAML file that says who is told of failures, lateness, broken merges and queues with no worker")
}

func (f *alertsFlag) read() (err error) {
	if f.path == "" {
		return nil
	}
	f.routes, err = alert.Read(f.path)
	if err != nil {
		return fmt.Errorf("--alerts: %w", err)
	}
	return nil
}

func (f *alertsFlag) need() error {
	return errors.Join(required("alerts", f.path, "the file of routes"), f.read())
}

func (a *app) alertsCommand() *cobra.Command {
	return group("alerts", "Check and try out the routes of alerts", a.checkAlertsCommand(), a.testAlertsCommand())
}

// receiverReport has a Result only after a trial.
type receiverReport struct {
	Receiver string   `json:"receiver"`
	Format   string   `json:"format"`
	Routes   []string `json:"routes"`
	Result   string   `json:"result,omitempty"`
}

func reportOn(receiver *alert.Receiver) receiverReport {
	return receiverReport{Receiver: receiver.Name, Format: receiver.Format(), Routes: receiver.RouteNames()}
}

func (a *app) printReceivers(header string, reports []receiverReport) error {
	if a.wantsData() {
		return a.printData(reports)
	}
	var rows [][]any
	for _, report := range reports {
		row := []any{report.Receiver, report.Format, strings.Join(report.Routes, ", "), report.Result}
		rows = append(rows, row[:strings.Count(header, "|")+1])
	}
	a.table(header, rows)
	return nil
}

func (a *app) checkAlertsCommand() *cobra.Command {
	var file alertsFlag
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Check the file of routes and list its receivers, sending nothing",
		Example: "  medusa alerts check --alerts alerts.yml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := file.need(); err != nil {
				return err
			}
			var reports []receiverReport
			for _, receiver := range file.routes.Receivers {
				reports = append(reports, reportOn(receiver))
			}
			return a.printReceivers("RECEIVER|FORMAT|ROUTES", reports)
		},
	}
	file.add(cmd.Flags())
	return cmd
}

func (a *app) testAlertsCommand() *cobra.Command {
	var file alertsFlag
	var database databaseFlags
	var baseURL string
	cmd := &cobra.Command{
		Use:   "test [ROUTE]",
		Short: "Check the file of routes, and send a trial message along one or all of them",
		Long: "Check the file of routes, and send a trial message along one or all of them. A mail goes through the\n" +
			"Connection smtp_default, which comes from AIRFLOW_CONN_SMTP_DEFAULT or else from the database.",
		Example: "  medusa alerts test --alerts alerts.yml data",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := file.need(); err != nil {
				return err
			}
			receivers := slices.DeleteFunc(file.routes.Receivers, func(r *alert.Receiver) bool { return len(args) > 0 && !slices.Contains(r.RouteNames(), args[0]) })
			if len(receivers) == 0 {
				return fmt.Errorf("%s has no route %q; `medusa alerts check` lists them", file.path, args[0])
			}
			return a.sendTrials(cmd.Context(), receivers, &database, baseURL)
		},
	}
	file.add(cmd.Flags())
	database.add(cmd.Flags())
	cmd.Flags().StringVar(&database.secretKey, "secret-key", "", "the database's key (default: the one kept in a standalone's home folder)")
	addBaseURL(cmd.Flags(), &baseURL)
	return cmd
}

func (a *app) sendTrials(ctx context.Context, receivers []*alert.Receiver, database *databaseFlags, baseURL string) (failure error) {
	var reports []receiverReport
	for _, receiver := range receivers {
		report := reportOn(receiver)
		message := &alert.Message{
			ID: "trial", Kind: alert.Trial, Time: flow.Now(), Title: "This is a trial", Link: baseURL,
			Details: []string{"Nothing is wrong. Alerts come here by these routes: " + strings.Join(report.Routes, ", ")},
		}
		report.Result = "sent"
		if _, err := receiver.Send(ctx, database.connection, message); err != nil {
			report.Result = "not sent: " + err.Error()
			failure = errReported
		}
		reports = append(reports, report)
	}
	if err := a.printReceivers("RECEIVER|FORMAT|ROUTES|RESULT", reports); err != nil {
		return err
	}
	return failure
}

// connection reads one as a scheduler would, beside a Medusa that is running.
func (d *databaseFlags) connection(ctx context.Context, id string) (string, bool, error) {
	if text, found, err := (taskhost.Settings{}).Connection(ctx, id); found {
		return text, true, err
	}
	s, err := d.openExisting(ctx)
	if err != nil {
		return "", false, fmt.Errorf("the Connection %s is needed, from AIRFLOW_CONN_%s or the database: %w", id, strings.ToUpper(id), err)
	}
	defer func() { _ = s.Close() }()
	return s.Connection(ctx, id)
}
