package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// objectPut is the event that a producer's upload has.
const objectPut = "s3:ObjectCreated:Put"

// streamsAndStores returns the streams, tables and buckets at which work can enter.
func streamsAndStores(s stack.Stack) []string {
	var all []string
	for _, m := range s.StreamMappings {
		all = append(all, m.Stream)
	}
	for _, b := range s.Buckets {
		if b.Notifies() {
			all = append(all, b.ID)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// checkWatched explains why work cannot enter at a table or bucket that sets nothing off.
func (l *loader) checkWatched(p keyPath, to string) error {
	switch s := l.outline; {
	case slices.Contains(streamsAndStores(s), to):
	case s.Table(to) != nil:
		return l.errorAt(p, "no function of the template reads a stream of the table %s, so work cannot enter there", to)
	case s.Bucket(to) != nil:
		return l.errorAt(p, "the bucket %s has no notification to a function, queue or topic of the template, so work cannot enter there", to)
	}
	return nil
}

// asStored completes work that is a row or an object, whose sample is JSON.
func (l *loader) asStored(p keyPath, w stack.Work, sample *yamlfile.Node) (stack.Work, error) {
	switch bucket := l.outline.Bucket(w.To); {
	case bucket != nil:
		return l.asObject(p, w, sample, *bucket)
	case w.Key != "":
		return w, l.errorAt(p.and("key"), "only work that enters at a bucket has a key, and %s is none", w.To)
	case l.outline.Table(w.To) != nil:
		return l.asRow(p, w, sample)
	}
	return w, nil
}

// varies reports whether a text holds a value that differs from item to item, or from entity to entity.
func varies(text string, w stack.Work, sample *yamlfile.Node) bool {
	return slices.ContainsFunc(append([]string{w.ID, w.Group}, w.Unique...), func(path string) bool {
		value := ValueAt(sample, strings.Split(path, ".")...).Scalar()
		return path != "" && value != "" && strings.Contains(text, value)
	})
}

func (l *loader) asRow(p keyPath, w stack.Work, sample *yamlfile.Node) (_ stack.Work, err error) {
	table := l.outline.Table(w.To)
	if table.Key.Partition.Name == "" {
		if err := l.assumeKey(p, table, cmp.Or(w.Group, w.ID), sample); err != nil {
			return w, err
		}
	}
	if w.Sample, err = rowJSON(*table, sample); err != nil {
		return w, err
	}
	key := table.Key
	// Items that shared a row without sharing a group would overwrite each other.
	if !varies(sample.Get(key.Partition.Name).Scalar()+" "+sample.Get(key.Sort.Name).Scalar(), w, sample) {
		w.Unique = append(slices.Clone(w.Unique), cmp.Or(key.Sort.Name, key.Partition.Name))
	}
	return w, nil
}

// assumeKey gives a table from outside the template the entity or the work id as its key.
func (l *loader) assumeKey(p keyPath, table *stack.Table, path string, sample *yamlfile.Node) error {
	value := sample.Get(path)
	if value == nil {
		return l.errorAt(p.and("to"), "the table %s is not in the template: give its key under externalTables", table.ID)
	}
	table.Key.Partition = stack.Attribute{Name: path, Type: "S"}
	if value.Is(yamlfile.Number) {
		table.Key.Partition.Type = "N"
	}
	l.template.DefineTable(*table)
	l.app.Assumptions = append(l.app.Assumptions, fmt.Sprintf("the key of %s is taken to be %s: externalTables can give another", table.ID, path))
	return nil
}

func (l *loader) asObject(p keyPath, w stack.Work, sample *yamlfile.Node, bucket stack.Bucket) (stack.Work, error) {
	if w.Key == "" {
		w.Key = keyFor(bucket, ValueAt(sample, strings.Split(cmp.Or(w.ID, w.Group), ".")...).Scalar())
		l.app.Assumptions = append(l.app.Assumptions, fmt.Sprintf("the sample's key in %s is taken to be %s", w.To, w.Key))
	}
	covered := func(n stack.Notification) bool { return n.Covers(objectPut, w.Key) }
	switch p = p.and("key"); {
	case len(w.Key) > maxKeyBytes:
		return w, l.errorAt(p, "the key has %d bytes, and S3 takes at most %d", len(w.Key), maxKeyBytes)
	case !varies(w.Key, w, sample):
		return w, l.errorAt(p, "every item would overwrite the object %q: put the sample's id or group in the key", w.Key)
	case !bucket.EventBridge && !slices.ContainsFunc(bucket.Notifications, covered):
		return w, l.errorAt(p, "no notification of %s covers a put of %q: it has %s", w.To, w.Key, describeNotifications(bucket))
	}
	return w, nil
}

// keyFor returns a key with that name in it, which the bucket's first notification of puts covers.
func keyFor(bucket stack.Bucket, name string) string {
	for _, n := range bucket.Notifications {
		prefix, suffix := n.Affixes()
		if key := apart(prefix, name, cmp.Or(suffix, ".json")); n.Covers(objectPut, key) {
			return key
		}
	}
	return name + ".json"
}

// apart joins the parts of a key so that the name stays a word of its own.
func apart(prefix, name, suffix string) string {
	const separators = "/-_.= "
	if prefix != "" && !strings.Contains(separators, prefix[len(prefix)-1:]) {
		prefix += "/"
	}
	if !strings.Contains(separators, suffix[:1]) {
		suffix = "." + suffix
	}
	return prefix + name + suffix
}

func describeNotifications(bucket stack.Bucket) string {
	var all []string
	for _, n := range bucket.Notifications {
		prefix, suffix := n.Affixes()
		all = append(all, fmt.Sprintf("%s on %q", strings.Join(n.Events, " and "), prefix+"*"+suffix))
	}
	return strings.Join(all, ", and ")
}
