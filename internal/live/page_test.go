package live

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/internal/tools/browser"
	"github.com/aftermath/aftermath/ledger"
)

func TestFacilitatingInABrowser(t *testing.T) {
	t.Parallel()
	ctx, stop, err := browser.Start(t.Context())
	if errors.Is(err, browser.ErrMissing) {
		testenv.Missing(t, err.Error())
	}
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()

	r := playLive(t, "zero-concurrency")
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		r.Expect(chromedp.Do(ctx, steps...)).To(Succeed())
	}
	click := func(selector string) { t.Helper(); do(chromedp.Click(chromedp.CSS(selector))) }
	fill := func(selector, value string) { t.Helper(); do(chromedp.SetValue(chromedp.CSS(selector), value)) }
	shows := func(selector, text string) {
		t.Helper()
		r.Eventually(func() (string, error) {
			return chromedp.Run(ctx, chromedp.Evaluate[string]("document.querySelector("+strconv.Quote(selector)+")?.textContent ?? ''"))
		}, time.Minute, 20*time.Millisecond).Should(MatchRegexp(text))
	}
	skip := func(by string) { t.Helper(); fill("#skip-by", by); click("#skip") }

	do(chromedp.EmulateViewport(1160, 900), chromedp.Navigate(r.endpoint))
	shows("#pace", "running ×60")
	r.pass(2 * time.Second)
	shows("#clock", "0:02:00")
	click("#pause")
	shows("#pace", "paused")
	shows("#pause", "Resume")
	skip("8m")
	shows("#clock", "0:10:00")

	click("#inject summary")
	fill("#inject [name=delay]", "1s")
	click("#inject button")
	shows("#problem", "delay has no effect on a fault of kind outage")
	fill("#inject [name=kind]", "slow")
	fill("#inject [name=resource]", "Ledger")
	click("#inject button")
	shows("#timeline", "the facilitator.*slow on Ledger")
	shows("#problem", "^$")

	skip("5m")
	shows("#clock", "0:15:00")
	shows("#alarms", "BookErrors.*ALARM.*fired at 0:12:00")
	shows("#dead-letters", "^[1-9]")
	shows("#ledger", "expected31 .*pending[1-9]")
	shows(".plots", "Traffic(?s:.*)Backlog age(?s:.*)dead letters, peak [1-9]")
	r.call("<i>guest", "sqs", "SendMessage", `{"QueueUrl": "<img>"}`)
	shows("#timeline", "<i>guest.*send-message --queue-url <img>")

	click("#end-faults")
	shows("#timeline", "end the faults")
	click("#runbook summary")
	click("#runbook form:last-of-type button")
	shows("#timeline", "the redrive handed back")
	skip("3h")
	shows("#outcome", "CLOSED")
	shows("#pace", "over")
	r.Expect(r.wait()).To(Succeed())
	r.Expect(r.stage.game.Report()).To(And(HaveField("Verdict", ledger.Pass), HaveField("Ending", incident.Closed)))
}
