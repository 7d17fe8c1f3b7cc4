// Package repocheck has only tests, and they are about the repository as a
// whole: what each module requires and links, which way imports point, how
// large a file may be, and whether the docs' code compiles and their links
// resolve.
package repocheck
