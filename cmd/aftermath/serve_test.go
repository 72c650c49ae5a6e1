package main

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestServeAnswersUntilItIsInterrupted(t *testing.T) {
	g := NewWithT(t)
	endpoint, stop := serveInBackground(t, "serve", "../../internal/drill/builtin/drills/poison-snowball")
	request, err := http.NewRequest(http.MethodPost, endpoint, strings.NewReader("{}"))
	g.Expect(err).NotTo(HaveOccurred())
	request.Header.Set("X-Amz-Target", "AmazonSQS.ListQueues")
	response, err := http.DefaultClient.Do(request)
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	g.Expect(response).To(HaveHTTPBody(ContainSubstring(endpoint + "/000000000000/dead-payments")))

	var said strings.Builder
	port := endpoint[strings.LastIndex(endpoint, ":")+1:]
	g.Expect(execute(t.Context(), []string{"serve", "--port", port}, &said, &said)).To(Equal(exitBadInput))
	g.Expect(said.String()).To(ContainSubstring("address already in use"))
	g.Expect(execute(t.Context(), []string{"serve", t.TempDir()}, &said, &said)).To(Equal(exitBadInput))
	g.Expect(stop()).To(Equal(exitPass))
}
