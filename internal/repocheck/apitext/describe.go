package main

import (
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// A description collects the lines of one package.
type description struct {
	pkg   *types.Package
	lines []string

	// aliases maps a type of an internal package, as "peer.Timer", to the name
	// that pkg exports it under. Programs know only that name.
	aliases map[string]string
}

// describe returns the API of pkg.
func describe(pkg *types.Package) []string {
	d := description{pkg: pkg, lines: []string{"package " + pkg.Name()}, aliases: map[string]string{}}
	var exported []types.Object
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			exported = append(exported, object)
			if target := internalTarget(object); target != nil {
				d.aliases[target.Pkg().Name()+"."+target.Name()] = name
			}
		}
	}
	for _, object := range exported {
		switch o := object.(type) {
		case *types.Const:
			d.add("const %s %s = %s", o.Name(), d.text(o.Type()), o.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", o.Name(), d.text(o.Type()))
		case *types.Func:
			d.add("func %s%s%s", o.Name(), d.typeParams(o.Signature().TypeParams()), d.signature(o.Signature()))
		case *types.TypeName:
			d.addType(o)
		}
	}
	return d.lines
}

// internalTarget returns the type of an internal package that object is an alias of, or nil.
func internalTarget(object types.Object) *types.TypeName {
	if name, ok := object.(*types.TypeName); !ok || !name.IsAlias() {
		return nil
	}
	named, ok := types.Unalias(object.Type()).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || !strings.Contains(named.Obj().Pkg().Path()+"/", "/internal/") {
		return nil
	}
	return named.Obj()
}

func (d *description) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

// addType describes a type. An alias of an internal type is described as if it
// were declared here, because its fields and methods are recorded nowhere else.
func (d *description) addType(o *types.TypeName) {
	name, t := o.Name(), types.Unalias(o.Type())
	declared := name
	if generic, ok := o.Type().(interface{ TypeParams() *types.TypeParamList }); ok {
		declared += d.typeParams(generic.TypeParams())
	}
	if o.IsAlias() && internalTarget(o) == nil {
		d.add("type %s = %s", declared, d.text(t))
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add("type %s struct", declared)
		d.addFields(name, t, u)
		if types.Comparable(t) {
			d.add("type %s is comparable", name)
		}
	default:
		d.add("type %s %s", declared, d.text(u))
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := method.Obj().(*types.Func); f.Exported() {
			receiver := name
			if ofValue.Lookup(nil, f.Name()) == nil {
				receiver = "*" + name
			}
			d.add("type %s, method (%s) %s%s", name, receiver, f.Name(), d.signature(f.Signature()))
		}
	}
}

// addFields describes the fields of s that a program can select from outer,
// which is s or embeds it.
func (d *description) addFields(name string, outer types.Type, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if selected, _, _ := types.LookupFieldOrMethod(outer, true, field.Pkg(), field.Name()); selected != field {
			continue // a field nearer the top hides it
		}
		if field.Exported() {
			kind := "field"
			if s != outer.Underlying() {
				kind = "promoted field" // which a composite literal cannot set
			}
			d.add("type %s, %s %s %s", name, kind, field.Name(), d.text(field.Type()))
			if key, ok := reflect.StructTag(s.Tag(i)).Lookup("json"); ok {
				d.add("type %s, field %s has JSON key %q", name, field.Name(), key)
			}
		}
		embedded := field.Type()
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem()
		}
		if inner, ok := embedded.Underlying().(*types.Struct); ok && field.Embedded() && inner != s {
			d.addFields(name, outer, inner)
		}
	}
}

var qualifiedName = regexp.MustCompile(`\w+\.\w+`)

// text spells t as a program that imports the package would.
func (d *description) text(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		return "func" + d.signature(f)
	}
	if i, ok := t.(*types.Interface); ok && i.IsMethodSet() && !i.Empty() {
		return d.methodsText(i)
	}
	text := types.TypeString(t, func(other *types.Package) string {
		if other == d.pkg {
			return ""
		}
		return other.Name()
	})
	return qualifiedName.ReplaceAllStringFunc(text, func(name string) string {
		if alias, ok := d.aliases[name]; ok {
			return alias
		}
		return name
	})
}

// signature spells f without the names of its parameters, which may change.
func (d *description) signature(f *types.Signature) string {
	list := func(tuple *types.Tuple) (texts []string) {
		for v := range tuple.Variables() {
			texts = append(texts, d.text(v.Type()))
		}
		return texts
	}
	params, results := list(f.Params()), list(f.Results())
	if last := len(params) - 1; f.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := "(" + strings.Join(params, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

func (d *description) typeParams(list *types.TypeParamList) string {
	var texts []string
	for p := range list.TypeParams() {
		texts = append(texts, p.Obj().Name()+" "+d.text(p.Constraint()))
	}
	if texts == nil {
		return ""
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

// methodsText puts all the methods of t on one line, because a new one breaks
// the types that implement t.
func (d *description) methodsText(t *types.Interface) string {
	var methods []string
	for f := range t.Methods() {
		if f.Exported() {
			methods = append(methods, f.Name()+d.signature(f.Signature()))
		} else {
			methods = append(methods, "unexported methods")
		}
	}
	slices.Sort(methods)
	return "interface { " + strings.Join(slices.Compact(methods), "; ") + " }"
}
