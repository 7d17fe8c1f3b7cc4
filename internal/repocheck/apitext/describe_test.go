package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

type importOf struct{ pkg *types.Package }

func (i importOf) Import(string) (*types.Package, error) { return i.pkg, nil }

func check(t *testing.T, path, source string, imported *types.Package) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := (&types.Config{Importer: importOf{imported}, IgnoreFuncBodies: true}).Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// api describes a package with the declarations. Those after a "|" are in an internal package q.
func api(t *testing.T, declarations string) []string {
	t.Helper()
	public, internal, ok := strings.Cut(declarations, "|")
	if !ok {
		return describe(check(t, "m/p", "package p;"+public, nil))
	}
	return describe(check(t, "m/p", `package p; import "m/internal/q";`+public, check(t, "m/internal/q", "package q;"+internal, nil)))
}

func TestOnlyABreakRemovesALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int)", "func F(b int); func G()", false},
		{"func F(f func(a int))", "func F(f func(b int))", false},
		{"type T struct{ A int }", "type T struct{ b, B, A int }", false},
		{"type T struct{ C int }", "type T struct{ C int; inner }; type inner struct{ x int }", false},
		{"type T struct{}; func (*T) M() {}", "type T struct{ inner }; type inner struct{}; func (*inner) M() {}", false},
		{"type T = q.U | type U struct{ V *U }", "type T struct{ V *T }", false},
		{"type T struct{}; func (T) m() {}", "type T struct{}", false},

		{"func F()", "", true},
		{"func F(int)", "func F(int64)", true},
		{"func F([]int)", "func F(...int)", true},
		{"func F() int", "func F() (int, error)", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V error", "var V int", true},
		{"type T int", "type T int64", true},
		{"type T struct{ A int }", "type T struct{ a int }", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T struct{ A int }", "type T struct{ inner }; type inner struct{ A int }", true},
		{"type T struct{ inner }; type inner struct{ A int }", "type T struct{ inner }; type inner struct{}", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type T struct{}; func (T) M() {}", "type T struct{}; func (*T) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type I interface{ M() }", "type I interface{ M(); n() }", true},
		{"type T = q.U | type U struct{ V int }", "type T = q.U | type U struct{}", true},
	} {
		before, after := api(t, c.before), api(t, c.after)
		lost := slices.DeleteFunc(before, func(line string) bool { return slices.Contains(after, line) })
		if c.breaks != (len(lost) > 0) {
			t.Errorf("from %q to %q: lost %q, want a break: %v", c.before, c.after, lost, c.breaks)
		}
	}
}
