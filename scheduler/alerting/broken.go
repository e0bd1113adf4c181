package alerting

import (
	"context"
	"fmt"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
)

// shownFiles is how many files a message names beside the first.
const shownFiles = 5

type brokenFile struct {
	deploydb.Problem
	// dags are the DAGs that the file defined when it last loaded.
	dags []oncall.Place
}

// reportBroken looks only at a folder that has been loaded to the end, so that one merge gives one message.
func (a *alerter) reportBroken(ctx context.Context) error {
	settled := a.Settled()
	if settled == 0 || settled == a.brokenAt {
		return nil
	}
	problems, err := a.Store.Deploys.Problems(ctx)
	if err != nil || a.Settled() != settled {
		return err
	}
	problems = slices.DeleteFunc(problems, func(problem deploydb.Problem) bool { return !problem.IsError })
	current := map[key]bool{}
	for _, problem := range problems {
		current[keyOf(alert.Broken, problem.File)] = true
	}
	var findings []*finding[brokenFile]
	var live *deploydb.Deploy
	if len(problems) > 0 {
		findings, err = a.findBroken(ctx, problems)
		if err != nil {
			return err
		}
		live, err = a.Store.Deploys.Live(ctx)
		if err != nil {
			return err
		}
	}
	a.brokenAt = settled
	write := func(files []brokenFile) alert.Message { return a.writeBroken(files, live) }
	return reportLasting(ctx, a, alert.Broken, current, findings, write)
}

func (a *alerter) findBroken(ctx context.Context, problems []deploydb.Problem) (findings []*finding[brokenFile], err error) {
	dags, err := a.Store.DAGs.Live(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := a.Store.Versions.Live(ctx)
	if err != nil {
		return nil, err
	}
	byFile := map[string][]oncall.Place{}
	for _, dag := range dags {
		if version := versions[dag.VersionID]; version != nil {
			byFile[dag.File] = append(byFile[dag.File], oncall.Place{Version: version})
		}
	}
	for _, problem := range problems {
		f := &finding[brokenFile]{
			subject:  brokenFile{Problem: problem, dags: byFile[problem.File]},
			kind:     alert.Broken,
			audience: audienceOf(byFile[problem.File]...),
			cause:    keyOf(alert.Broken, problem.File),
			series:   keyOf(alert.Broken),
			lasting:  true,
		}
		if problem.File == deploydb.WholeFolder {
			f.audience.Everybody = true
			f.series = f.cause
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func (f brokenFile) String() string {
	if f.Line == 0 {
		return f.File + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
}

func (a *alerter) writeBroken(files []brokenFile, live *deploydb.Deploy) alert.Message {
	first := files[0]
	message := alert.Message{Kind: alert.Broken, Title: first.File + " does not load", Error: first.String(), Link: a.link("/deploys")}
	if first.File == deploydb.WholeFolder {
		message.Title = "The DAG folder is refused"
		message.Error = first.Message
		message.Details = []string{"No change goes live until it is mended. The last good folder runs on."}
		return message
	}
	if len(files) > 1 {
		message.Title = fmt.Sprintf("%d DAG files do not load", len(files))
	}
	if live != nil && live.CommitHash != "" {
		message.Commit = live.CommitHash
		message.Details = []string{fmt.Sprintf("Commit %.10s by %s: %s", live.CommitHash, live.Author, live.Subject)}
	}
	var dags []oncall.Place
	for i, file := range files {
		dags = append(dags, file.dags...)
		if i > 0 && i <= shownFiles {
			message.Details = append(message.Details, file.String())
		}
	}
	message.Block(namesOf(dags, ""))
	if len(dags) > 0 {
		message.Details = append(message.Details, "These DAGs run on with their last good version, and take no changes.")
	}
	return message
}
