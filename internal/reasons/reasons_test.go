package reasons

import (
	"fmt"
	"go/ast"
	"go/token"
	"strings"
	"testing"
	"unicode"

	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/test/gosource"
)

// markers gives arguments that no phrase holds by itself.
func markers(count int) []any {
	args := make([]any, count)
	for n := range args {
		args[n] = fmt.Sprintf("<%d>", n)
	}
	return args
}

func hasLetters(text string, script *unicode.RangeTable) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(script, r) })
}

func TestEveryPhraseHasItsChineseWithAllItsArguments(t *testing.T) {
	for _, phrase := range i18n.Phrases() {
		if phrase.Code == "rendered" {
			continue // It has one argument for each language.
		}
		args := markers(strings.Count(phrase.Formats[i18n.English], "%"))
		text := phrase.With(args...)
		english, chinese := text.In(i18n.English), text.In(i18n.Chinese)
		if hasLetters(english, unicode.Latin) && !hasLetters(chinese, unicode.Han) {
			t.Errorf("%s has no Chinese text: %q", phrase.Code, chinese)
		}
		for _, rendered := range []string{english, chinese} {
			if strings.Contains(rendered, "%!") {
				t.Errorf("%s may use only %%s and %%q, once for each argument: %q", phrase.Code, rendered)
			}
			for _, arg := range args {
				if !strings.Contains(rendered, arg.(string)) {
					t.Errorf("%s leaves out an argument: %q", phrase.Code, rendered)
				}
			}
		}
	}
}

// argumentCounts gives, by the name of its variable, how many arguments each phrase of this package takes.
func argumentCounts(t *testing.T) map[string]int {
	counts := map[string]int{}
	gosource.EachSourceNode(t, ".", func(node ast.Node, _ token.Position) {
		variable, isVariable := node.(*ast.ValueSpec)
		if !isVariable || len(variable.Values) != 1 {
			return
		}
		if call, isCall := variable.Values[0].(*ast.CallExpr); isCall {
			english := call.Args[len(call.Args)-2].(*ast.BasicLit)
			counts[variable.Names[0].Name] = strings.Count(english.Value, "%")
		}
	})
	return counts
}

// nameIn gives X for the expression pkg.X, and else nothing.
func nameIn(pkg string, node ast.Node) string {
	if selector, isSelector := node.(*ast.SelectorExpr); isSelector && fmt.Sprint(selector.X) == pkg {
		return selector.Sel.Name
	}
	return ""
}

func TestEveryPhraseIsUsedWithTheArgumentsThatItTakes(t *testing.T) {
	counts := argumentCounts(t)
	used := map[string]bool{}
	gosource.EachSourceNode(t, "../..", func(node ast.Node, at token.Position) {
		used[nameIn("reasons", node)] = true
		call, isCall := node.(*ast.CallExpr)
		if !isCall {
			return
		}
		if nameIn("i18n", call.Fun) == "Verbatim" {
			if _, isLiteral := call.Args[0].(*ast.BasicLit); isLiteral {
				t.Errorf("%s: these are Medusa's own words; define them in package reasons, with their Chinese", at)
			}
		}
		if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod && method.Sel.Name == "With" {
			name := nameIn("reasons", method.X)
			if want, known := counts[name]; known && len(call.Args) != want {
				t.Errorf("%s: %s takes %d arguments", at, name, want)
			}
		}
	})
	for name := range counts {
		if !used[name] {
			t.Errorf("nothing uses %s; delete it, unless a release has stored it", name)
		}
	}
}
