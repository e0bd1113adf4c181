package ui

import (
	"bytes"
	"cmp"
	"context"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/aymanbagabas/go-udiff"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
)

const (
	// A larger file is shown without colours, which take about a second for each 100 KiB, or not at all.
	maxColouredBytes = 64 << 10
	maxShownBytes    = 1 << 20
	maxEditions      = 50
)

// source is a file as one deploy had it. Lines is nil if it is not stored, or too large.
type source struct {
	File   string
	Deploy *deploydb.Deploy
	Lines  []template.HTML
	// Diff leads to it from its previous version or, for a file that a task ran, from it to the live one.
	Diff []diffLine
}

type diffLine struct {
	// Kind is added, removed, hunk or empty.
	Kind, Text string
}

// fileOf gives a text file of a manifest, and whether it can be shown. One that is absent is empty.
func (u *UI) fileOf(ctx context.Context, manifest dagfolder.Manifest, path string) (text string, shown bool, err error) {
	entry, found := manifest.Lookup(path)
	if !found || entry.Size > maxShownBytes {
		return "", !found, nil
	}
	content, err := u.Store.Deploys.Blob(ctx, entry.Hash)
	if bytes.IndexByte(content, 0) >= 0 {
		return "", false, err
	}
	return strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(string(content), "\uFFFD"), "\uFEFF"), "\r\n", "\n"), true, err
}

func (u *UI) fileAt(ctx context.Context, deployID int64, path string) (string, error) {
	manifest, err := u.Store.Deploys.Manifest(ctx, deployID)
	if err != nil {
		return "", err
	}
	text, _, err := u.fileOf(ctx, manifest, path)
	return text, err
}

func (u *UI) source(ctx context.Context, deployID int64, path string) (s *source, text string, err error) {
	s = &source{File: path}
	s.Deploy, err = u.Store.Deploys.Get(ctx, deployID)
	if err != nil {
		return nil, "", err
	}
	text, err = u.fileAt(ctx, deployID, path)
	if err == nil && text != "" {
		s.Lines, err = u.colourings.get(text, func(time.Duration) time.Duration { return time.Minute }, func() ([]template.HTML, error) { return colour(text) })
	}
	return s, text, err
}

func (u *UI) sourceThatRan(ctx context.Context, p *panel, attempt *flow.Attempt) (*source, error) {
	s, text, err := u.source(ctx, cmp.Or(attempt, &flow.Attempt{DeployID: p.Run.DeployID}).DeployID, p.Version.DAG.File)
	if err != nil {
		return nil, err
	}
	liveID, err := u.Store.Deploys.OfVersion(ctx, p.DAG.VersionID)
	if err != nil || liveID == s.Deploy.ID {
		return s, err
	}
	live, err := u.fileAt(ctx, liveID, p.DAG.File)
	s.Diff = diff(text, live)
	return s, err
}

type codeTab struct {
	*source
	Editions []versiondb.Deployed
	Number   int
}

func (u *UI) codeTab(ctx context.Context, page *dagPage) (any, error) {
	editions, err := u.Store.Versions.Latest(ctx, page.DAG.ID, maxEditions)
	if err != nil {
		return nil, err
	}
	number := cmp.Or(page.Asked.number("version", 0), page.Version.Number)
	at := slices.IndexFunc(editions, func(e versiondb.Deployed) bool { return e.Number == number })
	if at < 0 {
		return nil, flow.NotFoundf("version %d is not among the latest %d of this DAG", number, maxEditions)
	}
	version, err := u.Store.Versions.Get(ctx, editions[at].ID)
	if err != nil {
		return nil, err
	}
	s, text, err := u.source(ctx, editions[at].DeployID, version.DAG.File)
	if err == nil && at+1 < len(editions) {
		var earlier string
		earlier, err = u.fileAt(ctx, editions[at+1].DeployID, version.DAG.File)
		s.Diff = diff(earlier, text)
	}
	return &codeTab{s, editions, number}, err
}

// colour gives each line of Python with a class on each token that the style sheet has a colour for.
func colour(text string) ([]template.HTML, error) {
	lexer := lexers.Get("python")
	if len(text) > maxColouredBytes {
		lexer = lexers.Fallback
	}
	tokens, err := chroma.Tokenise(chroma.Coalesce(lexer), nil, text)
	return collect(chroma.SplitTokensIntoLines(tokens), func(line []chroma.Token) template.HTML {
		var html strings.Builder
		for _, token := range line {
			value := template.HTMLEscapeString(strings.TrimSuffix(token.Value, "\n"))
			if class := cmp.Or(tokenClasses[token.Type], tokenClasses[token.Type.SubCategory()], tokenClasses[token.Type.Category()]); class != "" {
				value = `<span class="` + class + `">` + value + "</span>"
			}
			html.WriteString(value)
		}
		return template.HTML(html.String())
	}), err
}

var tokenClasses = map[chroma.TokenType]string{
	chroma.Keyword: "keyword", chroma.OperatorWord: "keyword", chroma.Comment: "comment", chroma.LiteralString: "string", chroma.LiteralNumber: "number",
	chroma.NameFunction: "defined", chroma.NameClass: "defined", chroma.NameDecorator: "defined", chroma.NameBuiltin: "number",
}

func diff(before, after string) (lines []diffLine) {
	const headers = 2
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	for line := range strings.Lines(udiff.Unified("a", "b", before, after)) {
		lines = append(lines, diffLine{kinds[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines[min(headers, len(lines)):]
}
