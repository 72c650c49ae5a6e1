package reports_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/internal/tools/browser"
	"github.com/aftermath/aftermath/reports"
)

func TestThePageNeedsNoOtherFileAndNoScript(t *testing.T) {
	NewWithT(t).Expect(read(t, save(t, failing(2)), "report.html")).NotTo(MatchRegexp(`<script|<link|src=|href="[^#]|url\(|@import`))
}

type tab struct {
	*WithT
	t   *testing.T
	ctx context.Context
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.Expect(chromedp.Do(b.ctx, steps...)).To(Succeed())
}

func (b tab) open(r *reports.Report, scheme string, width int64) {
	b.do(chromedp.EmulateViewport(width, 800), browser.Open(filepath.Join(save(b.t, r), "report.html"), scheme))
}

func (b tab) eval(expression string) any {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](expression))
	b.Expect(err).NotTo(HaveOccurred())
	return value
}

// texts returns the text of each element that matches and is shown.
func (b tab) texts(selector string) any {
	return b.eval(`[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility()).map(e => e.textContent)`)
}

// withUUIDs gives the items ids that differ only in their last digit.
func withUUIDs(t *testing.T, r *reports.Report) *reports.Report {
	for _, part := range []any{r, &r.Journals} {
		text, err := json.Marshal(part)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		longer := strings.ReplaceAll(string(text), "pay-", "3f2b8c1e-9d4a-4e6f-8a7b-00000000000")
		NewWithT(t).Expect(json.Unmarshal([]byte(longer), part)).To(Succeed())
	}
	return r
}

// leastContrast is the lowest WCAG ratio between a colour of text and a surface.
const leastContrast = `(() => {
	const luminance = name => {
		document.head.style.color = "var(--" + name + ")";
		const [r, g, b] = getComputedStyle(document.head).color.match(/\d+/g).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const surfaces = ["page", "card", "sunk"].map(luminance);
	return Math.min(...["ink", "muted", "red", "green", "amber", "blue"].map(luminance)
		.flatMap(text => surfaces.map(surface => Math.max(text / surface, surface / text))));
})()`

func TestThePageInABrowser(t *testing.T) {
	ctx, stop, err := browser.Start(t.Context())
	if errors.Is(err, browser.ErrMissing) {
		testenv.Missing(t, err.Error())
	}
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	defer stop()
	run := func(name string, test func(tab)) { t.Run(name, func(t *testing.T) { test(tab{NewWithT(t), t, ctx}) }) }

	run("the first screen has the verdict, the item, the fix and the state", func(b tab) {
		b.open(failing(2), "light", 1200)
		b.Expect(b.texts("#verdict")).To(ConsistOf("FAIL"))
		b.Expect(b.texts(".names .named code")).To(ConsistOf("pay-2"))
		b.Expect(b.texts(".finding mark")).To(HaveExactElements("1250", "2500"))
		b.Expect(b.texts(".finding .mark.fault text")).To(ConsistOf("crash-after"))
		b.Expect(b.eval(`document.querySelector(".states").getBoundingClientRect().bottom < innerHeight`)).To(BeTrue())
		b.Expect(b.texts(".coverage td")).To(HaveExactElements("fail", "pass", HavePrefix("not reached")))
		b.Expect(b.texts(".run .plot figcaption")).To(HaveExactElements("Backlog age", "Retries so far", "Dead letters"))
		b.Expect(b.texts(".totals .completed dd")).To(ConsistOf("2 Σ 2500"))
	})

	run("both schemes are legible", func(b tab) {
		backgrounds := map[any]bool{}
		for _, scheme := range []string{"light", "dark"} {
			b.open(failing(2), scheme, 1200)
			b.Expect(b.eval(leastContrast)).To(BeNumerically(">=", 4.5), scheme)
			backgrounds[b.eval(`getComputedStyle(document.body).backgroundColor`)] = true
		}
		b.Expect(backgrounds).To(HaveLen(2))
	})

	run("the keyboard opens every fold", func(b tab) {
		b.open(failing(2), "light", 1200)
		closed := `document.querySelectorAll("details:not([open])").length`
		b.Expect(b.eval(closed)).To(BeNumerically(">", 1))
		for presses := 0; presses < 40 && b.eval(closed) != 0.0; presses++ {
			b.do(chromedp.KeyEvent(kb.Tab))
			if b.eval(`document.activeElement.matches("details:not([open]) > summary")`) == true {
				b.do(chromedp.KeyEvent(kb.Enter))
			}
		}
		b.Expect(b.eval(closed)).To(BeZero())
		b.Expect(b.eval(`[...document.links].every(a => document.getElementById(a.hash.slice(1)))`)).To(BeTrue())
	})

	run("awkward text is shown and fits a phone", func(b tab) {
		text := awkward[0] + strings.Repeat("w", 200)
		b.open(soaked(text), "light", 390)
		b.Expect(b.texts(".failing header p")).To(ConsistOf(draw.Plain(text)))
		b.Expect(b.eval(`document.scripts.length + document.images.length`)).To(BeZero())
		b.Expect(b.eval(`document.documentElement.scrollWidth`)).To(BeNumerically("<=", 390))
	})

	run("long ids leave room for the steps on a phone, and are told apart", func(b tab) {
		b.open(withUUIDs(b.t, explained(failing(3))), "light", 390)
		b.eval(`document.querySelectorAll("details").forEach(fold => fold.open = true) ?? true`)
		b.Expect(b.eval(`document.documentElement.scrollWidth`)).To(BeNumerically("<=", 390))
		b.Expect(b.eval(`Math.min(...[...document.querySelectorAll(".steps td:last-child")].map(cell => cell.clientWidth))`)).
			To(BeNumerically(">", 300))
		b.Expect(b.texts(".finding .names code")).To(HaveExactElements(HaveSuffix("01"), HaveSuffix("02"), HaveSuffix("03")))
		b.Expect(b.eval(`[...document.querySelectorAll(".names code")].every(id => id.scrollWidth <= id.clientWidth)`)).To(BeTrue())
		b.Expect(b.texts(".failing .source pre")).To(ContainElement("accounts.update_item("))
	})

	run("the keyboard reaches the repro command and selects it", func(b tab) {
		b.open(failing(2), "light", 1200)
		for presses := 0; presses < 40 && b.eval(`document.activeElement.matches("textarea")`) == false; presses++ {
			b.do(chromedp.KeyEvent(kb.Tab))
		}
		b.do(chromedp.KeyEvent("a", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
		b.Expect(b.eval(`getSelection().toString()`)).To(Equal("aftermath repro TOKEN"))
	})

	run("the first screen names the baseline, and what is new and fixed", func(b tab) {
		before, after := failing(2), explained(failing(2))
		before.Findings[0].ID = "lost-1"
		after.Compare(before)
		after.Baseline.Name = "origin/main"
		b.open(after, "light", 390)
		b.Expect(b.texts("#baseline")).To(ConsistOf("Since the baseline, origin/main"))
		b.Expect(b.texts(".changes .badge")).To(HaveExactElements("new", "fixed"))
		b.Expect(b.eval(`document.querySelector(".badge.fixed").getBoundingClientRect().bottom < innerHeight`)).To(BeTrue())
		b.Expect(b.texts("#covers")).To(ConsistOf(HavePrefix("1 of 2 consumers tested")))
	})

	run("ten thousand items are all there, and few are laid out", func(b tab) {
		b.open(failing(10_000), "light", 1200)
		b.Expect(b.eval(`document.querySelectorAll(".items tbody tr").length`)).To(BeEquivalentTo(10_000))
		b.Expect(b.eval(`[...document.querySelectorAll("*")].filter(e => e.checkVisibility()).length`)).To(BeNumerically("<", 1000))
		b.Expect(b.texts(".finding .names li")).To(HaveExactElements("pay-10000", "pay-1 +9998 alike"))
	})
}
