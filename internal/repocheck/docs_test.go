package repocheck

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A page is what the tests need from a Markdown file.
type page struct {
	code    map[int][]byte // Go blocks, by the number of their first line
	links   []string       // of links and of images
	anchors []string
}

// GitHub makes an anchor of a heading by dropping these, and writing a dash for a space.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(t *testing.T, name string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	p := page{code: map[int][]byte{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.FencedCodeBlock:
			if string(n.Language(source)) == "go" {
				fence := 1 + bytes.Count(source[:n.Info.Segment.Start], []byte("\n"))
				p.code[fence+1] = n.Lines().Value(source)
			}
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			words := notInAnchor.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestLinksResolve(t *testing.T) {
	checked := 0
	for _, name := range files(t, ".md") {
		for _, link := range readPage(t, name).links {
			u, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			if u.IsAbs() {
				continue
			}
			checked++
			target := name
			if u.Path != "" {
				target = path.Join(path.Dir(name), u.Path)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || !filepath.IsLocal(target) {
				t.Errorf("%s links to %s, which is not in the repository", name, link)
			} else if u.Fragment != "" && path.Ext(target) == ".md" && !slices.Contains(readPage(t, target).anchors, u.Fragment) {
				t.Errorf("%s links to %s, which has no such heading", name, link)
			}
		}
	}
	if checked == 0 {
		t.Error("found no relative link")
	}
}

var importsInternal = regexp.MustCompile(`"` + module + `/(\w+/)*internal[/"]`)

func TestCodeCompiles(t *testing.T) {
	// Each block becomes a package of the module that has its imports. An
	// overlay puts it there without a write to the checkout.
	modules := readModules(t)
	overlays := map[string]map[string]string{}
	for _, name := range files(t, ".md") {
		for line, code := range readPage(t, name).code {
			if importsInternal.Match(code) {
				t.Errorf("%s:%d imports an internal package, which users cannot", name, line)
			}
			// The directive makes the compiler's errors name the page and its line.
			file := write(t, fmt.Appendf(nil, "//line /%s:%d\n%s", name, line, code))
			imports := importsOf(t, file)
			dir, ok := moduleWith(modules, imports)
			if !ok {
				t.Errorf("%s:%d imports %v, and no go.mod of ours has them all", name, line, imports)
				continue
			}
			if overlays[dir] == nil {
				overlays[dir] = map[string]string{}
			}
			overlays[dir][fmt.Sprintf("./docblock/%s-%d/block.go", name, line)] = file
		}
	}
	if len(overlays) < 2 {
		t.Errorf("found Go blocks for %d modules, want the library and the adapters at least", len(overlays))
	}
	for dir, overlay := range overlays {
		t.Run(dir, func(t *testing.T) {
			config, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
			if err != nil {
				t.Fatal(err)
			}
			args := []string{"build", "-buildvcs=false", "-overlay", write(t, config), "-o", os.DevNull}
			for _, file := range slices.Sorted(maps.Keys(overlay)) {
				args = append(args, "./"+path.Dir(file))
			}
			goTool(t, filepath.Join(root, dir), nil, args...)
		})
	}
}

// write puts content in a temporary file, and returns its name.
func write(t *testing.T, content []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "content")
	if err := os.WriteFile(name, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
