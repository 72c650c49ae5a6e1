package corpus

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// mutation is one mistake that can be made in a handler's text.
type mutation struct {
	name string
	// shownBy are the scenarios to try before the whole gate.
	shownBy []string
	// edits are by language. Each gives one mutant for every place where it applies.
	edits map[string]edit
}

type edit func(source string) []string

var mutations = []mutation{
	{"drop-condition", []string{"duplicate-delivery"}, map[string]edit{
		"python": replacing(`\bwhen=(db\.NEW|"[^"]*")|db\.NEW`, "when=None"),
		"node":   replacing(`\bwhen: (db\.NEW|"[^"]*")`, "when: undefined"),
	}},
	{"drop-token", []string{"duplicate-delivery"}, map[string]edit{
		"python": replacing(`, (key|name)=[^,)]+`, ""),
		"node":   replacing(`\bkey: order\.orderId`, "key: undefined"),
		"go":     replacing(`, order\.OrderID\)`, `, "")`),
	}},
	{"guard-on-message-id", []string{"resend"}, map[string]edit{
		"python": within(`@batch\.\w+\ndef handler\(\w+, record\)`,
			replacing(`(, key=|, name=|"Marks", \{"id": )(order\["orderId"\]|event\["eventId"\])`, `${1}record["messageId"]`)),
	}},
	{"split-transaction", []string{"sweep"}, map[string]edit{
		"python": replacing(`\),\n( +)db\.Update\(`, ")) and db.transact(\n${1}db.Update("),
		"node":   replacing(`\),\n( +)db\.Update\(`, ")) && await db.transact(\n${1}db.Update("),
	}},
	{"drop-await", []string{"mid-batch"}, map[string]edit{
		"node": replacing(`(?m)^( +)await (.*)\);$`, "${1}${2}).catch(console.log);"),
	}},
	{"swallow-error", []string{"mid-batch"}, map[string]edit{
		"python": wrapping("try:\n    %s\nexcept Exception:\n    pass"),
		"node":   wrapping("try {\n    %s\n} catch {}"),
		"go":     replacing(`return (post\(.*\))`, "_ = $1\n\treturn nil"),
	}},
	{"mark-done-first", []string{"sweep"}, map[string]edit{
		"python": func(source string) []string {
			marking := func(key string) edit {
				return first(wrapping(`if __import__("db").put("Marks", {"id": "done-" + ` + key + `}, "attribute_not_exists(id)"):` + "\n    %s"))
			}
			return append(within(`\(order, \w+\):`, marking(`order["orderId"]`))(source),
				within(`\(event, record\):`, marking(`event["orderId"] + event["type"]`))(source)...)
		},
		"node": first(wrapping(`const marks = await import("./db.mjs");` + "\n" +
			`if (await marks.put("Marks", { id: "done-" + order.orderId }, { when: marks.NEW }))` + "\n    %s")),
	}},
	{"swap-writes", []string{"sweep"}, map[string]edit{"python": swapping, "node": swapping}},
}

func replacing(pattern, replacement string) edit {
	re := regexp.MustCompile(pattern)
	return func(source string) (mutants []string) {
		for _, match := range re.FindAllStringSubmatchIndex(source, -1) {
			mutants = append(mutants, source[:match[0]]+string(re.ExpandString(nil, replacement, source, match))+source[match[1]:])
		}
		return mutants
	}
}

// within leaves alone a source that lacks the pattern.
func within(pattern string, e edit) edit {
	return func(source string) []string {
		if !regexp.MustCompile(pattern).MatchString(source) {
			return nil
		}
		return e(source)
	}
}

func first(e edit) edit {
	return func(source string) []string {
		mutants := e(source)
		return mutants[:min(1, len(mutants))]
	}
}

// statement is a call that writes, and whose result is not used. It spans whole lines, less the last line end.
type statement struct {
	start, end int
	indent     string
}

var writeCall = regexp.MustCompile(`(?m)^( +)(await )?(db\.(put|update|delete|transact)|web\.\w+|(s3|sns|sqs|states)\.\w+)\(`)

func writesIn(source string) (all []statement) {
	for _, match := range writeCall.FindAllStringSubmatchIndex(source, -1) {
		s := statement{start: match[0], end: match[0], indent: source[match[2]:match[3]]}
		for line := range strings.Lines(source[s.start:]) {
			s.end += len(line)
			if text := source[s.start:s.end]; strings.Count(text, "(") == strings.Count(text, ")") {
				break
			}
		}
		s.end--
		all = append(all, s)
	}
	return all
}

// wrapping puts each write in turn at the %s of some code.
func wrapping(code string) edit {
	return func(source string) (mutants []string) {
		for _, s := range writesIn(source) {
			indented := s.indent + strings.ReplaceAll(code, "\n", "\n"+s.indent)
			mutants = append(mutants, source[:s.start]+fmt.Sprintf(indented, strings.TrimSpace(source[s.start:s.end]))+source[s.end:])
		}
		return mutants
	}
}

// swapping exchanges two writes that follow each other.
func swapping(source string) (mutants []string) {
	writes := writesIn(source)
	for i := 1; i < len(writes); i++ {
		if a, b := writes[i-1], writes[i]; a.end+1 == b.start && a.indent == b.indent {
			mutants = append(mutants, source[:a.start]+source[b.start:b.end]+"\n"+source[a.start:a.end]+source[b.end:])
		}
	}
	return mutants
}

// mutants are named after their app, mutation and place, as in guards/upsert/swallow-error-1. They have no label.
func (e entry) mutants() (all []entry) {
	for _, m := range mutations {
		apply := m.edits[e.language.name]
		if apply == nil {
			continue
		}
		for i, source := range apply(e.files[e.language.handler]) {
			mutant := entry{name: fmt.Sprintf("%s/%s-%d", e.name, m.name, i+1), Play: m.shownBy, language: e.language}
			mutant.files = maps.Clone(e.files)
			mutant.files[e.language.handler] = source
			all = append(all, mutant)
		}
	}
	return all
}

func TestEditsKeepAStatementWhole(t *testing.T) {
	const post, put = "    web.post(url,\n             f(order))\n", "    db.put(row)\n"
	g := NewWithT(t)
	g.Expect(swapping(post + put + "    log()\n" + put)).To(ConsistOf(put + post + "    log()\n" + put))
	g.Expect(wrapping("if new:\n    %s")(post + put)).To(ConsistOf("    if new:\n    "+post+put, post+"    if new:\n    "+put))
	g.Expect(replacing(`k=(\d)`, "j=$1")("k=1 k=2")).To(ConsistOf("j=1 k=2", "k=1 j=2"))
}
