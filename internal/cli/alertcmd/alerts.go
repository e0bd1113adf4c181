package alertcmd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

// receiverReport describes a receiver. It has a Result only after a trial.
type receiverReport struct {
	Receiver string   `json:"receiver"`
	Format   string   `json:"format"`
	Routes   []string `json:"routes"`
	Result   string   `json:"result,omitempty"`
}

func reportOn(receiver *alert.Receiver) receiverReport {
	return receiverReport{Receiver: receiver.Name, Format: receiver.Format(), Routes: receiver.RouteNames()}
}

func (f *family) printReceivers(header string, reports []receiverReport) error {
	if f.out.WantsData() {
		return f.out.PrintData(reports)
	}
	var rows [][]any
	for _, report := range reports {
		row := []any{report.Receiver, report.Format, strings.Join(report.Routes, ", ")}
		if report.Result != "" {
			row = append(row, report.Result)
		}
		rows = append(rows, row)
	}
	f.out.Table(header, rows)
	return nil
}

func (f *family) checkAlertsCommand() *cobra.Command {
	var file flagset.Alerts
	cmd := &cobra.Command{
		Use:     "check",
		Short:   "Check the file of routes and list its receivers, sending nothing",
		Example: "  medusa alerts check --alerts alerts.yml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := readRoutes(&file); err != nil {
				return err
			}
			var reports []receiverReport
			for _, receiver := range file.Routes.Receivers {
				reports = append(reports, reportOn(receiver))
			}
			return f.printReceivers("RECEIVER|FORMAT|ROUTES", reports)
		},
	}
	file.Add(cmd.Flags())
	return cmd
}

func (f *family) testAlertsCommand() *cobra.Command {
	var file flagset.Alerts
	var database flagset.Database
	var baseURL string
	cmd := &cobra.Command{
		Use:   "test [ROUTE]",
		Short: "Check the file of routes, and send a trial message along one or all of them",
		Long: "Check the file of routes, and send a trial message along one or all of them. A mail goes through the\n" +
			"Connection smtp_default, which comes from AIRFLOW_CONN_SMTP_DEFAULT or else from the database.",
		Example: "  medusa alerts test --alerts alerts.yml data",
		Args:    cmdline.Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readRoutes(&file); err != nil {
				return err
			}
			receivers := file.Routes.Receivers
			if len(args) > 0 {
				receivers = slices.DeleteFunc(receivers, func(r *alert.Receiver) bool { return !slices.Contains(r.RouteNames(), args[0]) })
			}
			if len(receivers) == 0 {
				return fmt.Errorf("%s has no route %q; `medusa alerts check` lists them", file.Path, args[0])
			}
			return f.sendTrials(cmd.Context(), receivers, &database, baseURL)
		},
	}
	file.Add(cmd.Flags())
	database.Add(cmd.Flags())
	cmd.Flags().StringVar(&database.SecretKey, "secret-key", "", "the database's key (default: the one kept in a standalone's home folder)")
	flagset.AddBaseURL(cmd.Flags(), &baseURL)
	return cmd
}

func (f *family) sendTrials(ctx context.Context, receivers []*alert.Receiver, database *flagset.Database, baseURL string) error {
	connections := func(ctx context.Context, id string) (string, bool, error) { return readConnection(ctx, database, id) }
	var reports []receiverReport
	allSent := true
	for _, receiver := range receivers {
		report := reportOn(receiver)
		message := &alert.Message{
			ID: "trial", Kind: alert.Trial, Time: flow.Now(), Title: "This is a trial", Link: baseURL,
			Details: []string{"Nothing is wrong. Alerts come here by these routes: " + strings.Join(report.Routes, ", ")},
		}
		report.Result = "sent"
		if _, err := receiver.Send(ctx, connections, message); err != nil {
			report.Result = "not sent: " + err.Error()
			allSent = false
		}
		reports = append(reports, report)
	}
	if err := f.printReceivers("RECEIVER|FORMAT|ROUTES|RESULT", reports); err != nil {
		return err
	}
	if !allSent {
		return console.ErrReported
	}
	return nil
}

// readConnection looks where a scheduler would: in the environment, and then in the database. Medusa may be running meanwhile.
func readConnection(ctx context.Context, database *flagset.Database, id string) (string, bool, error) {
	text, found, err := taskhost.Settings{}.Connection(ctx, id)
	if found {
		return text, true, err
	}
	s, err := database.OpenExisting(ctx)
	if err != nil {
		return "", false, fmt.Errorf("the Connection %s is needed, from AIRFLOW_CONN_%s or the database: %w", id, strings.ToUpper(id), err)
	}
	defer func() { _ = s.Close() }()
	return s.Values.Connection(ctx, id)
}

func readRoutes(file *flagset.Alerts) error {
	if err := cmdline.Required("alerts", file.Path, "the file of routes"); err != nil {
		return err
	}
	return file.Read()
}
