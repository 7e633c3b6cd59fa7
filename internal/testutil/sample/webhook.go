package sample

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// Request is one request to a [Webhook], and the status that it was given.
type Request struct {
	At     time.Time
	Header http.Header
	Body   []byte
	// Alert is the body read as the `json` format, and is empty for any other.
	Alert  alert.Alert
	Status int
}

// Key returns the request's idempotency key.
func (r Request) Key() string { return r.Header.Get("Idempotency-Key") }

// An Answer returns the status for a request, and may set headers. Calls never overlap.
type Answer func(r Request, header http.Header) (status int)

// Webhook records what it is sent. The zero value accepts everything.
type Webhook struct {
	mu       sync.Mutex
	answer   Answer
	requests []Request
}

// SetAnswer changes how the webhook answers. Nil accepts everything.
func (h *Webhook) SetAnswer(answer Answer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer = answer
}

// Requests returns every request so far, refused and repeated ones too.
func (h *Webhook) Requests() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.requests)
}

// Alerts returns what a receiver that honours idempotency keys would show: the first accepted
// alert under each key, in order.
func (h *Webhook) Alerts() []alert.Alert {
	var alerts []alert.Alert
	shown := map[string]bool{}
	for _, r := range h.Requests() {
		if r.Status == http.StatusOK && !shown[r.Key()] {
			shown[r.Key()] = true
			alerts = append(alerts, r.Alert)
		}
	}
	return alerts
}

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := Request{At: time.Now(), Header: r.Header, Body: body, Status: http.StatusOK}
	_ = json.Unmarshal(body, &request.Alert) // Other formats are read from Body.

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.answer != nil {
		request.Status = h.answer(request, w.Header())
	}
	h.requests = append(h.requests, request)
	w.WriteHeader(request.Status)
}
