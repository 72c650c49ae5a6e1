package tap

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

var (
	// clientTokens are the usual names of an idempotency token, for an operation that is newer than the table.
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

// decodeAdministration decodes a messaging call that is not a send. It is forwarded when it concerns the stack.
func (c *Call) decodeAdministration(to destination, forward func() Response) {
	c.decodeOther()
	c.Entries[0].Resource, c.details[0].names = to.resource, to.names
	if to.inStack {
		c.clash = nil // the backend knows better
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
		c.add(ledger.Entry{Class: op.class, Resource: c.aws.Service, Content: "{}"}, entryDetails{})
		c.carry = func(Options) Response { return c.relay(c.aws.Answer(nil)) }
		return
	}
	input := maps.Clone(c.aws.Input())
	entry, p := ledger.Entry{Class: op.class, Resource: c.aws.Service}, entryDetails{lapse: op.lapse}
	for _, field := range slices.Concat(op.resource, resourceFields) {
		if name := plain.Text(input, field); name != "" {
			entry.Resource, p.names = name, []string{lastName(name)}
			break
		}
	}
	if name := plain.Text(input, "Name"); name != "" {
		p.names = append(p.names, name)
	}
	c.takeToken(op, &entry, input)
	for _, field := range op.omit {
		delete(input, field)
	}
	for _, field := range op.hide {
		if text, ok := input[field].(string); ok {
			input[field] = disguise(text)
		}
	}
	if op.class == ledger.State {
		entry.Key = plain.Encode(c.world.redact(op.stateKey(c.aws.Operation, input)))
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
	c.clash = func() (Response, bool) { return c.conflict(op) }
	c.carry = func(options Options) Response { return c.applyOther(op, options) }
	c.after = func(Response) { c.noteLifetimes(op) }
	if op.decode != nil {
		op.decode(c)
	}
}

// takeToken moves a call's idempotency token from its input to its entry.
func (c *Call) takeToken(op operation, entry *ledger.Entry, input plain.Object) {
	token, field := c.aws.Token()
	for _, name := range slices.Concat(op.token, []string{field}, clientTokens) {
		token = cmp.Or(token, plain.Text(input, name))
		delete(input, name)
	}
	if op.class != ledger.Read {
		entry.Token = token
	}
	switch known := c.aws.Model(); {
	case op.class != ledger.Action && op.class != ledger.Message:
	case len(op.token) > 0:
		entry.Remedy = "the " + op.token[0] + " parameter"
	case known == nil:
	case known.Token.Name != "":
		entry.Remedy = "the " + known.Token.Name + " parameter"
	case token == "":
		entry.Remedy = ledger.NoRemedy
	}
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
	return c.makeUpAWS(receipts[0])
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
