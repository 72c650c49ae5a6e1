package config

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// Unwrapped is a message, and what its envelope told.
type Unwrapped struct {
	Message *yamlfile.Node
	// Fits is set when the envelope is the one that the consumers get.
	Fits       bool
	Attributes map[string]string
}

// Unwrap takes a saved Lambda event down to what a producer would send to the given queue, topic or bus.
func Unwrap(event *yamlfile.Node, s stack.Stack, to string) Unwrapped {
	u := Unwrapped{Message: event}
	if record := event.Get("Records", "0"); record.Get("eventSource").Scalar() == "aws:sqs" {
		u = Unwrapped{embedded(record.Get("body")), s.Queue(to) != nil, attributes(record.Get("messageAttributes"), "stringValue")}
		if u.Message == nil {
			u.Message = record.Get("body")
		}
	} else if record.Get("Sns") != nil {
		u.Message = record.Get("Sns")
	}
	// A queue's sample keeps these inner envelopes, since its consumer gets them.
	if s.Queue(to) != nil {
		return u
	}
	if m := u.Message; m.Get("TopicArn") != nil && m.Get("Message") != nil {
		u = Unwrapped{embedded(m.Get("Message")), s.Topic(to) != nil, attributes(m.Get("MessageAttributes"), "Value")}
		if u.Message == nil {
			u.Message = m.Get("Message")
		}
	}
	if s.Bus(to) != nil {
		u.Message = fromPutEvents(u.Message)
	}
	if s.Bus(to) != nil && IsBusEvent(u.Message) {
		entry := *u.Message
		entry.Fields = slices.DeleteFunc(slices.Clone(entry.Fields), func(f yamlfile.Field) bool {
			return slices.Contains([]string{"version", "id", "account", "time", "region"}, f.Key) || f.Key == "resources" && len(f.Value.Items) == 0
		})
		u = Unwrapped{Message: &entry, Fits: true}
	}
	return u
}

// fromPutEvents rewrites the input of `aws events put-events` as the event that it makes. Anything else stays.
func fromPutEvents(n *yamlfile.Node) *yamlfile.Node {
	entry := cmp.Or(n.Get("Entries", "0"), n.Get("0"), n)
	detail := embedded(entry.Get("Detail"))
	if detail == nil || entry.Get("Source") == nil || entry.Get("DetailType") == nil {
		return n
	}
	return &yamlfile.Node{Kind: yamlfile.Map, File: n.File, Line: n.Line, Fields: []yamlfile.Field{
		{Key: "source", Value: entry.Get("Source")}, {Key: "detail-type", Value: entry.Get("DetailType")}, {Key: "detail", Value: detail},
	}}
}

// IsBusEvent reports whether a sample has what a bus needs.
func IsBusEvent(n *yamlfile.Node) bool {
	return n.Get("source").Scalar() != "" && n.Get("detail-type").Scalar() != "" && n.Get("detail").Is(yamlfile.Map)
}

// embedded reads the JSON that an envelope holds as text. It returns nil if the text is not JSON.
func embedded(n *yamlfile.Node) *yamlfile.Node {
	if !n.Is(yamlfile.String) {
		return n
	}
	inner, _ := yamlfile.Parse(n.File+".json", []byte(n.Text))
	return inner
}

func attributes(n *yamlfile.Node, valueKey string) map[string]string {
	all := map[string]string{}
	for _, f := range n.Entries() {
		if value := f.Value.Get(valueKey).Scalar(); value != "" {
			all[f.Key] = value
		}
	}
	return all
}

// opened returns the object that a text holds, and any other value as it is.
func opened(n *yamlfile.Node) *yamlfile.Node {
	if n.Is(yamlfile.String) && strings.HasPrefix(strings.TrimSpace(n.Text), "{") && json.Valid([]byte(n.Text)) {
		return cmp.Or(embedded(n), n)
	}
	return n
}

// ValueAt follows a path, also into objects that are held as text.
func ValueAt(sample *yamlfile.Node, steps ...string) *yamlfile.Node {
	for _, step := range steps {
		sample = opened(sample.Get(step))
	}
	return sample
}

// Paths returns the dotted path of each scalar, the shallowest first.
func Paths(sample *yamlfile.Node) []string {
	var all []string
	var walk func(prefix string, n *yamlfile.Node)
	walk = func(prefix string, n *yamlfile.Node) {
		if n = opened(n); n.IsScalar() {
			all = append(all, strings.TrimPrefix(prefix, "."))
		}
		for _, f := range n.Fields {
			// A dotted path cannot name a key that holds a dot.
			if !strings.Contains(f.Key, ".") {
				walk(prefix+"."+f.Key, f.Value)
			}
		}
		for i, item := range n.Items {
			walk(prefix+"."+strconv.Itoa(i), item)
		}
	}
	walk("", sample)
	slices.SortStableFunc(all, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	return all
}
