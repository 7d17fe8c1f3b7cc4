// Apitext prints the exported API of packages as text, for scripts/api.
//
// Each line is one thing that a program can rely on. So an addition only adds
// lines, and a change that can break a program removes one.
//
// Its argument is the prefix to leave out of import paths. Each line of its
// input is an import path and that package's export file, from go list -export.
package main

import (
	"bufio"
	"fmt"
	"go/importer"
	"go/token"
	"io"
	"log"
	"os"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go list -export -f '{{.ImportPath}} {{.Export}}' PACKAGES | apitext PREFIX")
	}
	input := bufio.NewScanner(os.Stdin)
	for input.Scan() {
		path, file, _ := strings.Cut(input.Text(), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, line := range describe(pkg) {
			fmt.Printf("%s: %s\n", strings.TrimPrefix(path, os.Args[1]+"/"), line)
		}
	}
	if err := input.Err(); err != nil {
		log.Fatal(err)
	}
}
