package onboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// candidate is a sample that might do for an entrance.
type candidate struct {
	sample, attributes *node
	// evidence is a sentence that says where it came from, and from is that file.
	evidence, from string
	// file is set while the config can name that file in the sample's place.
	file string
	// guessed is set unless all of it is a message that the project itself holds.
	guessed bool
	// doubtful marks one that only a run could speak for.
	doubtful bool
	score    int
}

// candidates returns the samples for an entrance, in the order of their evidence. The last is a placeholder.
func (a *app) candidates(e entrance, g guesser) []candidate {
	const mostOfAKind = 3
	var all []candidate
	for _, kind := range [][]candidate{
		a.savedFor(e),
		a.literalsFor(e, g, "From the test at ", func(l literal) bool { return testFile.MatchString(l.file) }),
		a.literalsFor(e, g, "What is sent at ", func(l literal) bool { return l.sent && !testFile.MatchString(l.file) }),
		a.typesFor(e, g),
		a.literalsFor(e, g, "From the example at ", func(l literal) bool { return document.MatchString(l.file) }),
	} {
		kind = slices.DeleteFunc(kind, func(c candidate) bool {
			return slices.ContainsFunc(all, func(known candidate) bool { return encode(known.sample) == encode(c.sample) })
		})
		all = append(all, kind[:min(len(kind), mostOfAKind)]...)
	}
	if event := a.awsEvent(e, g); event != nil {
		c := a.dress(e, candidate{sample: event, evidence: "The event that S3 sends.", guessed: true}, g)
		all = slices.Insert(all, len(slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.guessed })), c)
	}
	return append(all, a.dress(e, candidate{sample: object(), guessed: true}, g))
}

// literalsFor returns, of some of the project's literals, those whose fields the handlers read, the best fit first.
func (a *app) literalsFor(e entrance, g guesser, evidence string, wanted func(literal) bool) (found []candidate) {
	for _, l := range a.allLiterals() {
		// What a handler sends on is seldom what it gets.
		if !wanted(l) || slices.Contains(g.files, l.file) || isSchema(l.value) {
			continue
		}
		// Inventing values is the costly part, and most literals are plainly no message.
		if read, _ := g.fit(l.value); read == 0 && !l.sent && shared(l.value.Keys(), envelopeKeys) == 0 {
			continue
		}
		c := candidate{evidence: evidence + l.place() + ".", from: l.file}
		event := sealed(rebuilt(l.value, nil, func(n *node, at []string) *node {
			if n.Tag != computed {
				return n
			}
			c.guessed = true
			return g.valueFor(at)
		}))
		u := a.unwrap(event, e)
		if !u.Message.Is(yamlfile.Map) || slices.ContainsFunc(u.Message.Keys(), isRequestParameter) {
			continue
		}
		if c.sample, c.attributes = u.Message, attributesOf(u.Attributes); e.noun == "table" {
			c.sample = plainRow(c.sample)
		}
		if e.rule != nil && !config.IsBusEvent(c.sample) {
			c.sample = cmp.Or(c.sample.Get("detail"), c.sample)
		}
		read, foreign := g.fit(c.sample)
		if e.rule == nil || !config.IsBusEvent(c.sample) {
			c = a.dress(e, c, g)
		}
		// A producer's message may be stored whole, and then none of its fields is named.
		if read == 0 && !u.Fits && !l.sent || !e.takes(event, c.sample) {
			continue
		}
		c.score, c.doubtful = 2*read-foreign, read == 0 || !u.Fits && (read < 2 || read < foreign)
		if u.Fits || l.sent {
			c.score += 3
		}
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return found
}

var envelopeKeys = []string{"Records", "detail", "Detail", "Entries", "Message"}

// isRequestParameter tells the literals that are an SDK's input or a handler's answer, and so no message.
func isRequestParameter(name string) bool {
	return slices.Contains([]string{"QueueUrl", "MessageBody", "batchItemFailures", "statusCode", "Entries", "messageId", "Sns"}, name)
}

func isSchema(n *node) bool {
	return n.Get("properties").Is(yamlfile.Map) && (n.Get("type").Scalar() == "object" || n.Get("$schema") != nil)
}

// typesFor makes samples of the handlers' own types and of JSON Schemas. Those that a message is decoded into come first.
func (a *app) typesFor(e entrance, g guesser) (found []candidate) {
	// The nearer to the handler a type is decoded, the likelier it is the message's. One that never is has no nearness.
	add := func(payload *node, evidence string, nearness int) {
		if len(payload.Entries()) == 0 || payload.Get("Records") != nil && e.noun != "function" {
			return
		}
		if e.rule != nil {
			payload = cmp.Or(payload.Get("detail"), payload)
		}
		c := candidate{sample: payload, evidence: evidence, guessed: true, doubtful: nearness == 0, score: 1000*nearness + len(leaves(payload))}
		found = append(found, a.dress(e, c, g))
	}
	for _, d := range g.declarations() {
		nearness := 0
		if files := g.decodedIn(d); len(files) > 0 {
			nearness = len(g.files) - slices.Index(g.files, files[0])
		}
		add(shaper{guesser: g}.of(d, nil), "Made from the type "+d.name+" at "+d.place+".", nearness)
	}
	schemas := slices.Clone(a.allLiterals())
	for _, event := range a.events {
		schemas = append(schemas, literal{value: event.root, file: event.path, line: 1})
	}
	for _, l := range schemas {
		if !isSchema(l.value) {
			continue
		}
		payload := g.fromSchema(l.value, l.value, nil)
		read, foreign := g.fit(payload)
		isOwn := slices.Contains(g.files, l.file)
		nearness := len(g.files) + 1
		if strings.Contains(strings.ToLower(l.file), "response") {
			nearness = 0
		}
		if isOwn || read > foreign {
			add(payload, "Made from the schema at "+l.place()+".", nearness)
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return found
}
