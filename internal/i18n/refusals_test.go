package i18n

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/medusa-scheduler/medusa/test/gosource"
)

// formatPlaces gives, for each function that makes a refusal, which of its arguments is the format.
var formatPlaces = map[string]int{
	"Invalidf": 0, "NotFoundf": 0, "Conflictf": 0, "Forbiddenf": 0, "Refusef": 0, "edge.Errorf": 1, "BadField": 2,
}

func formatPlace(function ast.Expr) (int, bool) {
	name := fmt.Sprint(function)
	if selector, isSelector := function.(*ast.SelectorExpr); isSelector {
		name = selector.Sel.Name
		if name == "Errorf" {
			name = fmt.Sprint(selector.X, ".", name)
		}
	}
	place, found := formatPlaces[name]
	return place, found
}

// constantString gives the value of string literals that are joined by +.
func constantString(expression ast.Expr) (string, bool) {
	switch expression := expression.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(expression.Value)
		return text, err == nil
	case *ast.BinaryExpr:
		left, leftIsConstant := constantString(expression.X)
		right, rightIsConstant := constantString(expression.Y)
		return left + right, leftIsConstant && rightIsConstant
	default:
		return "", false
	}
}

// refusalFormats finds the format of every refusal in the source, with a place where it stands.
func refusalFormats(t *testing.T) map[string]token.Position {
	formats := map[string]token.Position{}
	gosource.EachSourceNode(t, "../..", func(node ast.Node, at token.Position) {
		call, isCall := node.(*ast.CallExpr)
		if !isCall {
			return
		}
		place, refuses := formatPlace(call.Fun)
		if !refuses {
			return
		}
		format, isConstant := constantString(call.Args[place])
		forwardsItsOwn := call.Ellipsis.IsValid()
		switch {
		case isConstant:
			formats[format] = at
		case !forwardsItsOwn:
			t.Errorf("%s: the format of a refusal must be written in the call, so that it can be translated", at)
		}
	})
	return formats
}

var verbPattern = regexp.MustCompile(`%(?:\[(\d+)\])?[#+\-.\d]*([a-zA-Z%])`)

// verbsOf gives the verb that a format has for each of its arguments.
func verbsOf(format string) map[int]string {
	verbs := map[int]string{}
	argument := 1
	for _, match := range verbPattern.FindAllStringSubmatch(format, -1) {
		if match[2] == "%" {
			continue
		}
		if match[1] != "" {
			argument, _ = strconv.Atoi(match[1])
		}
		verbs[argument] = match[2]
		argument++
	}
	return verbs
}

func TestEveryRefusalHasItsChinese(t *testing.T) {
	unused := maps.Clone(ChineseRefusals())
	for format, at := range refusalFormats(t) {
		delete(unused, format)
		if !strings.ContainsFunc(verbPattern.ReplaceAllString(format, ""), unicode.IsLetter) {
			continue // It only passes on the words of its arguments.
		}
		chinese := ChineseRefusals()[format]
		switch {
		case !strings.ContainsFunc(chinese, func(r rune) bool { return unicode.Is(unicode.Han, r) }):
			t.Errorf("%s: add Chinese to internal/i18n/refusals.zh.json for %q", at, format)
		case !maps.Equal(verbsOf(format), verbsOf(chinese)):
			t.Errorf("%s: %q has other arguments than %q", at, chinese, format)
		}
	}
	if len(unused) > 0 {
		t.Errorf("refusals.zh.json has refusals that nothing makes: %q", slices.Sorted(maps.Keys(unused)))
	}
}
