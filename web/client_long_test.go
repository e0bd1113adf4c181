//go:build long

package web_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestLongAGeneratedClientDrivesTheAPI(t *testing.T) {
	description := must(filepath.Abs(airflowsDescription(t)))
	module := t.TempDir()
	s := newSite(t)
	s.publish(assetDAGs())
	s.failedRun("one", 1)
	s.check(os.CopyFS(module, os.DirFS("testdata/client")))
	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = module
		command.Env = append(os.Environ(), "TOKEN="+s.token)
		command.Stderr = t.Output()
		return string(must(command.Output()))
	}
	run("tool", "oapi-codegen", "-package", "main", "-generate", "types,client", "-response-type-suffix", "Reply", "-o", "airflow.go",
		description)
	s.check(os.WriteFile(filepath.Join(module, "own.json"), []byte(s.get(v1+"/openapi.json").text), 0o600))
	if own := run("tool", "oapi-codegen", "-package", "own", "-generate", "types,client", "own.json"); !strings.Contains(own,
		"func (c *Client) CreateBackfill(") {
		t.Error("our own description gives no client")
	}
	const want = `DAGs: 1 etl
zone: Asia/Shanghai
paused: true
run: manual__2026-01-02T00:00:00+00:00 queued
again: true
deleted: 204
log: transform reading
cleared: 2
Variable: v
asset: s3://orders
audit: create_variable
refused: limit must be a whole number of 0 or more, not "-1"
`
	if got := run("run", ".", s.url); got != want {
		t.Errorf("the client read:\n%s\nwant:\n%s", got, want)
	}
}
