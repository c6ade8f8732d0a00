package gates

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ballast/analyze"
)

func TestLimits(t *testing.T) {
	estimate := analyze.Estimated(2, 1, 3, "")
	for _, c := range []struct {
		limit  Limit
		q      analyze.Quantity
		passed bool
		says   string
	}{
		{Limit{"x", "", "max", 2}, estimate, true, "x is 2, within"},
		{Limit{"x", "", "min", 2}, estimate, true, "not below"},
		{Limit{"x", "", "min", 2.5}, estimate, false, "x is 2, below the minimum of 2.5"},
		{Limit{"x", "high", "max", 2.5}, estimate, false, "high end of x is 3, above"},
		{Limit{"x", "low", "min", 1.5}, estimate, false, "low end of x is 1, below"},
		{Limit{"x", "low", "max", 1.5}, estimate, true, "within"},
		{Limit{"x", "low", "min", 0}, analyze.Exact.Of(2, ""), false, "no interval"},
		{Limit{"x", "", "max", 9}, analyze.Estimate.Missing("Too few."), false, "no value. Too few."},
		{Limit{"x", "", "max", 1}, analyze.Exact.Of(1.00000001, ""), false, "1.00000001, above"},
	} {
		if got := c.limit.Judge(c.q); got.Passed != c.passed || !strings.Contains(got.Message, c.says) {
			t.Errorf("%+v: %+v", c.limit, got)
		}
	}
}

// A code is the first argument of Warningf or of a function named warn, or the
// field Code of a Warning.
func TestWarningCodesAreThoseOfTheSource(t *testing.T) {
	var found []string
	visit := func(node ast.Node) bool {
		var code ast.Expr
		switch n := node.(type) {
		case *ast.CallExpr:
			if name := lastName(n.Fun); name == "warn" || name == "Warningf" {
				code = n.Args[0]
			}
		case *ast.CompositeLit:
			if lastName(n.Type) == "Warning" && len(n.Elts) > 0 {
				code = n.Elts[0]
				if field, keyed := code.(*ast.KeyValueExpr); keyed {
					code = field.Value
				}
			}
		}
		if literal, ok := code.(*ast.BasicLit); ok {
			text, _ := strconv.Unquote(literal.Value)
			found = append(found, text)
		} else if name := lastName(code); code != nil && name != "code" && name != "WarningShortRun" { // the analysis drops that one
			t.Errorf("a warning's code is %q, and not a literal that this test can read", name)
		}
		return true
	}
	for _, stage := range []string{"datasets", "ingest", "train", "analyze"} {
		dir := filepath.Join("..", "..", "..", stage)
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, 0)
			if err == nil {
				ast.Inspect(file, visit)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, code := range slices.Concat(found, WarningCodes) {
		if inSource, listed := slices.Contains(found, code), slices.Contains(WarningCodes, code); inSource != listed {
			t.Errorf("%s: in the source %v, in WarningCodes %v", code, inSource, listed)
		}
	}
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
