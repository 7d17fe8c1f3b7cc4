package inspect_test

import (
	"log"
	"net/http"

	"github.com/punctual/punctual/engine/inspect"
)

func ExampleHandler() {
	debug := http.NewServeMux()
	debug.Handle("/debug/timers", inspect.Handler(nil))
	log.Fatal(http.ListenAndServe("localhost:6060", debug))
}
