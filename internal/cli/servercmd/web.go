package servercmd

import (
	"context"
	"net"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/wiring"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/web"
	"github.com/medusa-scheduler/medusa/web/auth"
)

func (f *family) webCommand() *cobra.Command {
	var cluster flagset.Cluster
	var flags flagset.Web
	var baseURL string
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Run a cluster's UI, REST API and task API",
		Long: "Run a cluster's UI, REST API and task API. The first user is admin; its password is " +
			cmdline.AdminPassword + ", or else generated and printed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.Options(baseURL)
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			return wiring.WithCluster(ctx, &cluster, f.out.Logger, func(parts *wiring.Parts) error {
				return f.runWeb(ctx, parts, &flags, options)
			})
		},
	}
	cluster.Add(cmd.Flags())
	flags.Add(cmd.Flags())
	flagset.AddBaseURL(cmd.Flags(), &baseURL)
	return cmd
}

func (f *family) runWeb(ctx context.Context, parts *wiring.Parts, flags *flagset.Web, options auth.Options) error {
	listener, err := wiring.Listen(flags.Listen)
	if err != nil {
		return err
	}
	stop, err := serveMetrics(flags.MetricsListen, metrics.NewProcess(parts.Logger), parts)
	if err != nil {
		return err
	}
	defer stop()
	server, err := newWeb(ctx, f.out, webConfig(parts, options), listener)
	if err != nil {
		return err
	}
	return server.Run(ctx, listener)
}

func webConfig(parts *wiring.Parts, options auth.Options) web.Config {
	return web.Config{Store: parts.Store, Broker: parts.Broker, Key: parts.Key, Options: options, Logger: parts.Logger}
}

// newWeb makes the web and its first user, and says how to log in.
func newWeb(ctx context.Context, out *console.Console, config web.Config, listener net.Listener) (*web.Server, error) {
	chosen := cmdline.Getenv(cmdline.AdminPassword)
	generated, err := web.EnsureAdmin(ctx, config.Store, chosen)
	if err != nil {
		return nil, err
	}
	server, err := web.New(ctx, config)
	if err != nil {
		return nil, err
	}
	ip := ""
	if ipOf(listener).IsUnspecified() {
		ip = "127.0.0.1"
	}
	out.Announce("Medusa is at http://%s%s", reachedAt(listener, ip), config.BaseURL.Path)
	const howToChoose = "To choose another, start with " + cmdline.AdminPassword + " set."
	switch {
	case generated != "":
		out.Announce("Log in as admin, with the password %s\nIt is shown only this once. %s", generated, howToChoose)
	case chosen == "":
		out.Announce("Log in as admin, with the password from the first start. %s", howToChoose)
	}
	return server, nil
}
