// Package child runs a function in a new process of the same program, so that
// its CPU time and memory are its own.
//
// The parent passes an order in an environment variable, which lets any program
// be its own child, a test binary too. The child answers on standard output
// with any number of notes and then one result.
//
// No child outlives its parent. Only the parent holds the writing end of the
// child's standard input, so the system closes that pipe however the parent
// ends, and the child exits when it reads the end. A byte on the same pipe asks
// the child to finish early.
package child

// messagePrefix marks a message among whatever a measured library prints.
const messagePrefix = "punctual-message:"

// Role is one kind of child, named in capital letters. Values of its three
// types must survive encoding/json.
type Role[Order, Note, Result any] string

func (r Role[Order, Note, Result]) variable() string { return "PUNCTUAL_CHILD_" + string(r) }

// message is one line from a child. Exactly one field is set.
type message[Note, Result any] struct {
	Note   *Note   `json:",omitempty"`
	Result *Result `json:",omitempty"`
}
