package onboard

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// payloadPath leads from an entrance's sample to what the producer wrote.
func (e entrance) payloadPath() []string {
	if e.rule != nil {
		return []string{"detail"}
	}
	return nil
}

// dress makes a sample of a payload, with what it needs to get through the entrance: an envelope, the values that
// filters ask for, and a table's key.
func (a *app) dress(e entrance, c candidate, g guesser) candidate {
	for _, name := range g.attributes() {
		if c.attributes.Get(name) == nil && (e.noun == "queue" || e.noun == "topic") {
			c.attributes = with(c.attributes, []string{name}, text(cmp.Or(append(g.choicesFor([]string{name}), g.textFor([]string{name}))...).Text))
		}
	}
	switch e.noun {
	case "bus":
		asked := undotted(example(parse(e.rule.Pattern)))
		c.sample = overlaid(object("source", "my.app", "detail-type", "MyEvent", "detail", c.sample), asked)
		for _, addedByBus := range []string{"account", "region"} {
			c.sample = with(c.sample, []string{addedByBus}, nil)
		}
	case "topic":
		for _, s := range a.stack.Topic(e.to).Subscriptions {
			if shared(consumers(a.stack, []string{s.To}), e.consumers) == 0 {
				continue
			}
			if s.FilterBody {
				c.sample = overlaid(c.sample, example(parse(s.Filter)))
			} else {
				c.attributes = overlaid(example(parse(s.Filter)), c.attributes)
			}
		}
	case "queue":
		if filters := a.stack.Consumer(e.to).Filters; len(filters) > 0 {
			c.sample = overlaid(c.sample, example(parse(filters[0])).Get("body"))
		}
	case "stream", "table":
		if m := a.stack.StreamMapping(e.to, e.consumers[0]); m != nil && len(m.Filters) > 0 {
			asked := example(parse(m.Filters[0]))
			c.sample = overlaid(overlaid(c.sample, asked.Get("data")), plainRow(asked.Get("dynamodb", "NewImage")))
		}
		if table := a.stack.Table(e.to); table != nil {
			c.sample = g.keyed(c.sample, table.Key)
		}
	}
	return c
}

// keyed gives a row the attributes of a key that it lacks.
func (g guesser) keyed(row *node, key stack.Key) *node {
	for _, attribute := range []stack.Attribute{key.Partition, key.Sort} {
		switch at := []string{attribute.Name}; {
		case attribute.Name == "" || row.Get(at...) != nil:
		case attribute.Type == "N":
			row = with(row, at, g.numberFor(at))
		default:
			row = with(row, at, g.textFor(at))
		}
	}
	return row
}

func attributesOf(values map[string]string) (attributes *node) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		attributes = with(attributes, []string{name}, text(values[name]))
	}
	return attributes
}

// storedIn returns the row or the record in a stream's event, or nil.
func storedIn(record *node, noun string) *node {
	switch noun {
	case "table":
		return plainRow(record.Get("dynamodb", "NewImage"))
	case "stream":
		data, _ := base64.StdEncoding.DecodeString(record.Get("kinesis", "data").Scalar())
		return parse(string(data))
	}
	return nil
}

// plainRow takes the types off a row in DynamoDB's own format.
func plainRow(row *node) *node {
	if row == nil {
		return nil
	}
	return yamlfile.MapChildren(row, func(typed *node) *node {
		if len(typed.Entries()) != 1 {
			return typed
		}
		switch f := typed.Fields[0]; f.Key {
		case "M", "L":
			return plainRow(f.Value)
		case "N":
			return cmp.Or(parse(f.Value.Text), number("3"))
		case "NULL":
			return &node{}
		case "S", "BOOL", "SS", "NS", "B":
			return f.Value
		}
		return typed
	})
}

func matchesRule(r stack.Rule, event *node) bool {
	p, err := pattern.Compile(r.Pattern)
	// The bus adds these, and a pattern may ask for them.
	return err == nil && p.Match([]byte(encode(overlaid(event, object("account", stack.Account, "region", stack.Region)))))
}

// example returns the fields that an event pattern names, each with a value that it lets through.
func example(wanted *node) (event *node) {
	for _, f := range wanted.Entries() {
		switch {
		case f.Key == "$or":
			event = overlaid(event, example(f.Value.Get("0")))
		case f.Value.Is(yamlfile.Map):
			event = with(event, []string{f.Key}, example(f.Value))
		default:
			event = with(event, []string{f.Key}, allowed(f.Value.Get("0")))
		}
	}
	return event
}

// undotted nests what a rule's pattern names with dots, which EventBridge takes for a path.
func undotted(n *node) (nested *node) {
	if !n.Is(yamlfile.Map) {
		return n
	}
	for _, f := range n.Fields {
		nested = overlaid(nested, with(nil, strings.Split(f.Key, "."), undotted(f.Value)))
	}
	return nested
}

// allowed is nil where any value of the sample's own will do, as for an empty prefix.
func allowed(choice *node) *node {
	const filler = "x-1"
	if !choice.Is(yamlfile.Map) {
		return choice
	}
	operand := func(name string) string {
		return cmp.Or(choice.Get(name, "equals-ignore-case"), choice.Get(name)).Scalar()
	}
	switch {
	case operand("prefix") != "":
		return text(operand("prefix") + filler)
	case operand("suffix") != "":
		return text(filler + operand("suffix"))
	case strings.Trim(operand("wildcard"), "*") != "":
		return text(strings.ReplaceAll(operand("wildcard"), "*", filler))
	case operand("exists") == "true" || choice.Get("anything-but") != nil:
		return text(filler)
	case choice.Get("numeric") != nil:
		bound, _ := choice.Get("numeric", "1").Int()
		return number(fmt.Sprint(bound + map[string]int{">": 1, "<": -1}[choice.Get("numeric", "0").Scalar()]))
	}
	return optional(operand("equals-ignore-case"))
}

// awsEvent returns the payload that an AWS service would send through an entrance, if it looks like one of S3's.
func (a *app) awsEvent(e entrance, g guesser) *node {
	bucket := object("name", g.bucketName())
	upload := object("key", g.textFor([]string{"key"}), "size", number("2048"))
	if e.rule != nil {
		if example(parse(e.rule.Pattern)).Get("source").Scalar() != "aws.s3" {
			return nil
		}
		upload = overlaid(upload, object("etag", "b1946ac92492d2347c6235b4d2611184", "sequencer", "00617F08299329D189"))
		return object("version", "0", "bucket", bucket, "object", upload, "requester", stack.Account, "reason", "PutObject")
	}
	readsNotification := g.reads["s3"] && g.reads["bucket"] && g.reads["object"] || g.names["S3Event"]
	if b, n := notificationTo(a.stack, e.to); n != nil {
		prefix, suffix := n.Affixes()
		name := upload.Get("key").Text
		if suffix != "" {
			name = withoutExtension(name) + "." + strings.TrimPrefix(suffix, ".")
		}
		bucket, upload = object("name", b.Name), with(upload, []string{"key"}, text(prefix+name))
	} else if !readsNotification || e.noun == "bucket" || e.noun == "table" || e.noun == "stream" {
		return nil
	}
	return object("Records", list(object(
		"eventSource", "aws:s3", "eventName", "ObjectCreated:Put", "eventTime", inventedTime, "awsRegion", stack.Region,
		"s3", object("bucket", bucket, "object", upload),
	)))
}
