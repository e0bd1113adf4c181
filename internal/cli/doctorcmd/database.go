package doctorcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/medusa-scheduler/medusa/internal/cli/flagset"
	"github.com/medusa-scheduler/medusa/internal/cli/home"
	"github.com/medusa-scheduler/medusa/internal/mail"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

// checkDatabase also checks the mail server, whose Connection may be stored in the database.
func (d *doctor) checkDatabase(ctx context.Context) []finding {
	found, s := d.inspectDatabase(ctx)
	if s != nil {
		defer func() { _ = s.Close() }()
	}
	return append(found, d.checkMail(ctx, s)...)
}

// inspectDatabase also gives the open store, if its schema and its key let it be read.
func (d *doctor) inspectDatabase(ctx context.Context) ([]finding, *store.Store) {
	const check = "database"
	target := flagset.Database{Home: home.Dir(d.cluster.Home), SecretKey: d.cluster.SecretKey}
	if d.given("database") {
		target.Address = d.cluster.Database
	}
	if target.InHome() && !d.standalone() {
		return nil, nil
	}
	location, err := target.Locate()
	notMadeYet := target.InHome() && (err != nil || !target.Home.HasDatabase())
	switch {
	case notMadeYet && target.SecretKey != "":
		return []finding{judgeKey(target, store.Inspection{}, nil)}, nil
	case notMadeYet:
		return nil, nil
	case err != nil:
		return []finding{failed(check, err, "correct that setting")}, nil
	}
	var keyErr error
	if target.SecretKey == "" && target.InHome() {
		target.SecretKey, keyErr = target.Home.Key()
	}
	key, _ := secret.NewKey(target.SecretKey) // An empty text gives nil, which judgeKey reports.
	s, inspection, err := store.Inspect(ctx, location, key)
	if err != nil {
		return []finding{failed(check, err, databaseFix(target, err))}, nil
	}
	s = s.AsSystem()
	found := []finding{
		passed(check, "%s answers (%s)", location, inspection.Server),
		judgeSchema(target, inspection),
		judgeKey(target, inspection, keyErr),
	}
	if !inspection.KeyFits || inspection.Schema != inspection.LatestSchema {
		_ = s.Close()
		return found, nil
	}
	return found, s
}

func databaseFix(target flagset.Database, err error) string {
	switch {
	case target.InHome():
		return "let this user read and write the file; if it is damaged, use `medusa db restore`"
	case errors.Is(err, dialect.ErrTLS):
		return "correct ssl-mode, ssl-ca, ssl-cert and ssl-key in --database"
	case errors.Is(err, dialect.ErrUnavailable):
		return "start the server, or correct the host and port in --database"
	}
	return "correct the user, password and name in --database; the database must exist, and the user have all privileges on it"
}

func judgeSchema(target flagset.Database, found store.Inspection) finding {
	const check = "schema"
	detail := fmt.Sprintf("it is at version %d, and this Medusa uses %d", found.Schema, found.LatestSchema)
	switch {
	case found.Schema > found.LatestSchema:
		return failed(check, detail, "use a newer Medusa")
	case found.Schema == found.LatestSchema:
		return passed(check, "version %d, which is up to date", found.Schema)
	case target.InHome():
		return warned(check, detail, "standalone migrates it when it starts; run `medusa db backup` first")
	}
	return failed(check, detail, "run `medusa db migrate`")
}

func judgeKey(target flagset.Database, found store.Inspection, keyErr error) finding {
	const check = "secret-key"
	const restore = "give the key that the database was first used with; nothing else can decrypt it"
	switch {
	case keyErr != nil:
		return failed(check, keyErr, restore)
	case target.SecretKey == "" && found.Used:
		return failed(check, "none is set", restore)
	case target.SecretKey == "":
		return failed(check, "none is set", "give every process the same --secret-key, as from `openssl rand -hex 32`")
	case found.Used && !found.KeyFits:
		return failed(check, "it is not this database's key", restore)
	case len(target.SecretKey) < secret.SafeLength:
		fix := fmt.Sprintf("give a new installation one of %d characters or more", secret.SafeLength)
		return warned(check, "it is short enough to be guessed", fix)
	case !found.Used:
		return passed(check, "no process has tied the database to a key yet")
	}
	return passed(check, "it is this database's key")
}

// checkMail looks for the server's Connection in the environment, and in s unless s is nil.
func (d *doctor) checkMail(ctx context.Context, s *store.Store) []finding {
	if d.server != nil && !d.loadsDAGs() {
		return nil // Only a scheduler sends mail.
	}
	connections := taskhost.Settings{Store: s}.Connection
	_, found, err := connections(ctx, mail.DefaultConnection)
	if err == nil && !found {
		return nil
	}
	server, err := mail.Probe(ctx, connections)
	if err != nil {
		fix := "correct the host, port and login of the Connection " + mail.DefaultConnection + "; a server without TLS needs ?disable_tls=true"
		return []finding{failed("mail", err, fix)}
	}
	return []finding{passed("mail", "%s answers; nothing was sent", server)}
}
