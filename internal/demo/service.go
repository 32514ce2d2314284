package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

const slowPayment = 2 * time.Second

// payments charges for every request that reaches it. It reads the key only to count its runs.
type payments struct {
	mu    sync.Mutex
	runs  map[string]int
	total int
}

func (p *payments) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /payments", p.pay)
	routes.HandleFunc("GET /runs", p.listRuns)
	return routes
}

func (p *payments) pay(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.runs[r.Header.Get("Idempotency-Key")]++
	p.total++
	number := p.total
	p.mu.Unlock()

	var order struct {
		Amount   int    `json:"amount"`
		Simulate string `json:"simulate"`
	}
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		answer(w, http.StatusBadRequest, `{"error":"send JSON with a whole number as its amount"}`)
		return
	}
	switch order.Simulate {
	case "error":
		answer(w, http.StatusInternalServerError, `{"error":"the bank did not confirm"}`)
		return
	case "slow":
		select {
		case <-time.After(slowPayment):
		case <-r.Context().Done():
			return
		}
	}
	answer(w, http.StatusCreated, fmt.Sprintf(`{"id":"pay_%d","amount":%d}`, number, order.Amount))
}

func (p *payments) listRuns(w http.ResponseWriter, _ *http.Request) {
	p.mu.Lock()
	counts, _ := json.Marshal(p.runs) // Strings and numbers cannot fail.
	p.mu.Unlock()
	answer(w, http.StatusOK, string(counts))
}

func (p *payments) runsOf(key string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runs[key]
}

func answer(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, body)
}
