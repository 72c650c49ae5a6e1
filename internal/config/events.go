package config

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const maxEventFiles = 200

// savedEvent is a file such as `sam local invoke` takes. Its root is nil if it could not be read.
type savedEvent struct {
	path string
	root *yamlfile.Node
	err  error
	// stray marks a file outside the usual places, which may be no event at all.
	stray bool
}

var (
	usualEventFile = regexp.MustCompile(`^(([^/]+/)?events/[^/]+|events/[^/]+/[^/]+|event)\.json$`)
	strayEventFile = regexp.MustCompile(`(?i)(event|testdata/|fixtures?/|samples?/|payloads?/).*\.json$`)
	// unhappyName marks an event that a test expects to be turned down.
	unhappyName = regexp.MustCompile(`(?i)invalid|malformed|missing|(^|[^a-z])(bad|error|empty)([^a-z]|$)`)
)

func (l *loader) savedEvents() []savedEvent {
	var usual, stray []savedEvent
	readers.Walk(l.dir, func(name string, entry fs.DirEntry) error {
		switch {
		case entry.Name() == "cdk.out":
			return fs.SkipDir
		case entry.IsDir():
		case usualEventFile.MatchString(name):
			usual = append(usual, savedEvent{path: name})
		case strayEventFile.MatchString(name):
			stray = append(stray, savedEvent{path: name, stray: true})
		}
		return nil
	})
	events := slices.Concat(usual, stray)
	events = events[:min(len(events), maxEventFiles)]
	for i := range events {
		events[i].root, events[i].err = yamlfile.Read(l.local(events[i].path))
	}
	return events
}

// pairing is an entry with a sample for it.
type pairing struct {
	entry
	unwrapped
	// event is zero when the sample is a placeholder.
	event savedEvent
	score int
}

// pair gives each consumer the saved event that is likeliest its own. An event that could as well be
// another entry's is left out, since a wrong sample misleads more than a placeholder.
func pair(s stack.Stack, all []entry, events []savedEvent) []pairing {
	var candidates []pairing
	for _, event := range events {
		var fitting []pairing
		for _, e := range all {
			p := pairing{entry: e, event: event, unwrapped: unwrapped{message: event.root}}
			if e.noun != "function" {
				p.unwrapped = unwrap(event.root, s, e.to)
			}
			if p.score = p.rate(s); p.score > 0 {
				fitting = append(fitting, p)
			}
		}
		slices.SortStableFunc(fitting, byScore)
		if len(fitting) > 0 && !slices.ContainsFunc(fitting[1:], fitting[0].ties) {
			candidates = append(candidates, fitting[0])
		}
	}
	slices.SortStableFunc(candidates, byScore)
	var chosen []pairing
	for _, p := range candidates {
		if !covered(p.entry, chosen) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

func byScore(a, b pairing) int { return cmp.Compare(b.score, a.score) }

func (p pairing) ties(other pairing) bool {
	return p.score == other.score && p.to != other.to && !slices.Equal(p.consumers, other.consumers)
}

// covered reports whether all the entry's consumers already get work.
func covered(e entry, chosen []pairing) bool {
	return !slices.ContainsFunc(e.consumers, func(function string) bool {
		return !slices.ContainsFunc(chosen, func(p pairing) bool { return slices.Contains(p.consumers, function) })
	})
}

// rate is 0 if the entry cannot take the event, and higher the more speaks for it.
func (p pairing) rate(s stack.Stack) int {
	const sharedWord, ownEnvelope = 2, 20
	m := p.message
	if !m.Is(yamlfile.Map) || m.Get("requestContext") != nil || m.Get("httpMethod") != nil {
		return 0
	}
	switch source := p.event.root.Get("Records", "0", "eventSource").Scalar(); {
	case p.noun == "function" && source != "" && source != "aws:s3":
		return 0
	case p.noun != "function" && source != "" && source != "aws:sqs":
		return 0
	case p.rule != nil && (!isBusEvent(m) || !matchesRule(*p.rule, m)):
		return 0
	}
	score := 1
	if !p.inner {
		score++
	}
	if p.fits {
		score += ownEnvelope
	}
	// Sending further out tests more of the path, so a queue wins only if nothing before it fits.
	if p.fits && (p.inner || p.noun == "queue" && (isBusEvent(m) || m.Get("TopicArn") != nil)) {
		score -= ownEnvelope / 2
	}
	names := slices.Concat(p.consumers, []string{p.to, cmp.Or(s.Queue(p.to), &stack.Queue{}).Name})
	source := p.event.root.Get("Records", "0", "eventSourceARN").Scalar()
	hints := stems(slices.Concat(m.Keys(), []string{strings.TrimSuffix(path.Base(p.event.path), ".json"), source[strings.LastIndex(source, ":")+1:]}))
	named := slices.DeleteFunc(stems(names), func(word string) bool { return !slices.Contains(hints, word) })
	if p.event.stray && !p.fits && len(named) == 0 || m.Get("$schema") != nil || m.Get("openapi") != nil {
		return 0
	}
	if unhappyName.MatchString(path.Base(p.event.path)) {
		return 1
	}
	return score + sharedWord*len(named)
}

// stems returns the words of some names that tell one from another, without their plurals.
func stems(names []string) []string {
	common := []string{"queue", "topic", "function", "event", "id", "app", "lambda", "handler", "my"}
	var all []string
	for _, word := range nameWord.FindAllString(strings.Join(names, " "), -1) {
		if word = strings.TrimSuffix(strings.ToLower(word), "s"); !slices.Contains(common, word) {
			all = append(all, word)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func matchesRule(r stack.Rule, event *yamlfile.Node) bool {
	var whole map[string]json.RawMessage
	data, _ := event.JSON()
	p, err := pattern.Compile(r.Pattern)
	if err != nil || json.Unmarshal(data, &whole) != nil {
		return false
	}
	// The bus adds these, and a pattern may ask for them.
	whole["account"], _ = json.Marshal(stack.Account)
	whole["region"], _ = json.Marshal(stack.Region)
	data, _ = json.Marshal(whole)
	return p.Match(data)
}

// placeholder makes a sample that holds only an id, and for a bus what the rule asks for.
func placeholder(e entry) pairing {
	sample := map[string]any{"id": "item-1"}
	if e.rule != nil {
		var wanted map[string]any
		_ = json.Unmarshal([]byte(e.rule.Pattern), &wanted) // lint reports a bad pattern
		asked := example(wanted)
		detail, _ := asked["detail"].(map[string]any)
		for key, value := range detail {
			sample[key] = value
		}
		source, _ := asked["source"].(string)
		detailType, _ := asked["detail-type"].(string)
		sample = map[string]any{"source": cmp.Or(source, "my.app"), "detail-type": cmp.Or(detailType, "MyEvent"), "detail": sample}
	}
	data, _ := json.Marshal(sample)
	message, _ := yamlfile.Parse(".json", data)
	return pairing{entry: e, unwrapped: unwrapped{message: message}}
}

// example returns the fields that a pattern names, each with its first literal, prefix or suffix.
func example(wanted map[string]any) map[string]any {
	event := map[string]any{}
	for key, value := range wanted {
		if inner, ok := value.(map[string]any); ok {
			event[key] = example(inner)
		}
		choices, _ := value.([]any)
		for _, choice := range slices.Backward(choices) {
			operator, ok := choice.(map[string]any)
			if !ok {
				event[key] = choice
			}
			for _, name := range []string{"prefix", "suffix", "equals-ignore-case", "wildcard"} {
				if text, ok := operator[name].(string); ok {
					event[key] = strings.ReplaceAll(text, "*", "x")
				}
			}
		}
	}
	return event
}
