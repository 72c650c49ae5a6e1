package dynamo

import (
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// ServeHTTP speaks DynamoDB's wire protocol. Its calls take turns with each other, but not with the
// store's other methods.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.Serve(w, r) }

// Serve is ServeHTTP, and returns what the call read and wrote.
func (s *Store) Serve(w http.ResponseWriter, r *http.Request) []ledger.Entry {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return nil
	}
	response, entries := s.serve(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "DynamoDB_20120810."), body)
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	w.Header().Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(response.Body))) // DDB-13
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // A client that has gone needs no answer.
	return entries
}

func (s *Store) serve(operation string, body []byte) (Response, []ledger.Entry) {
	s.serving.Lock()
	defer s.serving.Unlock()
	request := s.Parse(operation, body)
	response := request.Apply(Options{})
	return response, request.Entries()
}
