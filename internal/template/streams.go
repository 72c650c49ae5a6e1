package template

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const (
	// onDemandShards is how many shards an on-demand stream starts with.
	onDemandShards = 4
	// assumedStreamRetries stands for a limit that the template does not give, so that no shard is blamed for it.
	assumedStreamRetries = 5
	fullView             = "NEW_AND_OLD_IMAGES"
)

var streamViews = []string{"KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", fullView}

// streamView follows STREAM-2.
func (p props) streamView() string {
	specification := p.in("StreamSpecification")
	view := specification.text("StreamViewType")
	switch {
	case view == "" || slices.Contains(streamViews, view):
		return view
	case !p.t.holdsInvented(view):
		p.t.fail(specification.get("StreamViewType"), "%s of %s cannot be %q: choose from %s",
			p.word("StreamViewType"), p.id, view, strings.Join(streamViews, ", "))
	}
	return fullView
}

// streamType returns the kind of stream that a mapping reads, or "" for any other source. An invented
// ARN says it only by its name.
func (p props) streamType(reference string) string {
	named := parseName(reference)
	switch {
	case named.typ == typeTable, named.typ == typeStream && p.t.invented[reference] == "":
		return named.typ
	case named.typ != "" && !p.t.holdsInvented(reference), p.node.Get("StartingPosition") == nil:
		return ""
	case p.node.Get("Topics") != nil || p.node.Get("DocumentDBEventSourceConfig") != nil:
		return ""
	}
	hint := strings.ToLower(cmp.Or(p.text("SAMEventType"), p.t.invented[reference], named.name))
	if strings.Contains(hint, "dynamo") || strings.Contains(hint, "table") || strings.Contains(hint, "ddb") {
		return typeTable
	}
	return typeStream
}

// streamOf returns the table or Kinesis stream that a mapping reads. A Kinesis stream is built only now,
// since one that nothing reads is a place where work leaves the stack.
func (t *Template) streamOf(reference, typ string) *resource {
	at := physical{typ, parseName(reference).name}
	r := t.byName[at]
	if r == nil {
		r = t.addStandIn(reference, at)
	}
	base := stack.Resource{ID: r.id, Name: at.name, External: true}
	switch {
	case r.built != nil:
	case r.scope != nil:
		t.within(&r.trace, func() { buildStream(r.props()) })
	case typ == typeTable:
		r.built = &stack.Table{Resource: base, StreamView: fullView}
		r.trace.assume("the table " + r.id + " is not in the template, so its stream is taken to have old and new images")
	default:
		r.built = &stack.Stream{Resource: base, Shards: onDemandShards, Retention: stack.DefaultStreamRetention}
		r.trace.assume("the stream " + r.id + " is not in the template, so it is taken to have 4 shards and to keep records for 24 hours")
	}
	return r
}

func buildStream(p props) {
	s := &stack.Stream{Resource: p.base()}
	p.built = s
	p.checkKeys("RetentionPeriodHours", "ShardCount", "StreamModeDetails")
	const year = 8760 // STREAM-9
	s.Shards = p.number(&s.Resource, "ShardCount", onDemandShards)
	s.Retention = time.Duration(min(p.number(&s.Resource, "RetentionPeriodHours", 24), year)) * time.Hour
}

func buildStreamMapping(p props, source, function *resource) {
	m := &stack.StreamMapping{Resource: p.base(), Stream: source.id, Function: function.id}
	p.built = m
	p.checkKeys("BisectBatchOnFunctionError", "DestinationConfig", "MaximumRecordAgeInSeconds", "MaximumRetryAttempts",
		"ParallelizationFactor", "StartingPosition", "TumblingWindowInSeconds")
	if table, isTable := source.built.(*stack.Table); isTable && table.StreamView == "" {
		p.t.fail(p.at, "%s reads the stream of %s, which has none: give the table a %s", p.id, source.id,
			source.props().word("StreamSpecification"))
	}
	m.StartingPosition = p.text("StartingPosition")
	m.BatchSize = p.number(&m.Resource, "BatchSize", stack.DefaultStreamBatchSize)
	m.Window = p.seconds(&m.Resource, "MaximumBatchingWindowInSeconds", 0)
	m.PartialResponses, m.Filters = p.partialResponses(), p.filters()
	m.Bisect = p.flag("BisectBatchOnFunctionError", false)
	m.Parallelization = p.number(&m.Resource, "ParallelizationFactor", 1)
	m.TumblingWindow = p.seconds(&m.Resource, "TumblingWindowInSeconds", 0)

	const noLimit = -1 // STREAM-8
	if retries := p.number(&m.Resource, "MaximumRetryAttempts", noLimit); retries != noLimit {
		m.Retries = &retries
	}
	if age := p.seconds(&m.Resource, "MaximumRecordAgeInSeconds", 0); age != noLimit*time.Second {
		m.MaxAge = age
	}
	if m.Retries == nil && (slices.Contains(m.Assumed, "MaximumRetryAttempts") || slices.Contains(m.Assumed, "MaximumRecordAgeInSeconds")) {
		m.Retries = new(assumedStreamRetries)
	}

	destinations := p.in("DestinationConfig")
	destinations.checkKeys("OnFailure")
	if reference := destinations.in("OnFailure").text("Destination"); reference != "" {
		if m.OnFailure = p.destination(reference, typeQueue, "", function); m.OnFailure.To == "" {
			// A Kafka topic takes the records as a bucket does (STREAM-19).
			m.OnFailure = p.destination(p.id+"-failures", typeBucket, "", function)
		}
	}
	m.MayFeedItself = p.t.roleNames(function, writeActions[source.typ], source)

	p.leadsTo(source, function)
	if m.Disabled = !p.flag("Enabled", true); m.Disabled {
		source.edges = append(source.edges, "the mapping from the stream of "+source.id+" to "+function.id+" is disabled")
		return
	}
	source.leadsTo(p.resource)
}

// writeActions are the ways to set a stream or a notification off.
var writeActions = map[string][]string{
	typeTable:  {"dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:BatchWriteItem"},
	typeStream: {"kinesis:PutRecord", "kinesis:PutRecords"},
	typeBucket: {"s3:PutObject"},
}

// roleNames reports whether a function's role grants one of the actions on just this resource, which
// shows that the function means to use it.
func (t *Template) roleNames(function *resource, actions []string, on *resource) bool {
	return slices.ContainsFunc(t.policies.statements[t.policies.roles[function]], func(s statement) bool {
		return !s.deny && slices.ContainsFunc(actions, s.covers) &&
			slices.ContainsFunc(s.resources, func(pattern string) bool { return parseName(pattern) == parseName(on.knownARN()) })
	})
}

// watchedStores returns the tables and buckets whose changes set work off, and that a function may write
// to. It may hold their names in its code, so neither its variables nor its policies need name them.
func (t *Template) watchedStores(function *resource) (stores []*resource) {
	for _, r := range t.resources {
		if r.typ != typeTable && r.typ != typeBucket || r.scope == nil || len(r.next)+len(r.edges) == 0 || r.trace.err != nil {
			continue
		}
		if slices.ContainsFunc(writeActions[r.typ], func(action string) bool { return !t.roleDenies(function, action, r) }) {
			stores = append(stores, r)
		}
	}
	return stores
}

// DefineTable gives a table that the template only reads the stream of its key and indexes, and reports
// whether there is such a one with that id or name.
func (t *Template) DefineTable(table stack.Table) bool {
	for _, r := range t.resources {
		standIn, isTable := r.built.(*stack.Table)
		if !isTable || r.scope != nil || standIn.ID != table.ID && standIn.Name != table.Name {
			continue
		}
		for _, reader := range t.resources {
			if m, ok := reader.built.(*stack.StreamMapping); ok && m.Stream == r.id {
				m.Stream = table.ID
			}
		}
		table.StreamView = standIn.StreamView
		*standIn, r.id, t.byID[table.ID], t.byName[physical{typeTable, table.Name}] = table, table.ID, r, r
		return true
	}
	return false
}
