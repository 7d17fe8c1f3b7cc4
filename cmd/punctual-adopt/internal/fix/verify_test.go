package fix

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"
)

// members returns the exported fields and methods of a struct type of p.
func members(p *types.Package, name string) (names []string) {
	t := p.Scope().Lookup(name).Type()
	for field := range t.Underlying().(*types.Struct).Fields() {
		names = append(names, field.Name())
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		names = append(names, method.Obj().Name())
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !token.IsExported(name) })
}

// A member that only the real type has could make a selector ambiguous where a
// timer is embedded, and verify would pass code that does not compile.
func TestStandInsHaveTheEnginesMembers(t *testing.T) {
	loaded := importer{}
	for _, p := range must(packages.Load(&packages.Config{Dir: checkout, Mode: packages.NeedName | packages.NeedTypes}, enginePath, "time")) {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		loaded[p.PkgPath] = p.Types
	}
	fset := token.NewFileSet()
	file := must(parser.ParseFile(fset, "time.go", standIns["time"], parser.SkipObjectResolution))
	standIn := must((&types.Config{Importer: loaded}).Check(enginePath, fset, []*ast.File{file}, nil))
	for _, name := range []string{"Timer", "Ticker"} {
		if got, want := members(standIn, name), members(loaded[enginePath], name); !slices.Equal(got, want) {
			t.Errorf("the stand-in for %s has %v, and the engine's has %v", name, got, want)
		}
	}
}
