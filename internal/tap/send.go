package tap

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	deduplicationWindow = 5 * time.Minute // FIFO-3
	maxBatch            = 10              // SQS-18, SNS-1, EB-1
)

// traceAttribute finds the attributes that tracers add, which differ on every send.
var traceAttribute = regexp.MustCompile(`(?i)^(traceparent|tracestate|baggage|b3|x-b3-.*|awstraceheader|x-amzn-trace-id|_datadog|sentry-trace|newrelic)$`)

// A destination is a queue or a topic.
type destination struct {
	// resource is the logical id, or the name of one outside the stack.
	resource string
	names    []string
	inStack  bool
	fifo     bool
	// byContent and perGroup say how a FIFO destination deduplicates (FIFO-4, FIFO-5).
	byContent, perGroup bool
}

// outside describes a destination that the stack lacks. A FIFO one is taken to deduplicate by content,
// since otherwise a send without an id could never have worked (FIFO-1).
func outside(name, given string) destination {
	return destination{resource: name, names: []string{given}, fifo: strings.HasSuffix(name, ".fifo"), byContent: true}
}

// madeByAPI reports whether the backend has a resource that the stack lacks, as under `serve` or in a drill.
func (w *World) madeByAPI(arn string) bool {
	backend, ok := w.messaging.(interface{ Has(arn string) bool })
	return ok && backend.Has(arn)
}

// addMessage adds the entry for one message to a queue or topic.
func (c *Call) addMessage(to destination, message any, body string, content plain.Object) {
	content["body"] = body
	attributes := plain.Object{}
	given, _ := plain.At(message, "MessageAttributes").(plain.Object)
	for name, value := range given {
		if binary := plain.Text(value, "BinaryValue"); traceAttribute.MatchString(name) {
			continue
		} else if binary != "" {
			attributes[name] = plain.Object{"$binary": binary}
		} else {
			attributes[name] = plain.Text(value, "StringValue")
		}
	}
	if len(attributes) > 0 {
		content["attributes"] = c.world.redact(attributes)
	}
	group := plain.Text(message, "MessageGroupId")
	if group != "" {
		content["group"] = group
	}
	entry := ledger.Entry{Class: ledger.Message, Resource: to.resource, Content: plain.Encode(content)}
	p := entryDetails{names: to.names, lapse: deduplicationWindow}
	entry.Remedy = ledger.NoRemedy
	if to.fifo {
		entry.Remedy = "the MessageDeduplicationId parameter"
		entry.Token = plain.Text(message, "MessageDeduplicationId")
		if entry.Token == "" && to.byContent {
			entry.Token = plain.Digest([]byte(body))
		}
		if to.perGroup {
			p.scope = group
		}
	}
	c.add(entry, p)
}

// A batch is an SQS or SNS call whose entries succeed or fail one by one, under ids of the caller's.
// A single send is a batch of one, with a flat answer.
type batch struct {
	to      destination
	entries []any
	single  bool
	// forward sends some of the entries to the backend, and returns its response and decoded output.
	forward func(kept []int) (Response, plain.Object)
	// invalid says why a destination outside the stack would refuse an entry, as a code and a message.
	invalid func(entry any) (code, message string)
	// success is an outside destination's result for an entry.
	success func(entry any, r *receipt) plain.Object
}

func (c *Call) applyBatch(b batch, options Options) Response {
	var kept []int
	successful, failed := []any{}, []any{}
	for i, entry := range b.entries {
		if !slices.Contains(options.FailEntries, i) {
			kept = append(kept, i)
			continue
		}
		c.Entries[i].Outcome = ledger.Faulted
		failed = append(failed, plain.Object{ // SQS-19, SNS-1
			"Id": plain.Text(entry, "Id"), "Code": "InternalError", "Message": "Aftermath failed this entry.", "SenderFault": false,
		})
	}

	switch {
	case len(kept) == 0 && len(failed) > 0:
	case b.to.inStack:
		response, output := b.forward(kept)
		if response.Status >= http.StatusBadRequest {
			return c.relay(response)
		}
		if b.single {
			c.accept(0, plain.Text(output, "MessageId"))
			return response
		}
		successful = append(successful, plain.List(output, "Successful")...)
		failed = append(failed, plain.List(output, "Failed")...)
		for _, i := range kept {
			id := plain.Text(b.entries[i], "Id")
			if at := slices.IndexFunc(successful, func(result any) bool { return plain.Text(result, "Id") == id }); at >= 0 {
				c.accept(i, plain.Text(successful[at], "MessageId"))
			}
		}
		c.conclude(ledger.Rejected)
	default:
		if code, message := b.check(); code != "" {
			return c.reject(http.StatusBadRequest, code, message)
		}
		for _, i := range kept {
			result := b.success(b.entries[i], c.accept(i, ""))
			if b.single {
				return c.aws.Answer(result)
			}
			result["Id"] = plain.Text(b.entries[i], "Id")
			successful = append(successful, result)
		}
	}
	output := plain.Object{"Successful": successful, "Failed": failed}
	if len(failed) == 0 && c.aws.Operation == "SendMessageBatch" {
		delete(output, "Failed") // SQS leaves it out, so boto3's response["Failed"] raises.
	}
	return c.aws.Answer(output)
}

// check finds what makes a whole call invalid (SQS-18, FIFO-1).
func (b batch) check() (code, message string) {
	switch {
	case len(b.entries) == 0:
		return "EmptyBatchRequest", "The batch has no entries."
	case len(b.entries) > maxBatch:
		return "TooManyEntriesInBatchRequest", "A batch takes at most 10 entries."
	}
	seen := map[string]bool{}
	for _, entry := range b.entries {
		id := plain.Text(entry, "Id")
		if seen[id] {
			return "BatchEntryIdsNotDistinct", "Two entries have the id " + id + "."
		}
		seen[id] = true
		if code, message := b.invalid(entry); code != "" {
			return code, message
		}
	}
	return "", ""
}

// sequenced adds what a FIFO destination adds to a result.
func (d destination) sequenced(result plain.Object, r *receipt) plain.Object {
	if d.fifo {
		result["SequenceNumber"] = plain.Encode(r.at.UnixNano())
	}
	return result
}

// ensureEntry gives an empty batch the one entry that every call has.
func (c *Call) ensureEntry(class ledger.Class, resource string) {
	if len(c.Entries) == 0 {
		c.singly = false
		c.add(ledger.Entry{Class: class, Resource: resource, Content: "{}"}, entryDetails{})
	}
}

// forward puts a request to the backend, as an SDK set up for the stack's region would.
func (c *Call) forward(method, path string, header http.Header, body []byte) Response {
	scope := c.world.now().UTC().Format("20060102") + "/" + stack.Region + "/" + c.aws.Service
	header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/"+scope+"/aws4_request, SignedHeaders=host, Signature=0")
	if trace := c.request.Header.Get("X-Amzn-Trace-Id"); trace != "" {
		header.Set("X-Amzn-Trace-Id", trace)
	}
	u := &url.URL{Scheme: "https", Host: c.aws.Service + "." + stack.Region + ".amazonaws.com", Path: path}
	return wire.Serve(c.world.messaging, method, u, header, body)
}

// forwardJSON forwards a call in a JSON protocol, and answers in whichever protocol the handler spoke.
func (c *Call) forwardJSON(target, version string, input plain.Object) (Response, plain.Object) {
	header := http.Header{"X-Amz-Target": {target + "." + c.aws.Operation}, "Content-Type": {"application/x-amz-json-" + version}}
	if mode := c.request.Header.Get("X-Amzn-Query-Mode"); mode != "" {
		header.Set("X-Amzn-Query-Mode", mode)
	}
	response := c.forward(http.MethodPost, "/", header, []byte(plain.Encode(input)))
	output := plain.DecodeObject(response.Body)
	switch {
	case c.aws.Protocol == wire.JSON:
		return response, output
	case response.Status < http.StatusBadRequest:
		return c.aws.Answer(output), output
	}
	code, message := wire.ReadError(response)
	return c.aws.Error(response.Status, code, message), output
}

// lastName returns the name at the end of a URL or an ARN.
func lastName(reference string) string {
	reference = strings.TrimSuffix(reference, "/")
	return reference[strings.LastIndexAny(reference, ":/")+1:]
}

func pick(list []any, indexes []int) []any {
	picked := make([]any, len(indexes))
	for n, i := range indexes {
		picked[n] = list[i]
	}
	return picked
}
