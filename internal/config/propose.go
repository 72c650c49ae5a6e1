package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// The words of a field's name that tell what it is.
var (
	idWords = []string{"id", "uuid", "guid", "ref", "reference", "number", "key"}
	// operationWords name an id that is unique by its nature.
	operationWords = []string{"idempotency", "deduplication", "dedup", "event", "transaction", "operation"}
	// entityWords name what many operations share.
	entityWords = []string{
		"account", "customer", "user", "tenant", "member", "wallet", "device", "sensor", "product", "sku", "org",
		"organization", "organisation", "client", "session", "group", "store", "shop",
	}
	neverWords   = []string{"trace", "correlation", "span", "phone", "sequence", "version", "revision", "api", "partition"}
	versionWords = []string{"version", "revision", "seq", "sequence"}
	amountWords  = []string{"amount", "cents", "pence", "total", "points"}
)

var nameWord = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)

// Words returns those of a name in any style, in lower case.
func Words(name string) (words []string) {
	for _, word := range nameWord.FindAllString(name, -1) {
		words = append(words, strings.ToLower(word))
	}
	return words
}

// field is a scalar of a sample.
type field struct {
	path  string
	words []string
	value *yamlfile.Node
}

func (f field) has(words []string) bool {
	return slices.ContainsFunc(f.words, func(w string) bool { return slices.Contains(words, w) })
}

func (f field) isID() bool {
	return slices.Contains(idWords, f.words[len(f.words)-1]) && !f.has(neverWords) && f.value.Text != "" && !f.value.Is(yamlfile.Bool)
}

// payloadPrefix starts the paths of what the producer wrote, as against the envelopes around it.
func payloadPrefix(sample *yamlfile.Node) string {
	if message := ValueAt(sample, "Message"); sample.Get("TopicArn") != nil && message.Is(yamlfile.Map) {
		return "Message." + payloadPrefix(message)
	}
	if IsBusEvent(sample) {
		return "detail."
	}
	return ""
}

// fields returns the payload's scalars outside lists that are not yet taken, the shallowest first.
func fields(sample *yamlfile.Node, taken ...string) []field {
	var all []field
	prefix := payloadPrefix(sample)
	for _, path := range Paths(sample) {
		steps := strings.Split(path, ".")
		inList := false
		for i := range steps {
			inList = inList || ValueAt(sample, steps[:i]...).Is(yamlfile.List)
		}
		if inList || !strings.HasPrefix(path, prefix) || slices.Contains(taken, path) {
			continue
		}
		f := field{path: path, value: ValueAt(sample, steps...)}
		name := steps[len(steps)-1]
		if strings.EqualFold(name, "id") && len(steps) > 1 {
			name = steps[len(steps)-2] + "_id" // customer.id reads as customerId
		}
		if f.words = Words(name); len(f.words) > 0 {
			all = append(all, f)
		}
	}
	return all
}

// proposeID returns the path of the likeliest work id, or "".
func proposeID(sample *yamlfile.Node, taken ...string) string {
	if key := "Records.0.s3.object.key"; sample.Get(strings.Split(key, ".")...).Is(yamlfile.String) {
		return key
	}
	if key := "detail.object.key"; sample.Get("source").Scalar() == "aws.s3" && sample.Get(strings.Split(key, ".")...) != nil {
		return key
	}
	candidates := slices.DeleteFunc(fields(sample, taken...), func(f field) bool { return !f.isID() })
	for _, fits := range []func(field) bool{
		func(f field) bool { return f.has(operationWords) },
		func(f field) bool { return f.path == payloadPrefix(sample)+"id" },
		func(f field) bool { return !f.has(entityWords) },
		func(field) bool { return len(candidates) == 1 },
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return candidates[i].path
		}
	}
	return ""
}

// OperationIDs returns the paths of the fields that are named like an id, and not like that of an entity.
func OperationIDs(sample *yamlfile.Node) (paths []string) {
	for _, f := range fields(sample) {
		if f.isID() && !f.has(entityWords) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// ProposeSteps returns the paths that an event would have as a step, for each field that could name its entity.
func ProposeSteps(sample *yamlfile.Node) (all []stack.Work) {
	for _, f := range fields(sample) {
		if f.isID() && !f.has([]string{"event", "message", "idempotency", "deduplication", "request"}) {
			w := stack.Work{Group: f.path, ID: proposeEventID(sample, f.path)}
			w.Unique = slices.DeleteFunc(OperationIDs(sample), func(path string) bool { return path == w.Group || path == w.ID })
			all = append(all, w)
		}
	}
	return all
}

// only returns the path of the one field that fits, or "" if none or several do.
func only(all []field, fits func(field) bool) string {
	fitting := slices.DeleteFunc(slices.Clone(all), func(f field) bool { return !fits(f) })
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0].path
}

// Propose fills in the paths that are plain from the sample's field names. The work id may be given.
func Propose(sample *yamlfile.Node, id string, fifo bool) stack.Work {
	w := stack.Work{ID: cmp.Or(id, proposeID(sample))}
	rest := fields(sample, w.ID)
	w.Amount = only(rest, func(f field) bool { return f.has(amountWords) && f.value.IsDecimal() })
	w.Version = only(rest, func(f field) bool {
		return f.has(versionWords) && !f.has([]string{"schema", "api", "spec", "format", "event"}) && f.value.Is(yamlfile.Number)
	})
	if fifo || w.Version != "" {
		w.Group = only(rest, func(f field) bool { return f.isID() || len(f.words) == 1 && f.has(entityWords) })
	}
	// A version with no entity is likelier the message format's.
	if w.Group == "" {
		w.Version = ""
	}
	return w
}
