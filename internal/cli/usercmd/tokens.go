package usercmd

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

const tokensPath = remote.Medusa + "/tokens"

func (f *family) tokenCommands() []*cobra.Command {
	var days cmdline.Count
	role := cmdline.OneOf("", "viewer", "operator", "admin")
	create := remote.Command("create NAME", "Make an API token, and print its secret once", func(ctx context.Context, api *remote.Client, args []string) error {
		body := remote.WithoutBlanks(remote.Object{"name": args[0], "role": role.Value})
		if days > 0 {
			body["expires_in_days"] = int(days)
		}
		token, err := api.Call(ctx, http.MethodPost, tokensPath, body)
		if err != nil {
			return err
		}
		return f.out.Report(token, "%s", token.Text("token"))
	})
	create.Example = "  medusa tokens create nightly-report --role viewer --expires-in-days 90"
	create.Flags().Var(&role, "role", "the most that it may do; by default all that you may")
	create.Flags().Var(&days, "expires-in-days", "how long it lasts; by default until it is revoked")

	var all bool
	list := remote.Command("list", "List your API tokens", func(ctx context.Context, api *remote.Client, _ []string) error {
		found, err := api.List(ctx, tokensPath, "tokens", url.Values{"all": {strconv.FormatBool(all)}}, 0)
		if err != nil {
			return err
		}
		return remote.PrintList(f.out, found.List("tokens"), "tokens", "id", "name", "username", "role", "created_at", "expires_at")
	})
	list.Flags().BoolVar(&all, "all", false, "list everybody's")

	revoke := remote.Command("revoke ID", "Revoke an API token, by the id that `list` shows", func(ctx context.Context, api *remote.Client, args []string) error {
		if _, err := api.Call(ctx, http.MethodDelete, tokensPath+remote.Path(args[0]), nil); err != nil {
			return err
		}
		return f.out.Report(remote.Object{"id": args[0], "deleted": true}, "Revoked token %s.", args[0])
	})
	revoke.Aliases = []string{"delete"}
	return []*cobra.Command{create, list, revoke}
}

func (f *family) tokenCommand() *cobra.Command {
	cmd := remote.Command("token", "Log in and print a token", func(_ context.Context, api *remote.Client, _ []string) error {
		return f.out.Report(remote.Object{"access_token": api.Token}, "%s", api.Token)
	})
	cmd.Example = "  export MEDUSA_TOKEN=$(medusa auth token)"
	// The token in hand may be the one that has expired.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set("token", "") }
	cmd.Flags().Lookup("token").Hidden = true
	return cmd
}
