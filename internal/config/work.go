package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxSampleBytes = 1 << 20 // SQS-2, ASYNC-1, EB-1
	maxAttributes  = 10      // SQS-3
)

var isoDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d:\d\d)`)

func (l *loader) readWork() error {
	if l.root != nil && len(l.file.Work) == 0 || len(l.file.Work) > maxWork {
		return l.errorAt(keyPath{"work"}, "work needs from 1 to %d entries", maxWork)
	}
	for i, w := range l.file.Work {
		p := at("work", i)
		if l.root.Get("work").Is(yamlfile.Map) {
			p = keyPath{"work"}
		}
		read := l.readEntry
		if w.Steps != nil {
			read = l.readWorkflow
		}
		entry, err := read(p, w)
		if err != nil {
			return err
		}
		l.app.Work = append(l.app.Work, entry)
	}
	return nil
}

// readEntry reads work that has one sample.
func (l *loader) readEntry(p keyPath, w work) (stack.Work, error) {
	sample, err := l.readMessage(p, &w)
	if err != nil {
		return stack.Work{}, err
	}
	if w.ID == "" {
		if w.ID = proposeID(sample, append([]string{w.Group, w.Version, w.Amount}, w.Unique...)...); w.ID == "" {
			return stack.Work{}, l.errorAt(p, "no field of the sample is plainly the work id: add `id:` with the path of the one "+
				"that differs for every operation%s", yamlfile.Hint("", Paths(sample)))
		}
		l.app.Assumptions = append(l.app.Assumptions, fmt.Sprintf("the work id of %s is taken to be %s", w.To, w.ID))
	}
	return l.checkedWork(p, w, sample)
}

// readMessage checks where an entry or a step is sent, and returns its sample.
func (l *loader) readMessage(p keyPath, w *work) (*yamlfile.Node, error) {
	l.samples = append(l.samples, p)
	if w.To == "" {
		return nil, l.errorAt(p.and("to"), `an entry of work needs a value for "to"`)
	}
	if w.Sample == nil {
		return nil, l.errorAt(p.and("sample"), `an entry of work needs a value for "sample"`)
	}
	s := l.outline
	entries := slices.Concat(ids(s.Queues), ids(s.Topics), ids(s.Buses), ids(s.Functions), streamsAndStores(s))
	if err := l.checkWatched(p.and("to"), w.To); err != nil {
		return nil, err
	}
	if err := l.checkID(p.and("to"), w.To, "queue, topic, bus, stream, table, bucket or function", entries); err != nil {
		return nil, err
	}
	if len(w.Attributes) > 0 && s.Queue(w.To) == nil && s.Topic(w.To) == nil {
		return nil, l.errorAt(p.and("attributes"), "only a queue or a topic takes message attributes, and %s is neither", w.To)
	}
	if len(w.Attributes) > maxAttributes {
		return nil, l.errorAt(p.and("attributes"), "a message has at most %d attributes (SQS-3)", maxAttributes)
	}
	if w.Guessed {
		l.app.Assumptions = append(l.app.Assumptions, fmt.Sprintf("the sample for %s is a guess, so real messages may take paths that "+
			"were not tested: replace it with a real one, and take out `guessed`", w.To))
	}
	return l.readSample(p.and("sample"), w)
}

func (l *loader) checkedWork(p keyPath, w work, sample *yamlfile.Node) (stack.Work, error) {
	// Several findings may suggest the same path.
	w.Unique = slices.Compact(slices.Sorted(slices.Values(w.Unique)))
	if err := l.checkPaths(p, w, sample); err != nil {
		return stack.Work{}, err
	}
	data, err := sample.JSON()
	if err != nil {
		return stack.Work{}, err
	}
	if len(data) > maxSampleBytes {
		return stack.Work{}, l.errorAt(p.and("sample"), "the sample is %d bytes, and no message can be over %d", len(data), maxSampleBytes)
	}
	return l.asStored(p, stack.Work{
		To: w.To, Key: w.Key, Sample: data, ID: w.ID, Group: w.Group, Version: w.Version, Amount: w.Amount,
		Unique: w.Unique, Attributes: texts(w.Attributes),
	}, sample)
}

func (l *loader) isBus(id string) bool { return l.outline.Bus(id) != nil }

// readSample also gives the work the attributes of a saved event, unless it has its own.
func (l *loader) readSample(p keyPath, w *work) (*yamlfile.Node, error) {
	sample := w.Sample
	if sample.Is(yamlfile.String) {
		var err error
		if strings.HasPrefix(strings.TrimSpace(sample.Text), "{") {
			if sample = embedded(sample); sample == nil {
				return nil, l.errorAt(p, "the sample is text that is not valid JSON")
			}
		} else if _, err = os.Stat(l.local(sample.Text)); err != nil {
			return nil, l.errorAt(p, "the sample file %s does not exist", l.local(sample.Text))
		} else if sample, err = yamlfile.Read(l.local(sample.Text)); err != nil {
			return nil, err
		}
	}
	// A function is sent the sample as it is, so for it an envelope may be meant.
	if l.outline.Function(w.To) == nil {
		u := Unwrap(sample, l.outline, w.To)
		if sample = u.Message; w.Attributes == nil && len(u.Attributes) > 0 && !l.isBus(w.To) {
			w.Attributes = map[string]scalar{}
			for name, value := range u.Attributes {
				w.Attributes[name] = scalar(value)
			}
		}
	}
	if !sample.Is(yamlfile.Map) {
		return nil, l.errorAt(p, "the sample must be a JSON object, not %s", sample.Describe())
	}
	if !l.isBus(w.To) {
		return sample, nil
	}
	if !IsBusEvent(sample) {
		return nil, l.errorAt(p, "a sample for a bus needs source and detail-type, which are text, and detail, which is an object")
	}
	return sample, nil
}

func (l *loader) checkPaths(p keyPath, w work, sample *yamlfile.Node) error {
	used := map[string]string{}
	type setting struct{ key, path string }
	settings := []setting{{"id", w.ID}, {"group", w.Group}, {"version", w.Version}, {"amount", w.Amount}}
	for _, path := range w.Unique {
		settings = append(settings, setting{"unique", path})
	}
	for _, field := range settings {
		if field.path == "" {
			continue
		}
		value, here := ValueAt(sample, strings.Split(field.path, ".")...), p.and(field.key)
		switch {
		case value == nil:
			return l.errorAt(here, "the sample has no %q%s", field.path, pathHint(field.path, Paths(sample)))
		case field.key == "version" && !value.IsDecimal() && !isoDate.MatchString(value.Scalar()):
			return l.errorAt(here, "version must lead to a number or an ISO 8601 time, and %s is %s", field.path, value.Describe())
		case field.key == "amount" && !value.IsDecimal():
			return l.errorAt(here, "%s must lead to a number, and %s is %s", field.key, field.path, value.Describe())
		case value.Scalar() == "" || value.Is(yamlfile.Bool):
			return l.errorAt(here, "%s must lead to text or a number, and %s is %s", field.key, field.path, value.Describe())
		case used[field.path] != "":
			return l.errorAt(here, "%s and %s are both %s, but items vary in each on its own: leave %s out", used[field.path], field.key, field.path, field.key)
		}
		used[field.path] = field.key
	}
	return nil
}

// pathHint also catches a path that lacks its start, as orderId for detail.orderId.
func pathHint(path string, known []string) string {
	for _, k := range known {
		if strings.HasSuffix(k, "."+path) || strings.HasSuffix(path, "."+k) {
			return yamlfile.Hint(k, []string{k})
		}
	}
	return yamlfile.Hint(path, known)
}
