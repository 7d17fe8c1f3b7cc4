package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"regexp"
)

var orderID = regexp.MustCompile(`^[\w-]{1,64}$`)

// order is the body of an answer.
type order struct {
	ID    string `json:"id"`
	State string `json:"state"` // unpaid, paid or expired
}

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT /orders/{id}", s.handler(s.place, ""))
	mux.Handle("POST /orders/{id}/extend", s.handler(s.extend, "unpaid"))
	mux.Handle("POST /orders/{id}/pay", s.handler(s.pay, "paid"))
	mux.Handle("GET /orders/{id}", s.handler(func(context.Context, string) error { return nil }, ""))
	return mux
}

// handler acts on an order and answers with its state. If want is set, any
// other state is a conflict.
func (s *shop) handler(act func(ctx context.Context, id string) error, want string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		o := order{ID: r.PathValue("id")}
		if !orderID.MatchString(o.ID) {
			http.Error(w, "an order's ID is 1 to 64 letters, digits, dashes or underscores", http.StatusBadRequest)
			return
		}
		err := act(r.Context(), o.ID)
		if err == nil {
			o.State, err = s.state(r.Context(), o.ID)
		}
		switch {
		case errors.Is(err, sql.ErrNoRows):
			http.Error(w, "there is no such order", http.StatusNotFound)
		case err != nil:
			log.Printf("order %q: %v", o.ID, err)
			http.Error(w, "the database failed; try again", http.StatusServiceUnavailable)
		case want != "" && o.State != want:
			http.Error(w, "the order is "+o.State, http.StatusConflict)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(o) // fails only if the client has gone
		}
	}
}
