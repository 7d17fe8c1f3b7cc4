package flow

import (
	"go/types"
	"iter"
)

// isTimeType returns a test for the type of package time that has this name.
func isTimeType(name string) func(types.Type) bool {
	return func(t types.Type) bool {
		named, ok := types.Unalias(t).(*types.Named)
		return ok && named.Obj().Name() == name && pathOf(named.Obj()) == "time"
	}
}

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

func isInterface(t types.Type) bool { return types.IsInterface(t) && !isTypeParam(t) }

func pathOf(obj types.Object) string {
	if obj.Pkg() == nil {
		return ""
	}
	return obj.Pkg().Path()
}

// holds reports whether t is the followed type or is built from it. It does not
// look into the fields of a named struct or the methods of an interface, which
// are nodes of their own.
func (g *graph) holds(t types.Type) bool {
	if t == nil {
		return false
	}
	found, known := g.holding[t]
	if !known {
		found = g.search(t, map[types.Type]bool{})
		g.holding[t] = found
	}
	return found
}

func (g *graph) search(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	if g.follows(t) {
		return true
	}
	for _, part := range parts(t) {
		if g.search(part, seen) {
			return true
		}
	}
	return false
}

// parts returns the types that t is directly built from, as holds sees them.
func parts(t types.Type) (list []types.Type) {
	addVars := func(vars iter.Seq[*types.Var]) {
		for v := range vars {
			list = append(list, v.Type())
		}
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for arg := range t.TypeArgs().Types() {
			list = append(list, arg)
		}
		if _, ok := t.Underlying().(*types.Struct); !ok {
			list = append(list, t.Underlying())
		}
	case *types.Map:
		list = append(list, t.Key(), t.Elem())
	case interface{ Elem() types.Type }:
		list = append(list, t.Elem())
	case *types.Signature:
		addVars(t.Params().Variables())
		addVars(t.Results().Variables())
	case *types.Tuple:
		addVars(t.Variables())
	case *types.Struct:
		addVars(t.Fields())
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			list = append(list, embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			list = append(list, term.Type())
		}
	}
	return list
}

// pointee returns what t points to, or t itself if it is not a pointer.
func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// origin returns the declared object of which obj may be an instance.
func origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Var:
		return obj.Origin()
	case *types.Func:
		return obj.Origin()
	}
	return obj
}

// typeParams returns the type parameters of a generic function or type.
func typeParams(obj types.Object) *types.TypeParamList {
	_, variable := obj.(*types.Var)
	if generic, ok := obj.Type().(interface{ TypeParams() *types.TypeParamList }); ok && !variable {
		return generic.TypeParams()
	}
	return nil
}
