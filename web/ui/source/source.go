// Package source reads the files of deploys for a page: coloured line by line, and compared with one another.
package source

import (
	"bytes"
	"cmp"
	"context"
	"html/template"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/aymanbagabas/go-udiff"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/web/ui/memo"
)

const (
	// A larger file is shown without colours, which take about a second for each 100 KiB.
	maxColouredBytes = 64 << 10
	// A larger file is not shown at all.
	maxShownBytes = 1 << 20
)

// Reader reads stored files.
type Reader struct {
	Deploys *deploydb.Store

	colourings memo.Memo[[]template.HTML]
}

// Listing is a file as one deploy had it.
type Listing struct {
	File   string
	Deploy *deploydb.Deploy
	Text   string
	// Lines is nil if the file is not stored, or is too large.
	Lines []template.HTML
	// Diff is for the caller to set, from an earlier text or to a later one.
	Diff []DiffLine
}

// DiffLine is a line of a unified diff.
type DiffLine struct {
	// Kind is added, removed, hunk or empty.
	Kind string
	Text string
}

// TextIn gives a file of a manifest, and whether it can be shown. A file that is absent is shown as empty.
func (r *Reader) TextIn(ctx context.Context, manifest dagfolder.Manifest, path string) (text string, shown bool, err error) {
	entry, found := manifest.Lookup(path)
	if !found {
		return "", true, nil
	}
	if entry.Size > maxShownBytes {
		return "", false, nil
	}
	content, err := r.Deploys.Blob(ctx, entry.Hash)
	if isBinary := bytes.IndexByte(content, 0) >= 0; err != nil || isBinary {
		return "", false, err
	}
	text = strings.ToValidUTF8(string(content), "\uFFFD")
	text = strings.TrimPrefix(text, "\uFEFF")
	return strings.ReplaceAll(text, "\r\n", "\n"), true, nil
}

// TextAt gives a file of a deploy, or "" if it cannot be shown.
func (r *Reader) TextAt(ctx context.Context, deployID int64, path string) (string, error) {
	manifest, err := r.Deploys.Manifest(ctx, deployID)
	if err != nil {
		return "", err
	}
	text, _, err := r.TextIn(ctx, manifest, path)
	return text, err
}

// List gives a file of a deploy in colour.
func (r *Reader) List(ctx context.Context, deployID int64, path string) (*Listing, error) {
	deploy, err := r.Deploys.Get(ctx, deployID)
	if err != nil {
		return nil, err
	}
	text, err := r.TextAt(ctx, deployID, path)
	if err != nil {
		return nil, err
	}
	listing := &Listing{File: path, Deploy: deploy, Text: text}
	if text == "" {
		return listing, nil
	}
	forAMinute := func(time.Duration) time.Duration { return time.Minute }
	listing.Lines, err = r.colourings.Get(text, forAMinute, func() ([]template.HTML, error) { return colour(text) })
	return listing, err
}

var tokenClasses = map[chroma.TokenType]string{
	chroma.Keyword: "keyword", chroma.OperatorWord: "keyword", chroma.Comment: "comment", chroma.LiteralString: "string",
	chroma.LiteralNumber: "number", chroma.NameBuiltin: "number",
	chroma.NameFunction: "defined", chroma.NameClass: "defined", chroma.NameDecorator: "defined",
}

// colour gives each line of Python, with a class on each token that the style sheet has a colour for.
func colour(text string) ([]template.HTML, error) {
	lexer := lexers.Get("python")
	if len(text) > maxColouredBytes {
		lexer = lexers.Fallback
	}
	tokens, err := chroma.Tokenise(chroma.Coalesce(lexer), nil, text)
	if err != nil {
		return nil, err
	}
	var lines []template.HTML
	for _, line := range chroma.SplitTokensIntoLines(tokens) {
		lines = append(lines, colourLine(line))
	}
	return lines, nil
}

func colourLine(tokens []chroma.Token) template.HTML {
	var html strings.Builder
	for _, token := range tokens {
		value := template.HTMLEscapeString(strings.TrimSuffix(token.Value, "\n"))
		class := cmp.Or(tokenClasses[token.Type], tokenClasses[token.Type.SubCategory()], tokenClasses[token.Type.Category()])
		if class != "" {
			value = `<span class="` + class + `">` + value + "</span>"
		}
		html.WriteString(value)
	}
	return template.HTML(html.String())
}

var diffKinds = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}

// Diff compares two texts. It is empty if they are the same.
func Diff(before, after string) []DiffLine {
	const headerLines = 2
	var lines []DiffLine
	for line := range strings.Lines(udiff.Unified("a", "b", before, after)) {
		lines = append(lines, DiffLine{Kind: diffKinds[line[0]], Text: strings.TrimSuffix(line, "\n")})
	}
	return lines[min(headerLines, len(lines)):]
}
