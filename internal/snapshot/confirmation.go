package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const confirmationPath = "/snapshots/"

// ConfirmationPattern is where a replica serves its Watcher, on its metrics port.
const ConfirmationPattern = "GET " + confirmationPath + "{namespace}"

// confirmation holds only digests, since any pod may ask for it.
type confirmation struct {
	Receipts []string `json:"receipts"`
}

// ServeHTTP tells the operator which policies of a namespace this replica enforces.
func (w *Watcher) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	w.mu.Lock()
	answer := confirmation{Receipts: w.receipts[request.PathValue("namespace")]}
	w.mu.Unlock()

	response.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(response).Encode(answer); err != nil {
		w.log.DebugContext(request.Context(), "cannot send a confirmation", "error", err)
	}
}

// Ask returns the receipts that the replica at address holds for a namespace.
func Ask(ctx context.Context, client *http.Client, address, namespace string) ([]string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+confirmationPath+namespace, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", address, response.StatusCode)
	}
	var answer confirmation
	if err := json.NewDecoder(io.LimitReader(response.Body, maxUnpacked)).Decode(&answer); err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", address, err)
	}
	return answer.Receipts, nil
}
