package repocheck

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A goMod is what the tests need from a go.mod.
type goMod struct {
	dir     string // from the repository's root
	Module  struct{ Path string }
	Require []struct{ Path string }
	Replace []struct{}
}

// readModules returns the repository's modules: the root, and then the others,
// those with the fewest requirements first.
func readModules(t *testing.T) (modules []goMod) {
	t.Helper()
	for _, name := range files(t, ".mod") {
		m := goMod{dir: path.Dir(name)}
		if err := json.Unmarshal([]byte(goTool(t, filepath.Join(root, m.dir), nil, "mod", "edit", "-json")), &m); err != nil {
			t.Fatal(err)
		}
		modules = append(modules, m)
	}
	rank := func(m goMod) int {
		if m.dir == "." {
			return -1
		}
		return len(m.Require)
	}
	slices.SortStableFunc(modules, func(a, b goMod) int { return rank(a) - rank(b) })
	return modules
}

// paths returns the module's own path, and those that it requires.
func (m goMod) paths() []string {
	paths := []string{m.Module.Path}
	for _, r := range m.Require {
		paths = append(paths, r.Path)
	}
	return paths
}

// moduleWith returns the folder of the first module whose code could have all the imports.
func moduleWith(modules []goMod, imports []string) (dir string, ok bool) {
	// An import comes from the known module with the longest path that fits it.
	var needed []string
	for _, imported := range imports {
		if host, _, _ := strings.Cut(imported, "/"); !strings.Contains(host, ".") {
			continue // the standard library
		}
		provider := ""
		for _, m := range modules {
			for _, p := range m.paths() {
				if within(imported, p) && len(p) > len(provider) {
					provider = p
				}
			}
		}
		needed = append(needed, provider)
	}
	for _, m := range modules {
		if !slices.ContainsFunc(needed, func(p string) bool { return !slices.Contains(m.paths(), p) }) {
			return m.dir, true
		}
	}
	return "", false
}

// Another module of ours has no version that a user could fetch, so each one
// that a module requires is one more step in its install.
func TestWhatUsersInstallRequiresOnlyTheLibrary(t *testing.T) {
	for _, m := range readModules(t) {
		if !slices.Contains([]string{".", "engine/adapter", "engine/durable", "cmd/punctual-adopt"}, m.dir) {
			continue
		}
		for _, r := range m.Require {
			if strings.HasPrefix(r.Path, module+"/") {
				t.Errorf("%s/go.mod requires %s", m.dir, r.Path)
			}
		}
		if (m.dir == "." || within(m.dir, "cmd")) && len(m.Replace) > 0 {
			t.Errorf("%s/go.mod has a replace, so go install refuses its command", m.dir)
		}
	}
}
