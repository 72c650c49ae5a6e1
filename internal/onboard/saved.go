package onboard

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const maxEventFiles = 200

// savedEvent is a file such as `sam local invoke` takes. Its root is nil if it could not be read.
type savedEvent struct {
	path string
	root *node
	err  error
	// stray marks a file outside the usual places, which may be no event at all.
	stray bool
}

var (
	usualEventFile = regexp.MustCompile(`^(([^/]+/)?events?/[^/]+|events/[^/]+/[^/]+|event)\.json$`)
	strayEventFile = regexp.MustCompile(`(?i)(event|message|testdata/|fixtures?/|samples?|payloads?|examples?/|mocks?/|schema).*\.json$`)
	// unhappyName marks an event that a test expects to be turned down.
	unhappyName = regexp.MustCompile(`(?i)invalid|malformed|missing|(^|[^a-z])(bad|error|empty)([^a-z]|$)`)
)

func (p *project) savedEvents() (events []savedEvent) {
	for _, name := range appendNew(p.matching(usualEventFile), p.matching(strayEventFile)...) {
		if len(events) < maxEventFiles {
			root, err := yamlfile.Read(p.local(name))
			events = append(events, savedEvent{name, root, err, !usualEventFile.MatchString(name)})
		}
	}
	return events
}

// savedFor returns the saved events that an entrance can take, the likeliest first. One that could as well be
// another entrance's is doubtful, since a wrong sample misleads more than a placeholder.
func (a *app) savedFor(e entrance) (found []candidate) {
	for _, event := range a.events {
		u := a.unwrap(event.root, e)
		score := a.rate(e, event, u)
		if score == 0 {
			continue
		}
		c := candidate{sample: u.Message, attributes: attributesOf(u.Attributes), evidence: "The message inside " + event.path + "."}
		if c.from, c.score = event.path, score; u.Message == event.root || e.rule != nil && config.IsBusEvent(event.root) {
			c.file, c.evidence = event.path, "The saved event "+event.path+"."
		}
		c.doubtful = slices.ContainsFunc(a.entrances, func(other entrance) bool {
			rival := a.rate(other, event, a.unwrap(event.root, other))
			return rival > score || rival == score && other.to != e.to && !slices.Equal(other.consumers, e.consumers)
		})
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return found
}

// unwrap takes an event down to what a producer would send to the entrance.
func (a *app) unwrap(event *node, e entrance) config.Unwrapped {
	if e.noun == "function" {
		return config.Unwrapped{Message: event}
	}
	record := event.Get("Records", "0")
	if stored := storedIn(record, e.noun); stored != nil {
		return config.Unwrapped{Message: stored, Fits: true}
	}
	// A test leaves out what the handler does not read.
	if record.Get("body") != nil && record.Get("eventSource") == nil {
		event = with(event, []string{"Records", "0", "eventSource"}, text("aws:sqs"))
	} else if record.Get("Sns", "Message") != nil && record.Get("Sns", "TopicArn") == nil {
		event = with(event, []string{"Records", "0", "Sns", "TopicArn"}, text("topic"))
	}
	return config.Unwrap(event, a.stack, e.to)
}

// takes reports whether a message could arrive by an entrance.
func (e entrance) takes(event, message *node) bool {
	isRequest := message.Get("requestContext") != nil || message.Get("httpMethod") != nil
	if !message.Is(yamlfile.Map) || isRequest || isSchema(message) || message.Get("$schema") != nil || message.Get("openapi") != nil {
		return false
	}
	if e.rule != nil {
		return config.IsBusEvent(message) && matchesRule(*e.rule, message)
	}
	source := event.Get("Records", "0", "eventSource").Scalar()
	if e.noun == "function" {
		return source == "" || source == "aws:s3"
	}
	return message != event || event.Get("Records") == nil
}

// rate is 0 if the entrance cannot take the event, and higher the more speaks for it.
func (a *app) rate(e entrance, event savedEvent, u config.Unwrapped) int {
	const sharedWord, fieldRead, ownEnvelope = 2, 3, 20
	m := u.Message
	if !e.takes(event.root, m) {
		return 0
	}
	score := 1
	if !e.inner {
		score++
	}
	if u.Fits {
		score += ownEnvelope
	}
	// Sending further out tests more of the path, so a queue wins only if nothing before it fits.
	if u.Fits && (e.inner || e.noun == "queue" && (config.IsBusEvent(m) || m.Get("TopicArn") != nil)) {
		score -= ownEnvelope / 2
	}
	names := slices.Concat(e.consumers, []string{e.to, cmp.Or(a.stack.Queue(e.to), &stack.Queue{}).Name})
	source := event.root.Get("Records", "0", "eventSourceARN").Scalar()
	hints := append(m.Keys(), withoutExtension(path.Base(event.path)), source[strings.LastIndex(source, ":")+1:])
	named := shared(stems(names...), stems(hints...))
	read, foreign := a.sourceOf(e.consumers).fit(m)
	switch {
	case event.stray && !u.Fits && named == 0 && read <= foreign:
		return 0
	case unhappyName.MatchString(path.Base(event.path)):
		return 1
	}
	return score + sharedWord*named + fieldRead*read
}
