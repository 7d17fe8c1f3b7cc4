package inspect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/punctual/punctual/engine"
)

// Handler returns a handler that describes e, or [engine.Default] if e is nil.
// It serves a page at whatever path it is given: the engine's Stats, the
// percentiles of lateness, the groups of pending timers, and the last 32
// callbacks that were seen to run for over a millisecond. With ?format=json it
// serves the same as JSON, and with ?format=pprof what [WriteProfile] writes.
//
// It only reads, and does not start the default engine. A request takes O(n) in
// the pending timers, so export metrics with an adapter instead of polling this.
func Handler(e *engine.Engine) http.Handler {
	e = orDefault(e)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "inspect: this page only reads; use GET", http.StatusMethodNotAllowed)
			return
		}
		var body bytes.Buffer
		var err error
		header := w.Header()
		switch format := r.URL.Query().Get("format"); strings.ToLower(strings.TrimSpace(format)) {
		case "", "html":
			header.Set("Content-Type", "text/html; charset=utf-8")
			header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
			err = page().Execute(&body, takeSnapshot(e))
		case "json":
			header.Set("Content-Type", "application/json")
			err = json.NewEncoder(&body).Encode(takeSnapshot(e))
		case "pprof":
			header.Set("Content-Type", "application/octet-stream")
			header.Set("Content-Disposition", `attachment; filename="timers.pprof"`)
			err = WriteProfile(&body, e)
		default:
			http.Error(w, fmt.Sprintf("inspect: format is %.40q, but must be html, json or pprof", format), http.StatusBadRequest)
			return
		}
		if err != nil {
			http.Error(w, "inspect: "+err.Error(), http.StatusInternalServerError)
			return
		}
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		_, _ = body.WriteTo(w) // an error means that the client has gone
	})
}
