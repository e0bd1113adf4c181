// Package markdown renders the docs of DAGs and tasks as HTML that can run nothing and loads nothing.
package markdown

import (
	"bytes"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// engine has no parser for HTML, so HTML stays text. goldmark itself drops a link that would run a script.
var engine = sync.OnceValue(func() goldmark.Markdown {
	safe := func(parsers []util.PrioritizedValue, html any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == html })
	}
	tables := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(safe(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(safe(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(tables, extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(imageAsText{}, 0))),
	)
})

// imageAsText leaves an image's description in its place, as a page loads nothing from outside.
type imageAsText struct{}

func (imageAsText) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindImage, func(util.BufWriter, []byte, ast.Node, bool) (ast.WalkStatus, error) { return ast.WalkContinue, nil })
}

// HTML renders a text, which may be indented as a docstring is.
func HTML(text string) (template.HTML, error) {
	var html bytes.Buffer
	err := engine().Convert([]byte(dedent(text)), &html)
	return template.HTML(html.String()), err
}

// dedent removes the margin that a docstring has from its Python file. Its first line follows the quotes, and has none.
func dedent(text string) string {
	lines := strings.Split(text, "\n")
	indent := len(text)
	for _, line := range lines[1:] {
		if strings.TrimSpace(line) != "" {
			indent = min(indent, len(line)-len(strings.TrimLeft(line, " \t")))
		}
	}
	for i := 1; i < len(lines); i++ {
		lines[i] = lines[i][min(indent, len(lines[i])):]
	}
	return strings.Join(lines, "\n")
}
