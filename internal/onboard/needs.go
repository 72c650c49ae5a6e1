package onboard

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// needs reads a trial's calls for what the handlers looked for and did not find, the latest first. Each is only an idea:
// a row that a handler looks for may be one that must not exist, and then the trial with it gets less far.
func (s *search) needs(t trial) (ideas []idea) {
	offered := map[string]bool{}
	for call, e := range t.entries {
		var seeds []seed
		service, _, isAWS := strings.Cut(call.Operation, ":")
		switch {
		case service == "dynamodb" && strings.Contains(call.Error, "ResourceNotFound"):
			ideas = append(s.tableFor(t, e), ideas...)
		case service == "dynamodb" && e.Class != ledger.Bookkeeping:
			seeds = s.rowFor(t, call, e)
		case service == "s3" && call.Status == http.StatusNotFound:
			seeds = s.objectFor(e)
		case !call.Canned:
		case call.Operation == "secretsmanager:GetSecretValue":
			seeds = secretFor(call, e)
		case call.Operation == "ssm:GetParameter":
			seeds = s.parameterFor(call, e)
		case !isAWS:
			seeds = answerFor(call, e)
		}
		var more []idea
		for _, one := range seeds {
			if offer := one.identity + encode(one.wrap(one.value)); !t.hasSeed(one.identity) && !offered[offer] {
				offered[offer] = true
				more = append(more, func(p plan) plan { return p.withSeed(one) })
			}
		}
		if len(more) > 0 && !t.settled() {
			more = append(more, s.typedLike(seeds[0], call)...)
		}
		ideas = append(more, ideas...)
	}
	if !t.settled() {
		ideas = append(ideas, s.variablesFor(t)...)
	}
	return ideas
}

var answerName = regexp.MustCompile(`(?i)resp|result|reply|answer`)

// typedLike fills a seed from the types that it may be decoded into, for the readers that cannot be watched: Go's, and
// validators such as Pydantic. A row's type has its key. Any other is decoded in a file that made the call.
func (s *search) typedLike(bare seed, call ledger.Call) (ideas []idea) {
	if !bare.value.Is(yamlfile.Map) {
		return nil
	}
	isRow, likely := bare.section[0] == "tables", map[string]int{}
	shape := shaper{guesser: s.guesser, whole: true, happy: true, asRow: isRow}
	var fitting []declaration
	for _, d := range s.declarations() {
		value, decodedIn := shape.of(d, nil), s.decodedIn(d)
		near := slices.IndexFunc(call.Sites, func(site ledger.Site) bool { return slices.Contains(decodedIn, site.File) })
		if len(value.Entries()) == 0 || isRow && shared(bare.value.Keys(), value.Keys()) == 0 || !isRow && near < 0 && !answerName.MatchString(d.name) {
			continue
		}
		fitting, likely[d.place] = append(fitting, d), 2*shared(bare.value.Keys(), value.Keys())
		if near >= 0 {
			likely[d.place] += 2 * (len(call.Sites) - near)
		}
		if !isRow && answerName.MatchString(d.name) {
			likely[d.place]++
		}
	}
	slices.SortStableFunc(fitting, func(a, b declaration) int { return likely[b.place] - likely[a.place] })
	const most = 3
	for _, d := range fitting[:min(len(fitting), most)] {
		typed, filled := bare, shape.of(d, nil)
		typed.value, typed.why = overlaid(filled, bare.value), bare.why+" Its members are those of the type "+d.name+" at "+d.place+"."
		typed.value = tagged(bare.value.Tag, typed.value)
		ideas = append(ideas, func(p plan) plan {
			p = p.withSeed(typed)
			for _, name := range filled.Keys() {
				if bare.value.Get(name) == nil {
					p = p.inventingAll(slot{len(p.seeds) - 1, []string{name}})
				}
			}
			return p
		})
	}
	return ideas
}

var comparison = regexp.MustCompile(`(?:begins_with\s*\(\s*([#\w]+)\s*,|([#\w]+)\s*(?:>=|<=|=|(?i:IN)\s*\(|(?i:BETWEEN)))\s*(:\w+)`)

// rowFor returns a row that a read would find, or that would meet the condition of a write.
func (s *search) rowFor(t trial, call ledger.Call, e ledger.Entry) []seed {
	table, request := s.tableNamed(t, e.Resource), parse(e.Content)
	foundNothing := e.Outcome == ledger.Declined || e.Outcome == ledger.Landed && deletesNothing(e)
	// An update of an attribute that is not there, as in SET n = n + :one, is invalid.
	if table == nil || e.Class != ledger.Read && !foundNothing && (e.Outcome != ledger.Rejected || request.Get("update") == nil) {
		return nil
	}
	attribute := func(written string) []string {
		return []string{cmp.Or(request.Get("names", written).Scalar(), written)}
	}
	row := cmp.Or(parse(e.Key), object())
	// A message that holds the key of a row to delete is likely that row, whose other attributes a stream's consumer reads.
	if message := t.last().sample.Get(t.last().payloadPath()...); deletesNothing(e) && encode(overlaid(message, row)) == encode(message) {
		row = message
	}
	for _, expression := range []string{"query", "filter", "condition"} {
		for _, found := range comparison.FindAllStringSubmatch(request.Get(expression).Scalar(), -1) {
			value := request.Get("values", found[3])
			if value.Is(yamlfile.Number) && strings.Contains(found[0], ">=") {
				value = number("1000000") // enough for every item
			}
			if at := attribute(found[1] + found[2]); row.Get(at...) == nil {
				row = with(row, at, value)
			}
		}
	}
	for _, found := range arithmetic.FindAllStringSubmatch(request.Get("update").Scalar(), -1) {
		if at := attribute(found[1]); row.Get(at...) == nil {
			row = with(row, at, number("1000000"))
		}
	}
	row = s.keyed(row, table.Key)
	for _, index := range table.Indexes {
		if index.Name == request.Get("index").Scalar() {
			row = s.keyed(row, index.Key)
		}
	}
	return []seed{{
		section: []string{"tables", table.ID}, value: row, wrap: func(row *node) *node { return row },
		identity: fmt.Sprint(table.ID, encode(row.Get(table.Key.Partition.Name)), encode(row.Get(table.Key.Sort.Name))),
		why:      "Invented: " + call.Operation + " looked for this row" + siteOf(call) + ".",
	}}
}

var arithmetic = regexp.MustCompile(`=\s*([#\w]+)\s*[-+]`)

func siteOf(call ledger.Call) string {
	if len(call.Sites) == 0 {
		return ""
	}
	return fmt.Sprintf(" at %s:%d", call.Sites[0].File, call.Sites[0].Line)
}

func (s *search) tableNamed(t trial, id string) *stack.Table {
	for _, outside := range t.tables {
		if outside.id == id {
			outside.ID = id
			return &outside.Table
		}
	}
	return s.app.stack.Table(id)
}

// tableFor declares a table that the template lacks: as a sibling defines it, or else by the key of a request.
func (s *search) tableFor(t trial, e ledger.Entry) []idea {
	request := parse(e.Content)
	row := cmp.Or(request.Get("key"), request.Get("item"), object())
	for _, found := range comparison.FindAllStringSubmatch(request.Get("query").Scalar(), -1) {
		name := found[1] + found[2]
		row = with(row, []string{cmp.Or(request.Get("names", name).Scalar(), name)}, request.Get("values", found[3]))
	}
	table, found := s.tableLike(e.Resource, row.Keys())
	if !found {
		names, why := keyAmong(row, request.Get("item") == nil, t.last().identified())
		if len(names) == 0 {
			return nil
		}
		table = outsideTable{id: e.Resource, name: e.Resource, why: why}
		for i, part := range []*stack.Attribute{&table.Key.Partition, &table.Key.Sort}[:len(names)] {
			if *part = (stack.Attribute{Name: names[i], Type: "S"}); row.Get(names[i]).Is(yamlfile.Number) {
				part.Type = "N"
			}
		}
	}
	return []idea{func(p plan) plan { return p.withTable(table) }}
}

// keyAmong picks the attributes that are likeliest a table's key, the partition first.
func keyAmong(row *node, isKey bool, e entry) (names []string, why string) {
	const guess = "No template defines this table. Its key is a guess from a put: check it, since it decides which writes overwrite each other."
	names = slices.DeleteFunc(row.Keys(), func(name string) bool { return !row.Get(name).IsScalar() })
	usual := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains([]string{"pk", "sk"}, strings.ToLower(name)) })
	if isKey || len(usual) > 0 {
		if why = "No template defines this table. Its key is the one that the handler gave."; !isKey {
			names, why = usual, guess
		}
		if len(names) == 2 && sortKeyName.MatchString(names[0]) {
			slices.Reverse(names)
		}
		return names[:min(len(names), 2)], why
	}
	id := config.Propose(row, "", false).ID
	if i := slices.IndexFunc(names, func(name string) bool { return row.Get(name).Scalar() == e.valueAt(e.paths.ID) }); i >= 0 && id != "id" {
		id = names[i]
	}
	return slices.DeleteFunc(names, func(name string) bool { return name != id }), guess
}

var sortKeyName = regexp.MustCompile(`(?i)^sk$|sort|range|time|date|version|At$`)

// objectFor returns bodies for an object that was not there: JSON to watch, the project's own files of its type, and text.
func (s *search) objectFor(e ledger.Entry) (seeds []seed) {
	request := parse(e.Content)
	bucket, key := e.Resource, request.Get("key").Scalar()
	if source := request.Get("source").Scalar(); source != "" {
		bucket, key, _ = strings.Cut(source, "/")
	}
	add := func(member string, value *node, why string) {
		seeds = append(seeds, seed{
			section: []string{"objects"}, identity: bucket + "/" + key, value: value, why: why,
			wrap: func(value *node) *node { return object("bucket", bucket, "key", key, member, value) },
		})
	}
	const invented, mostFiles = "Invented: the handler read this object.", 3
	add("body", object(), invented)
	add("body", list(object()), invented)
	for _, name := range s.project.files {
		isData := dataFile.MatchString(name) || path.Ext(name) == path.Ext(key) && !document.MatchString(name)
		if isData && len(seeds) < 2+mostFiles && !unhappyName.MatchString(path.Base(name)) {
			add("file", text(name), "The handler read this object, and got on with this file as its body.")
		}
	}
	add("body", text(s.csv()), invented)
	return seeds
}

// csv returns a table with one row, whose columns are the names that the source looks up in anything called a row.
func (g guesser) csv() string {
	columns := g.namesAfter(func(word string) bool { return slices.Contains([]string{"row", "line", "item", "data"}, word) })
	if columns = slices.DeleteFunc(columns, func(name string) bool { return !identifierOnly.MatchString(name) }); len(columns) == 0 {
		columns = []string{"id", "name", "amount"}
	}
	var values []string
	for _, name := range columns {
		values = append(values, g.valueFor([]string{name}).Scalar())
	}
	return strings.Join(columns, ",") + "\n" + strings.Join(values, ",") + "\n"
}

var identifierOnly = regexp.MustCompile(`^[\w -]+$`)

var dataFile = regexp.MustCompile(`(?i)(sample|fixture|test|example|data).*\.(csv|txt|xml|jsonl|png|jpe?g|pdf)$`)

func stub(call ledger.Call, e ledger.Entry, value *node, body func(value *node) *node, why string) seed {
	match := call.Operation + " " + e.Resource
	return seed{
		section: []string{"stubs"}, identity: match, value: value, why: why + siteOf(call) + ".",
		wrap: func(value *node) *node { return object("match", match, "body", body(value)) },
	}
}

func secretFor(call ledger.Call, e ledger.Entry) []seed {
	body := func(members *node) *node { return object("SecretString", tagged(asText, members)) }
	return []seed{stub(call, e, object(), body, "Invented: the members that the handler reads of the secret that it gets")}
}

func (s *search) parameterFor(call ledger.Call, e ledger.Entry) (seeds []seed) {
	body := func(value *node) *node {
		return object("Parameter", object("Name", e.Resource, "Type", "String", "Value", value))
	}
	for _, value := range []*node{text(s.settingFor(e.Resource)), tagged(asText, object()), text("10"), text("true")} {
		seeds = append(seeds, stub(call, e, value, body, "Invented: a value for the parameter that the handler gets"))
	}
	return seeds
}

func answerFor(call ledger.Call, e ledger.Entry) []seed {
	const why = "Invented: what the handler reads of the answer"
	same := func(value *node) *node { return value }
	return []seed{stub(call, e, object(), same, why), stub(call, e, list(object()), same, why)}
}

// settingFor invents the value of a variable or a parameter. One that names a kind of resource gets the stack's own.
func (s *search) settingFor(name string) string {
	words, all := config.Words(name), s.app.stack
	like := func(r stack.Resource) int { return shared(stems(name), stems(r.ID, r.Name)) }
	if t, ok := best(all.Tables, func(t stack.Table) int { return like(t.Resource) }); ok && slices.Contains(words, "table") {
		return t.Name
	}
	if b, ok := best(all.Buckets, func(b stack.Bucket) int { return like(b.Resource) }); ok && slices.Contains(words, "bucket") {
		return b.Name
	}
	if shared(words, append([]string{"port", "timeout", "ttl", "max", "min", "retries"}, countWords...)) > 0 {
		return "10"
	}
	value, _ := template.NewValues(nil).Invent(name)
	return value
}

// variablesFor sets the variables that a handler reads and the template does not give: those that it complains of, or else all.
func (s *search) variablesFor(t trial) (ideas []idea) {
	for _, id := range t.invoked {
		unset := slices.DeleteFunc(s.sourceOf([]string{id}).variables(), func(name string) bool {
			_, given := s.app.stack.Function(id).Env[name]
			return given || t.functions[id].value.Get("env", name) != nil || name == "LAMBDA_TASK_ROOT" || name == "TZ"
		})
		blamed := slices.DeleteFunc(slices.Clone(unset), func(name string) bool { return !strings.Contains(t.complaint, name) })
		// An endpoint or a switch for local use is unset on purpose.
		for _, names := range [][]string{blamed, slices.DeleteFunc(unset, localSwitch.MatchString)} {
			env := object()
			for _, name := range names {
				env = with(env, []string{name}, text(s.settingFor(name)))
			}
			if len(names) > 0 {
				ideas = append(ideas, func(p plan) plan {
					return p.withSetting(id, object("env", env), "Invented: it reads "+shortened(names)+", which the template does not set.")
				})
			}
		}
	}
	return ideas
}

var localSwitch = regexp.MustCompile(`LOCAL|OFFLINE|ENDPOINT|DEBUG|DRY|MOCK|LOG|FAIL|NODE_ENV|REGION`)
