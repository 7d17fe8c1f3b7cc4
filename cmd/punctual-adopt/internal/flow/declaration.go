package flow

import (
	"go/ast"
	"go/types"
)

// declaration joins each declared name with the syntax of its type.
func (g *graph) declaration(n ast.Node, stack []ast.Node) {
	switch n := n.(type) {
	case *ast.Ident:
		if obj := g.Info.Defs[n]; obj != nil {
			g.define(n, obj)
		}
	case *ast.Field:
		g.field(n, stack)
	case *ast.TypeSpec:
		g.join(n.Name, n.Type)
		// After "type b box[*time.Timer]" the uses of b no longer show the timer.
		if _, literal := n.Type.(*ast.StructType); !literal && g.carries(n.Type) && !g.carries(n.Name) {
			g.pin(n.Type, Converted, n.Name.Name)
		}
	case *ast.FuncDecl:
		g.join(n.Name, n.Type)
		if n.Body == nil {
			g.pin(n.Name, Unchecked, n.Name.Name)
		}
		g.receiver(n)
	case *ast.ValueSpec:
		names := make([]ast.Expr, len(n.Names))
		for i, name := range n.Names {
			names[i] = name
			if n.Type != nil {
				g.join(name, n.Type)
			}
		}
		g.assignAll(names, n.Values)
	}
}

// define pins a declaration that code out of our sight may depend on.
func (g *graph) define(id *ast.Ident, obj types.Object) {
	generic := g.generics == nil && typeParams(obj).Len() > 0
	if !generic && !g.holds(obj.Type()) {
		return
	}
	g.join(id, obj)
	if generic {
		for param := range typeParams(obj).TypeParams() {
			g.join(obj, param.Obj())
		}
	}
	global := obj.Parent() == g.Types.Scope()
	member := isMember(obj)
	switch name := obj.Name(); {
	case name == "_":
	case obj.Exported() && (global || member):
		g.pin(id, Exported, name)
	case global && g.outside.globals[name], member && g.outside.members[name]:
		g.pin(id, Excluded, name)
	}
}

// isMember reports whether obj is a field or a method.
func isMember(obj types.Object) bool {
	switch obj := obj.(type) {
	case *types.Var:
		return obj.IsField()
	case *types.Func:
		return obj.Signature().Recv() != nil
	}
	return false
}

// field handles a parameter, a result, a receiver, a type parameter, a struct's
// field or an element of an interface.
func (g *graph) field(f *ast.Field, stack []ast.Node) {
	list, owner := stack[len(stack)-1], stack[len(stack)-2]
	if _, ok := owner.(*ast.InterfaceType); ok {
		for _, name := range f.Names {
			g.abstract[name.Name] = true
		}
	}
	if !g.carries(f.Type) {
		return
	}
	for _, name := range f.Names {
		g.join(name, f.Type)
	}
	switch owner := owner.(type) {
	case *ast.InterfaceType:
		g.pin(f.Type, Interface, "")
	case *ast.StructType:
		if spec, ok := stack[len(stack)-3].(*ast.TypeSpec); !ok || spec.Assign.IsValid() {
			g.join(f.Type, owner)
		}
		// Even under an unexported alias, an embedded atomic.Pointer exports its Load.
		if named, ok := types.Unalias(pointee(g.Info.TypeOf(f.Type))).(*types.Named); ok && len(f.Names) == 0 && isContainer(named.Obj()) {
			g.pin(f.Type, Exported, named.Obj().Name())
		}
	case *ast.FuncType:
		g.join(f.Type, owner)
		if list == owner.TypeParams && g.generics != nil {
			g.pin(f.Type, Converted, "")
		}
	case *ast.TypeSpec:
		if g.generics != nil {
			g.pin(f.Type, Converted, "")
		}
	}
}

// receiver joins the type parameters of a method with its generic type, so that
// what the method does with them counts for every instance of the type.
func (g *graph) receiver(decl *ast.FuncDecl) {
	method, ok := g.Info.Defs[decl.Name].(*types.Func)
	if !ok || g.generics != nil {
		return
	}
	for param := range method.Signature().RecvTypeParams().TypeParams() {
		t := types.Unalias(pointee(method.Signature().Recv().Type()))
		g.join(param.Obj(), t.(*types.Named).Obj())
	}
}
