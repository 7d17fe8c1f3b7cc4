package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/packages"
)

// A unit is one package together with its own test files, or an external test package.
type unit struct {
	*packages.Package
	excluded []*ast.File // the Go files of its folder that build constraints leave out
}

// maxErrors is how many compile errors are shown.
const maxErrors = 10

func load(ctx context.Context, o Options) ([]*unit, error) {
	config := &packages.Config{Context: ctx, Dir: o.Dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedModule}
	// Listing is quick, so a module is refused before anything is compiled.
	listed, err := packages.Load(config, o.Patterns...)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("no package matches %s; run fix in a module, with a pattern such as ./... or ./server", strings.Join(o.Patterns, " "))
	}
	for _, p := range listed {
		if err := checkModule(p); err != nil {
			return nil, err
		}
	}
	config.Mode |= packages.LoadSyntax | packages.NeedForTest
	config.Tests = true
	loaded, err := packages.Load(config, o.Patterns...)
	if err != nil {
		return nil, err
	}
	if err := compileErrors(loaded); err != nil {
		return nil, err
	}
	return unitsOf(listed, loaded)
}

// unitsOf picks from loaded the variants that hold each file exactly once.
func unitsOf(listed, loaded []*packages.Package) (units []*unit, err error) {
	ignored := map[string][]string{} // by the path of each listed package
	for _, p := range listed {
		ignored[p.PkgPath] = p.IgnoredFiles
	}
	hasOwnTests := map[string]bool{}
	for _, p := range loaded {
		if p.ForTest == p.PkgPath {
			hasOwnTests[p.PkgPath] = true
		}
	}
	for _, p := range loaded {
		// The main package that go test generates is not among the listed ones.
		paths, wanted := ignored[cmp.Or(p.ForTest, p.PkgPath)]
		if !wanted || p.ForTest == "" && hasOwnTests[p.PkgPath] {
			continue
		}
		if err := checkDirectives(p); err != nil {
			return nil, err
		}
		u := &unit{Package: p}
		if u.excluded, err = parseExcluded(p.Fset, paths); err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	return units, nil
}

func parseExcluded(fset *token.FileSet, paths []string) (files []*ast.File, err error) {
	for _, path := range paths {
		if filepath.Ext(path) != ".go" {
			continue
		}
		// An excluded file need not be valid Go. What does parse is used.
		file, err := parser.ParseFile(fset, path, nil, parser.SkipObjectResolution)
		if file == nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func compileErrors(roots []*packages.Package) error {
	var lines []string
	for p := range packages.Postorder(roots) {
		for _, e := range p.Errors {
			// The go command repeats the type checker's errors, under a heading.
			if e.Kind == packages.ListError && strings.HasPrefix(e.Msg, "# ") && len(p.Errors) > 1 {
				continue
			}
			if line := strings.TrimPrefix(e.Error(), "-: "); len(lines) < maxErrors && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New("the packages do not compile, so nothing was written:\n" + strings.Join(lines, "\n"))
}

const oldChannels = "its timers' channels behave differently from the engine's: they can deliver a stale value after Stop or Reset"

// checkModule refuses a package that must not import the engine.
func checkModule(p *packages.Package) error {
	m := p.Module
	switch {
	case m == nil && len(p.Errors) > 0:
		return compileErrors([]*packages.Package{p})
	case p.PkgPath == "command-line-arguments":
		return errors.New("fix takes whole packages, not files; write a pattern such as ./... or ./server")
	case m == nil || !m.Main:
		return fmt.Errorf("%s is not in the module of this folder; run fix in the module that you want to change", p.PkgPath)
	case m.Path == libraryPath || m.Path == "golang.org/x/sys":
		return fmt.Errorf("the engine is built from %s, so that module cannot import it", m.Path)
	}
	text, err := os.ReadFile(m.GoMod)
	if err != nil {
		return err
	}
	file, err := modfile.Parse(m.GoMod, text, nil)
	if err != nil {
		return err
	}
	if file.Go == nil || isOld("go"+file.Go.Version) {
		return fmt.Errorf("module %s is older than Go 1.23, so %s.\nRun 'go get go@1.23.0' and your tests first", m.Path, oldChannels)
	}
	for _, setting := range file.Godebug {
		if err := checkSetting(m.GoMod, setting.Key, setting.Value); err != nil {
			return err
		}
	}
	return nil
}

func isOld(goVersion string) bool { return version.Compare(version.Lang(goVersion), "go1.23") < 0 }

// checkDirectives refuses a package whose //go:debug lines ask for the old channels.
func checkDirectives(p *packages.Package) error {
	for _, file := range p.Syntax {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if setting, ok := strings.CutPrefix(comment.Text, "//go:debug "); ok {
					key, value, _ := strings.Cut(strings.TrimSpace(setting), "=")
					if err := checkSetting(p.Fset.Position(comment.Pos()).String(), key, value); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func checkSetting(where, key, value string) error {
	if key == "asynctimerchan" && value != "0" || key == "default" && isOld(value) {
		return fmt.Errorf("%s sets %s=%s, so as before Go 1.23 %s.\nRemove the setting and run your tests first", where, key, value, oldChannels)
	}
	return nil
}
