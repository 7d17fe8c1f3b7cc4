package fix

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"slices"
)

// standIns declare the part of the engine that rewritten code uses, by the
// standard package that each needs. The module being rewritten does not have
// the engine yet, so the result is type-checked against these.
var standIns = map[string]string{
	"time": `package engine
import "time"
type Timer struct { C <-chan time.Time; _ int }
type Ticker struct { C <-chan time.Time; _ uint }
func (*Timer) Stop() bool
func (*Timer) Reset(time.Duration) bool
func (*Timer) ResetAt(time.Time) bool
func (*Timer) When() (time.Time, bool)
func (*Ticker) Stop()
func (*Ticker) Reset(time.Duration)
func AfterFunc(time.Duration, func()) *Timer
func NewTimer(time.Duration) *Timer
func NewTicker(time.Duration) *Ticker
func After(time.Duration) <-chan time.Time
func Sleep(time.Duration)`,

	"context": `package engine
import "context"
var WithTimeout, WithTimeoutCause = context.WithTimeout, context.WithTimeoutCause
var WithDeadline, WithDeadlineCause = context.WithDeadline, context.WithDeadlineCause`,
}

// importer gives the type checker packages that are already loaded.
type importer map[string]*types.Package

func (m importer) Import(path string) (*types.Package, error) {
	if p := m[path]; p != nil {
		return p, nil
	}
	return nil, fmt.Errorf("package %s is not loaded", path)
}

// verify type-checks the package as it would be after the changes.
func (u *unit) verify(changes map[*ast.File]change) (err error) {
	imports := importer{}
	for _, file := range u.Syntax {
		for _, spec := range file.Imports {
			imports[importPath(spec)] = u.TypesInfo.PkgNameOf(spec).Imported()
		}
	}
	config := &types.Config{Importer: imports, Sizes: u.TypesSizes}
	if imports[enginePath] == nil {
		var files []*ast.File
		for needs, source := range standIns {
			if imports[needs] == nil {
				continue
			}
			file, err := parser.ParseFile(u.Fset, needs+".go", source, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		if imports[enginePath], err = config.Check(enginePath, u.Fset, files, nil); err != nil {
			return err
		}
	}
	files := slices.Clone(u.Syntax)
	for i, file := range files {
		if c, ok := changes[file]; ok {
			if files[i], err = parser.ParseFile(u.Fset, c.path, c.after, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
	}
	_, err = config.Check(u.PkgPath, u.Fset, files, nil)
	return err
}
