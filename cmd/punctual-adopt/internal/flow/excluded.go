package flow

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"
)

// names holds the identifiers of the files that build constraints leave out.
// Those files have no type information, so a declaration counts as used there
// if its name appears.
type names struct {
	globals map[string]bool // may be declared at package level
	members map[string]bool // may be a field or a method
	unkeyed map[string]bool // may be a struct whose fields are set without their names
}

func namesIn(files []*ast.File) *names {
	found := &names{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, file := range files {
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			if id, ok := n.(*ast.Ident); ok {
				found.add(id, stack)
			}
			return true
		})
	}
	return found
}

func (found *names) add(id *ast.Ident, stack []ast.Node) {
	member, global := false, true
	switch parent := stack[len(stack)-1].(type) {
	case *ast.SelectorExpr:
		member = id == parent.Sel
		global = !member
	case *ast.KeyValueExpr:
		member = id == parent.Key
	case *ast.FuncDecl:
		member = parent.Recv != nil
		global = !member
	case *ast.Field:
		global = id == parent.Type
		switch stack[len(stack)-3].(type) {
		case *ast.StructType, *ast.InterfaceType:
			member = true
		}
	}
	if member {
		found.members[id.Name] = true
	}
	if global {
		found.globals[id.Name] = true
	}
	if global && setsFieldsUnnamed(id, stack) {
		found.unkeyed[id.Name] = true
	}
}

// setsFieldsUnnamed reports whether id may be the type of a conversion, or part
// of the type of a literal that lists fields by position.
func setsFieldsUnnamed(id *ast.Ident, stack []ast.Node) bool {
	inner := ast.Node(id)
	for _, n := range slices.Backward(stack) {
		switch n := n.(type) {
		case *ast.CallExpr:
			return n.Fun == inner
		case *ast.CompositeLit:
			return n.Type == inner && listsByPosition(n)
		case *ast.StarExpr, *ast.ParenExpr, *ast.ArrayType, *ast.MapType, *ast.IndexExpr, *ast.IndexListExpr:
			inner = n
		default:
			return false
		}
	}
	return false
}

// listsByPosition reports whether lit, or a literal in it whose type is left
// out, has an element without a key.
func listsByPosition(lit *ast.CompositeLit) bool {
	return slices.ContainsFunc(lit.Elts, func(e ast.Expr) bool {
		pair, keyed := e.(*ast.KeyValueExpr)
		if keyed {
			e = pair.Value
		}
		if inner, ok := e.(*ast.CompositeLit); ok && inner.Type == nil {
			return listsByPosition(inner)
		}
		_, array := lit.Type.(*ast.ArrayType)
		return !keyed && !array
	})
}

// pinUnkeyedFields pins the fields that an excluded file may set by position.
func (g *graph) pinUnkeyedFields() {
	for _, name := range slices.Sorted(maps.Keys(g.outside.unkeyed)) {
		if obj, ok := g.Types.Scope().Lookup(name).(*types.TypeName); ok {
			g.pinFields(obj.Type(), map[types.Type]bool{})
		}
	}
}

func (g *graph) pinFields(t types.Type, seen map[types.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	if s, ok := t.Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			g.pin(origin(field), Excluded, field.Name())
		}
		return
	}
	for _, part := range parts(t) {
		g.pinFields(part, seen)
	}
}
