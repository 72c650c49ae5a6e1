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
	evaluate := func(script string) (string, error) {
		return chromedp.Run(ctx, chromedp.Evaluate[string]("String("+script+")"))
	}
	shows := func(selector, text string) {
		t.Helper()
		script := "document.querySelector(" + strconv.Quote(selector) + ")?.textContent ?? ''"
		r.Eventually(evaluate, time.Minute, 20*time.Millisecond).WithArguments(script).Should(MatchRegexp(text))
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
	shows("#alarms", "book-errors.*ALARM.*fired at 0:12:00")
	shows("#dead-letters", "^[1-9]")
	shows("#ledger", "expected31 .*pending[1-9]")
	shows(".plots", "Traffic(?s:.*)Backlog age(?s:.*)dead letters, peak [1-9]")
	r.call("<i>guest", "sqs", "SendMessage", `{"QueueUrl": "<img>"}`)
	shows("#timeline", "<i>guest.*send-message --queue-url <img>")

	do(chromedp.EmulateViewport(375, 700))
	r.Expect(evaluate(`[...document.querySelectorAll("#alarms td, #timeline td")].
		filter(cell => cell.getBoundingClientRect().right > 375).length`)).To(Equal("0"), "cells beyond a phone's edge")
	r.Expect(evaluate(`document.querySelector("#timeline td:last-child").clientWidth > 250`)).To(Equal("true"))
	r.Expect(evaluate(`(window.alarms = document.querySelector("#alarms"), alarms.scrollIntoView(), scrollY > 0)`)).To(Equal("true"))
	const alarmsAt = `alarms.isConnected && Math.round(alarms.getBoundingClientRect().top)`
	before, _ := evaluate(alarmsAt)
	r.must("skip", "by", "1m")
	shows("#clock", "0:16:00")
	r.Expect(evaluate(alarmsAt)).To(Equal(before), "the reader's place in the page")
	do(chromedp.EmulateViewport(1160, 900))

	r.Expect(evaluate(`(window.confirm = question => { window.asked = question; return false }, "")`)).To(BeEmpty())
	click("#stop")
	r.Expect(evaluate("window.asked")).To(ContainSubstring("Stop the drill"))

	click("#end-faults")
	shows("#timeline", "end the faults")
	click("#runbook summary")
	r.Expect(evaluate(`[1, 2].map(detail => document.querySelector("#runbook form:last-of-type button").
		dispatchEvent(new MouseEvent("click", {detail, bubbles: true, cancelable: true})))`)).To(Equal("true,false"), "a double click")
	shows("#timeline", "the redrive handed back")
	shows("#runbook form:last-of-type button", "Take again")
	skip("3h")
	shows("#outcome", "CLOSED")
	shows("#pace", "over")
	shows("#board", "Incident report(?s:.*)time to detect(?s:.*)Who did what")
	r.Expect(evaluate(`document.querySelector("#ending:not([hidden]) a").href`)).To(HavePrefix("blob:"))
	r.Expect(r.wait()).To(Succeed())
	r.Expect(r.stage.game.Report()).To(And(HaveField("Verdict", ledger.Pass), HaveField("Ending", incident.Closed)))
}
