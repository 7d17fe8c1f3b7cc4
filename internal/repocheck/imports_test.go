package repocheck

import (
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// linked returns the modules that a program links if it imports the packages,
// which are of the module in dir.
func linked(t *testing.T, dir, system string, packages ...string) []string {
	t.Helper()
	out := goTool(t, filepath.Join(root, dir), []string{"GOOS=" + system, "GOARCH=amd64"},
		append([]string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, packages...)...)
	modules := slices.Compact(slices.Sorted(strings.FieldsSeq(out)))
	if !slices.Contains(modules, module) {
		t.Fatalf("go list found none of our packages: %q", out)
	}
	return modules
}

func TestLibraryLinksOnlySys(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows", "freebsd"} {
		for _, m := range linked(t, ".", system, "./engine/...", "./heap", "./wheel") {
			if m != module && m != "golang.org/x/sys" {
				t.Errorf("on %s the library links %s", system, m)
			}
		}
	}
}

func TestEachDurableStoreLinksOnlyItsOwnDriver(t *testing.T) {
	for store, other := range map[string]string{"./postgres": "modernc.org", "./sqlite": "jackc/pgx"} {
		for _, m := range linked(t, "engine/durable", "linux", store) {
			if strings.Contains(m, other) {
				t.Errorf("%s links %s", store, m)
			}
		}
	}
}

// layers lists the public tree from the bottom up. A package may import from
// lower layers and from its own subtree.
var layers = [][]string{
	{"heap", "wheel"},
	{"shard"},
	{"engine"},
	{"engine/calendar", "engine/retry"},
	{"engine/delayqueue", "engine/executor", "engine/inspect", "engine/keyed"},
	{"engine/adapter", "engine/durable"},
	{"bench"},
	{"bench/peers", "cmd", "examples"},
}

// layerOf returns the entry of layers that fits pkg best, and its height: -1 if none does.
func layerOf(pkg string) (tree string, height int) {
	height = -1
	for h, trees := range layers {
		for _, dir := range trees {
			if within(pkg, dir) && len(dir) > len(tree) {
				tree, height = dir, h
			}
		}
	}
	return tree, height
}

// importsOf returns the import paths of a Go file.
func importsOf(t *testing.T, name string) (imports []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		imports = append(imports, imported)
	}
	return imports
}

// importGraph maps each of our packages, in any module, to those of ours that
// its non-test files import, under any build constraint.
func importGraph(t *testing.T) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	for _, name := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		pkg := path.Dir(name)
		imports := graph[pkg]
		for _, imported := range importsOf(t, filepath.Join(root, name)) {
			if ours, ok := strings.CutPrefix(imported, module+"/"); ok {
				imports = append(imports, ours)
			}
		}
		graph[pkg] = imports
	}
	return graph
}

func TestImportsPointOneWay(t *testing.T) {
	graph := importGraph(t)
	if !slices.Contains(graph["engine"], "shard") {
		t.Fatalf("engine imports %v, and not shard", graph["engine"])
	}
	for pkg := range graph {
		// internal/ lies below whoever uses it, so its imports count as theirs.
		if within(pkg, "internal") {
			continue
		}
		tree, height := layerOf(pkg)
		if height < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for i, reached := 0, []string{pkg}; i < len(reached); i++ {
			for _, imported := range graph[reached[i]] {
				other, h := layerOf(imported)
				if within(imported, "internal") && !slices.Contains(reached, imported) {
					reached = append(reached, imported)
				} else if h >= 0 && h >= height && other != tree {
					t.Errorf("%s imports %s, which is not below %s", reached[i], imported, pkg)
				}
			}
		}
	}
}
