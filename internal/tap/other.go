package tap

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

var (
	readName = regexp.MustCompile(`^((Batch|Admin)?(Get|List|Describe|Detect)|Head|Query|Scan|Search|Lookup|Select|Check|Validate|Estimate|Preview|Simulate|Receive)([A-Z]|$)|^(GET|HEAD)$`)
	// selectStatement is SQL that only reads. WITH is left out, since it can wrap a write.
	selectStatement = regexp.MustCompile(`(?i)^\s*(select|show|describe)\b`)

	// clientTokens are the names under which AWS APIs take an idempotency token.
	clientTokens = []string{
		"ClientToken", "clientToken", "ClientRequestToken", "clientRequestToken",
		"IdempotencyToken", "idempotencyToken", "CallerReference",
	}
	// resourceFields name what a call acts on. They are the ones that stay the same from item to item.
	resourceFields = []string{
		"stateMachineArn", "StreamName", "StreamARN", "DeliveryStreamName", "UserPoolId", "SecretId", "KeyId", "RoleArn",
		"taskDefinition", "jobQueue", "JobName", "projectName", "TableName", "WorkGroup", "DistributionId", "HostedZoneId",
		"modelId", "EndpointName", "ApplicationId", "resourceArn", "logGroupName", "Namespace",
	}
)

func isRead(operation string) bool { return readName.MatchString(operation) }

// describe returns what is known of the call's operation, with its class filled in.
func (c *Call) describe() operation {
	op := operations[c.aws.Service+":"+c.aws.Operation]
	switch name := c.aws.Operation; {
	case op.class != "":
	case isRead(name), selectStatement.MatchString(plain.Text(c.aws.Input(), op.statement)):
		op.class = ledger.Read
	case serviceClasses[c.aws.Service] != "":
		op.class = serviceClasses[c.aws.Service]
	case name == http.MethodPut, name == http.MethodDelete:
		op = operation{class: ledger.State, key: []string{"path"}, deletes: name == http.MethodDelete}
	default:
		op.class = ledger.Action
	}
	return op
}

// decodeAdministration decodes a messaging call that is not a send. It is forwarded when it concerns the stack.
func (c *Call) decodeAdministration(to destination, forward func() Response) {
	c.decodeOther()
	c.Entries[0].Resource, c.parts[0].names = to.resource, to.names
	if to.inStack {
		c.carry = func(Options) Response {
			response := forward()
			if response.Status < http.StatusBadRequest {
				c.accept(0, "")
			}
			return c.relay(response)
		}
	}
}

// decodeOther decodes a call to a service that has no store or backend, by the table of operations.
func (c *Call) decodeOther() {
	op := c.describe()
	if op.class == ledger.Telemetry {
		c.add(ledger.Entry{Class: op.class, Resource: c.aws.Service, Content: "{}"}, part{})
		c.carry = func(Options) Response { return c.relay(c.aws.Answer(nil)) }
		return
	}
	input := maps.Clone(c.aws.Input())
	entry, p := ledger.Entry{Class: op.class, Resource: c.aws.Service}, part{lapse: op.lapse}
	for _, field := range slices.Concat(op.resource, resourceFields) {
		if name := plain.Text(input, field); name != "" {
			entry.Resource, p.names = name, []string{lastName(name)}
			break
		}
	}
	if name := plain.Text(input, "Name"); name != "" {
		p.names = append(p.names, name)
	}
	for _, field := range slices.Concat(op.token, clientTokens) {
		if op.class != ledger.Read {
			entry.Token = cmp.Or(entry.Token, plain.Text(input, field))
		}
		delete(input, field)
	}
	if len(op.token) > 0 {
		entry.Remedy = "the " + op.token[0] + " field"
	}
	for _, field := range op.omit {
		delete(input, field)
	}
	for _, field := range op.hide {
		if text, ok := input[field].(string); ok {
			input[field] = disguise(text)
		}
	}
	if op.class == ledger.State {
		entry.Key = op.stateKey(c.aws.Operation, input)
		if op.deletes {
			p.after = tombstone
		}
	}

	contents := []any{input}
	if op.split != nil {
		contents = op.split(input)
	}
	for _, content := range contents {
		entry.Content = plain.Encode(c.world.redact(content))
		c.add(entry, p)
	}
	c.singly = op.results != nil
	c.ensureEntry(op.class, entry.Resource)
	if op.taken != (errorCode{}) {
		c.clash = func() (Response, bool) { return c.nameTaken(op) }
	}
	c.carry = func(options Options) Response { return c.applyOther(op, options) }
}

// stateKey names the thing that an idempotent operation sets.
func (op operation) stateKey(name string, input plain.Object) string {
	key := pickFields(input, op.key)
	key["kind"] = cmp.Or(op.kind, name)
	return plain.Encode(key)
}

// nameTaken refuses to create a thing again, unless the call is a true repeat of the one that created it.
func (c *Call) nameTaken(op operation) (Response, bool) {
	e, first := &c.Entries[0], c.earlier(0)
	value := c.world.values[address{e.Resource, e.Key}]
	switch {
	case first != nil && first.content != e.Content:
		e.Outcome = ledger.Deduplicated
	case first == nil && value != "" && value != tombstone && c.aws.Input()["Overwrite"] != true && c.aws.Input()["MessageAction"] != "RESEND":
		e.Outcome = ledger.Declined
	default:
		return Response{}, false
	}
	return c.errorResponse(op.taken.status, op.taken.code, "Something with that name already exists."), true
}

func (c *Call) applyOther(op operation, options Options) Response {
	receipts := make([]*receipt, len(c.Entries))
	for i := range c.Entries {
		if slices.Contains(options.FailEntries, i) {
			c.Entries[i].Outcome = ledger.Faulted
		} else {
			receipts[i] = c.accept(i, "")
		}
	}
	c.Canned = !op.modelled
	switch {
	case op.results != nil:
		return c.aws.Answer(op.results(receipts))
	case op.respond != nil:
		return op.respond(c)
	case op.answer != nil:
		return c.aws.Answer(op.answer(c, receipts[0]))
	}
	return c.aws.Answer(plain.Object{})
}

// blob returns the bytes of a base64 field.
func blob(value any, path string) []byte {
	data, _ := base64.StdEncoding.DecodeString(plain.Text(value, path))
	return data
}

// nested returns {"a": {"b": value}} for the path a.b.
func nested(path string, value any) plain.Object {
	name, rest, deeper := strings.Cut(path, ".")
	if deeper {
		value = nested(rest, value)
	}
	return plain.Object{name: value}
}
