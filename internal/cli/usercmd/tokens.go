package usercmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func (f *family) tokenCommand() *cobra.Command {
	cmd := remote.Command("token", "Log in and print a token", func(_ context.Context, api *client.Client, _ []string) error {
		return f.out.Report(rest.AccessToken{Token: api.Token}, "%s", api.Token)
	})
	cmd.Example = "  export MEDUSA_TOKEN=$(medusa auth token)"
	// The command ignores MEDUSA_TOKEN, which may hold the very token that has expired.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return cmd.Flags().Set("token", "") }
	cmd.Flags().Lookup("token").Hidden = true
	return cmd
}

func (f *family) tokenCommands() []*cobra.Command {
	return []*cobra.Command{f.createTokenCommand(), f.listTokensCommand(), f.revokeTokenCommand()}
}

func (f *family) createTokenCommand() *cobra.Command {
	const summary = "Make an API token, and print its secret once"
	var days cmdline.Count
	role := cmdline.OneOf("", "viewer", "operator", "admin")
	cmd := remote.Command("create NAME", summary, func(ctx context.Context, api *client.Client, args []string) error {
		token, err := api.Tokens().Create(ctx, rest.NewToken{Name: args[0], Role: role.Value, Days: remote.OrNil(int(days))})
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(token), "%s", token.Secret)
	})
	cmd.Example = "  medusa tokens create nightly-report --role viewer --expires-in-days 90"
	cmd.Flags().Var(&role, "role", "the most that it may do; by default all that you may")
	cmd.Flags().Var(&days, "expires-in-days", "how long it lasts; by default until it is revoked")
	return remote.Audited(cmd)
}

var tokenTable = remote.Table[rest.Token]{
	Header: "ID|NAME|USERNAME|ROLE|CREATED_AT|EXPIRES_AT",
	Row:    func(t rest.Token) []any { return []any{t.ID, t.Name, t.UserName, t.Role, t.CreatedAt, t.ExpiresAt} },
}

func (f *family) listTokensCommand() *cobra.Command {
	var all bool
	cmd := remote.Command("list", "List your API tokens", func(ctx context.Context, api *client.Client, _ []string) error {
		found, err := api.Tokens().List(ctx, all)
		if err != nil {
			return err
		}
		return tokenTable.List(f.out, found.Tokens, "tokens")
	})
	cmd.Flags().BoolVar(&all, "all", false, "list everybody's")
	return cmd
}

func (f *family) revokeTokenCommand() *cobra.Command {
	const summary = "Revoke an API token, by the id that `list` shows"
	cmd := remote.Command("revoke ID", summary, func(ctx context.Context, api *client.Client, args []string) error {
		id, err := remote.ParseID(args[0])
		if err != nil {
			return err
		}
		if err := api.Tokens().Revoke(ctx, id); err != nil {
			return err
		}
		return f.out.Report(remote.Deleted("id", args[0]), "Revoked token %d.", id)
	})
	cmd.Aliases = []string{"delete"}
	return remote.Audited(cmd)
}
