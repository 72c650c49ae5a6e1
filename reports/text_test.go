package reports_test

import (
	"encoding/xml"
	"regexp"
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/reports"
)

// awkward are texts that a message may well hold, and that some format would act on.
var awkward = []string{
	`</title></pre></svg><script>document.title="ran"</script><img src=x>`,
	`" onclick="x" ' &amp; <!-- ]]> <?xml </failure>`,
	"**b** _i_ ~~s~~ [a](b) ![c](d) `e` ``` a|b a\\|b \\",
	"@team #12 :tada: https://example.com www.example.com a@example.com",
	"a\n```\n# b\n- c\r\n::error::d\n\n---",
	"\x1b[2J\x1b]0;a\a\u009b31m\x00\b\u202eb\u2028\uffff",
	"# a", "- a", "1. a", "> a", "---", "    a", "::error::a", "{{.}} 100%s é 日本",
}

// skeleton returns a document's elements with the names of their attributes, and its text.
func skeleton(document string) (tags []string, text string) {
	for tokens := html.NewTokenizer(strings.NewReader(document)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			text += token.Data
		case token.Data != "code":
			tag := token.Type.String() + " " + token.Data
			for _, attribute := range token.Attr {
				tag += " " + attribute.Key
			}
			tags = append(tags, tag)
		}
	}
	return tags, text
}

func asGitHubWould(t *testing.T, markdown string) string {
	var rendered strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	NewWithT(t).Expect(parser.Convert([]byte(markdown), &rendered)).To(Succeed())
	return rendered.String()
}

type junit struct {
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Failure struct {
			Message string `xml:"message,attr"`
		} `xml:"failure"`
	} `xml:"testsuite>testcase"`
}

func readJUnit(t *testing.T, dir string) (suites junit) {
	NewWithT(t).Expect(xml.Unmarshal([]byte(read(t, dir, "junit.xml")), &suites)).To(Succeed())
	return suites
}

func TestUsersTextStaysText(t *testing.T) {
	tame := soaked("tame")
	tameDir := save(t, tame)
	tamePage, _ := skeleton(read(t, tameDir, "report.html"))
	tameSummary, _ := skeleton(asGitHubWould(t, read(t, tameDir, "summary.md")))
	ownColours := regexp.MustCompile("\x1b\\[[0-9;]+m")
	acts := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl) }

	for _, text := range awkward {
		t.Run(draw.Clip(draw.Plain(text), 12), func(t *testing.T) {
			g := NewWithT(t)
			r, plain := soaked(text), draw.Plain(text)
			dir := save(t, r)

			tags, shown := skeleton(read(t, dir, "report.html"))
			g.Expect(tags).To(Equal(tamePage))
			g.Expect(shown).To(ContainSubstring(plain))

			summary := asGitHubWould(t, read(t, dir, "summary.md"))
			tags, shown = skeleton(summary)
			g.Expect(tags).To(Equal(tameSummary))
			g.Expect(shown).To(ContainSubstring("Fix: " + strings.TrimSpace(plain)))
			outsideCode := regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(summary, "")
			g.Expect(outsideCode).NotTo(MatchRegexp(`@team|#12|:tada:`))

			suites := readJUnit(t, dir)
			g.Expect(suites.Cases).To(HaveLen(len(readJUnit(t, tameDir).Cases)))
			g.Expect(suites.Cases[0].Failure.Message).To(Equal(plain))

			screen := reports.TerminalText(r, false)
			g.Expect(screen).To(ContainSubstring(plain))
			g.Expect(strings.ContainsFunc(screen, acts)).To(BeFalse())
			g.Expect(strings.Count(screen, "\n")).To(Equal(strings.Count(reports.TerminalText(tame, false), "\n")))
			g.Expect(screen).NotTo(MatchRegexp(`(?m)^\s*::`), "GitHub Actions would take the line for a command")
			g.Expect(strings.ContainsFunc(ownColours.ReplaceAllString(reports.TerminalText(r, true), ""), acts)).To(BeFalse())

			loaded, err := reports.Load(dir)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(loaded.Findings[0].Summary).To(Equal(text))
		})
	}
}
