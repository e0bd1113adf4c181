// Package house checks the shape of the repository's Go code: the size of its types and folders, and that it takes
// one step to a line. docs/contributing.md states these rules.
package house

import (
	"go/ast"
	"go/token"
	"path/filepath"
	"slices"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gosource"
)

const (
	repository = "../.."

	maxMethods     = 60
	maxSourceFiles = 30
	maxTerms       = 3
)

func TestNoFolderHasTooManySourceFiles(t *testing.T) {
	counts := map[string]int{}
	gosource.EachFile(t, repository, func(path string) {
		isSource := slices.Contains([]string{".go", ".py", ".js", ".css", ".html", ".sql", ".sh"}, filepath.Ext(path))
		if isSource && !gosource.IsTest(path) {
			counts[filepath.Dir(path)]++
		}
	})
	for folder, count := range counts {
		if count > maxSourceFiles {
			t.Errorf("%s has %d source files; split it by subject", folder, count)
		}
	}
}

// receiverName gives the type of a method's receiver, without a star or type parameters.
func receiverName(method *ast.FuncDecl) string {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if name, isName := node.(*ast.Ident); isName {
			return name.Name
		}
	}
	return ""
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	counts := map[string]int{}
	gosource.EachNode(t, repository, func(node ast.Node, at token.Position) {
		if method, isFunction := node.(*ast.FuncDecl); isFunction && method.Recv != nil {
			counts[filepath.Dir(at.Filename)+"."+receiverName(method)]++
		}
	})
	// The World is one state machine, and each of its methods is a transition.
	delete(counts, filepath.Join(repository, "scheduler/plan.World"))
	for name, count := range counts {
		if count > maxMethods {
			t.Errorf("%s has %d methods; split it by subject", name, count)
		}
	}
}

func TestAHeaderOnlyDeclaresAndAsks(t *testing.T) {
	gosource.EachNode(t, repository, func(node ast.Node, at token.Position) {
		var first ast.Stmt
		switch header := node.(type) {
		case *ast.IfStmt:
			first = header.Init
		case *ast.SwitchStmt:
			first = header.Init
		}
		assignment, isAssignment := first.(*ast.AssignStmt)
		declares := isAssignment && assignment.Tok == token.DEFINE
		if first != nil && !declares {
			t.Errorf("%s: the header changes something; put that step on a line of its own", at)
		}
	})
}

func TestAStatementAssignsAtMostTwoValues(t *testing.T) {
	gosource.EachNode(t, repository, func(node ast.Node, at token.Position) {
		if assignment, isAssignment := node.(*ast.AssignStmt); isAssignment && len(assignment.Rhs) > 2 {
			t.Errorf("%s: give each of the %d assignments a line", at, len(assignment.Rhs))
		}
	})
}

func TestNoMapStandsInForAConditional(t *testing.T) {
	gosource.EachNode(t, repository, func(node ast.Node, at token.Position) {
		lookup, isLookup := node.(*ast.IndexExpr)
		if !isLookup {
			return
		}
		if _, isLiteral := lookup.X.(*ast.CompositeLit); isLiteral {
			t.Errorf("%s: a table is built for one lookup; use if or switch, or give the table a name", at)
		}
	})
}

// countTerms counts what && and || join in a condition.
func countTerms(condition ast.Expr) int {
	switch condition := ast.Unparen(condition).(type) {
	case *ast.BinaryExpr:
		if condition.Op == token.LAND || condition.Op == token.LOR {
			return countTerms(condition.X) + countTerms(condition.Y)
		}
	case *ast.UnaryExpr:
		return countTerms(condition.X)
	}
	return 1
}

// A test's condition often lists every field of an answer, which reads well enough, so tests are exempt.
func TestALongConditionHasNamedParts(t *testing.T) {
	reported := map[token.Position]bool{}
	gosource.EachNode(t, repository, func(node ast.Node, at token.Position) {
		condition, isBinary := node.(*ast.BinaryExpr)
		if !isBinary || gosource.IsTest(at.Filename) || reported[at] {
			return
		}
		if terms := countTerms(condition); terms > maxTerms {
			reported[at] = true
			t.Errorf("%s: the condition has %d terms; name some of its parts", at, terms)
		}
	})
}
