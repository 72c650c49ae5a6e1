package tap

import (
	"net/http"
	"slices"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// takeKey gives a plain HTTP write the token that its provider honours, and returns its body without that.
func (c *Call) takeKey(entry *ledger.Entry) (body any, p entryDetails) {
	web := c.web
	web.key = web.provider.Key(web.Request)
	entry.Token, body = web.key.Take(web.Request)
	if entry.Class != ledger.State {
		entry.Remedy = web.key.Remedy()
	}
	p.lapse, p.shared = web.key.For, web.key.Shared
	if p.shared {
		p.scope = web.provider.Name + " " + web.Header.Get(web.key.AccountHeader)
	}
	return body, p
}

// keyRefused gives the error with which some providers answer a known key.
func (c *Call) keyRefused() (Response, bool) {
	first := c.earlier(0)
	if first == nil {
		return Response{}, false
	}
	refusal := c.web.key.Repeated
	if first.content != c.Entries[0].Content && c.web.key.Changed.Status != 0 {
		refusal = c.web.key.Changed
	}
	if refusal.Status == 0 {
		return Response{}, false
	}
	c.conclude(first.repeatOutcome())
	refusal.First = plain.Value(first.response.Body)
	return c.refuseHTTP(refusal), true
}

// acceptHTTP gives a known key its first answer again. Any other call gets a new one, and lands unless that is an error.
func (c *Call) acceptHTTP(answer func() Response) Response {
	if first := c.earlier(0); first != nil {
		c.conclude(first.repeatOutcome())
		again := *first.response
		again.Header = again.Header.Clone()
		if name := c.web.key.ReplayHeader; name != "" {
			again.Header.Set(name, "true")
		}
		return again
	}
	response := answer()
	kept := response
	kept.Header = kept.Header.Clone()
	if response.Status < http.StatusBadRequest {
		c.accept(0, "").response = &kept
		return response
	}
	c.conclude(ledger.Rejected)
	if e := &c.Entries[0]; e.Token != "" && slices.Contains(c.web.key.SavedErrors, response.Status) {
		c.world.receipts[c.tokenKey(0)] = &receipt{at: c.world.now(), content: e.Content, response: &kept, refused: true}
	}
	return response
}

func (r *receipt) repeatOutcome() ledger.Outcome {
	if r.refused {
		return ledger.Rejected
	}
	return ledger.Deduplicated
}
