//go:build house

// Package house checks the shape of the repository's Go code: the size of its types and folders, and that it takes
// one step to a line. docs/contributing.md states these rules.
package house

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	repository = "../.."

	maxMethods     = 60
	maxSourceFiles = 30
	maxTerms       = 3
)

// eachFile visits every file of the repository but those that are built or downloaded.
func eachFile(t *testing.T, visit func(path string)) {
	t.Helper()
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == repository {
			return err
		}
		if !entry.IsDir() {
			visit(path)
			return nil
		}
		if strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{"bin", "dist", "build"}, entry.Name()) {
			return filepath.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// eachGoNode visits the syntax of every Go file, tests included.
func eachGoNode(t *testing.T, visit func(node ast.Node, at token.Position)) {
	t.Helper()
	files := token.NewFileSet()
	eachFile(t, func(path string) {
		if filepath.Ext(path) != ".go" {
			return
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			visit(node, files.Position(node.Pos()))
		}
	})
}

func isTest(path string) bool {
	return strings.HasSuffix(path, "_test.go") || strings.HasPrefix(filepath.Base(path), "test_")
}

func TestNoFolderHasTooManySourceFiles(t *testing.T) {
	counts := map[string]int{}
	eachFile(t, func(path string) {
		isSource := slices.Contains([]string{".go", ".py", ".js", ".css", ".html", ".sql", ".sh"}, filepath.Ext(path))
		if isSource && !isTest(path) {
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
	eachGoNode(t, func(node ast.Node, at token.Position) {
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
	eachGoNode(t, func(node ast.Node, at token.Position) {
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
	eachGoNode(t, func(node ast.Node, at token.Position) {
		if assignment, isAssignment := node.(*ast.AssignStmt); isAssignment && len(assignment.Rhs) > 2 {
			t.Errorf("%s: give each of the %d assignments a line", at, len(assignment.Rhs))
		}
	})
}

func TestNoMapStandsInForAConditional(t *testing.T) {
	eachGoNode(t, func(node ast.Node, at token.Position) {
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
	eachGoNode(t, func(node ast.Node, at token.Position) {
		condition, isBinary := node.(*ast.BinaryExpr)
		if !isBinary || isTest(at.Filename) || reported[at] {
			return
		}
		if terms := countTerms(condition); terms > maxTerms {
			reported[at] = true
			t.Errorf("%s: the condition has %d terms; name some of its parts", at, terms)
		}
	})
}
