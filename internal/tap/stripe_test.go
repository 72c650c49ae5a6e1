package tap_test

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func TestStripesOwnLibrariesUnderstandTheProfile(t *testing.T) {
	for program, c := range map[string]struct{ probe, script []string }{
		"python3": {[]string{"-c", "import stripe"}, []string{"testdata/stripe_client.py"}},
		"node":    {[]string{"-e", "require.resolve('stripe')"}, []string{"testdata/stripe_client.cjs"}},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			if exec.Command(testenv.Need(t, program), c.probe...).Run() != nil {
				testenv.Missing(t, "stripe is not installed for "+program)
			}
			r := newRig(t, stubbed(stack.Stub{
				Match: "POST https://api.stripe.com/v1/payment_intents", When: []byte(`{"payment_method":["pm_empty"]}`),
				Status: 402, Body: []byte(`{"error":{"type":"card_error","code":"card_declined","message":"No."}}`),
			}))
			lost := false
			r.play(func(c *tap.Call) tap.Response {
				if strings.HasSuffix(c.Entries[0].Resource, "/transfers") {
					return c.Fail(tap.Throttling)
				}
				response := c.Apply(tap.Options{})
				if strings.HasSuffix(c.Entries[0].Resource, "/refunds") && !lost {
					lost = true
					return c.Fail(tap.Unavailable)
				}
				return response
			})
			// The libraries call this loopback address, which hands their requests to the tap under Stripe's name.
			front := httptest.NewServer(&httputil.ReverseProxy{
				Transport: r.client.Transport,
				Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: "https", Host: "api.stripe.com"}) },
			})
			defer front.Close()

			client := exec.CommandContext(r.ctx, program, append(c.script, front.URL)...)
			client.Env, client.Stderr = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "NODE_PATH=" + os.Getenv("NODE_PATH")}, t.Output()
			output, err := client.Output()
			r.Expect(err).NotTo(HaveOccurred())
			r.Expect(strings.Split(strings.TrimSpace(string(output)), "\n")).To(HaveExactElements(
				"created payment_intent succeeded 1250 o-1", "replayed the same", "other parameters IdempotencyError",
				"other endpoint IdempotencyError", "listed 1", "declined CardError", "retried succeeded", "throttled RateLimitError",
			))
			var refunds []ledger.Outcome
			for _, call := range r.seen() {
				if e := call.Entries[0]; strings.HasSuffix(e.Resource, "/refunds") {
					refunds = append(refunds, e.Outcome)
				}
			}
			r.Expect(refunds).To(outcomes(ledger.Landed, ledger.Deduplicated), "the library's own key protects its retry")
		})
	}
}
