package tap

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// maxTopicMessage is the most that a topic outside the stack may be set to take (SNS-1).
const maxTopicMessage = 1 << 20

func (c *Call) decodeSNS() {
	input, form := c.aws.Input(), url.Values{}
	maps.Copy(form, c.aws.Form)
	field := "TopicArn"
	if input[field] == nil {
		field = "TargetArn"
	}
	given := plain.Text(input, field)
	to := outside(lastName(given), given)
	switch {
	case input["PhoneNumber"] != nil:
		to.resource = "sms"
	case strings.Contains(given, ":endpoint/"):
		to.resource = "push"
	case given == "":
		to.resource, to.inStack = "sns", c.aws.Operation == "ListTopics"
	}
	if local := arn("sns", lastName(given)); c.world.madeByAPI(local) {
		to.inStack = true
		form.Set(field, local)
	}
	for _, t := range c.world.app.Stack.Topics {
		if t.Name == lastName(given) {
			to = destination{t.ID, []string{t.Name, given}, true, t.FIFO, t.ContentDeduplication, t.DeduplicatePerGroup}
			form.Set(field, t.ARN())
		}
	}

	b := batch{to: to, entries: []any{input}, single: true, invalid: to.invalidSNSMessage}
	switch c.aws.Operation {
	case "Publish":
	case "PublishBatch":
		b.entries, b.single = plain.List(input, "PublishBatchRequestEntries"), false
	default:
		c.decodeAdministration(to, func() Response { return c.forwardSNS(form) })
		return
	}
	for _, message := range b.entries {
		content := plain.Object{}
		if subject := plain.Text(message, "Subject"); subject != "" {
			content["subject"] = subject
		}
		if to.resource == "sms" || to.resource == "push" {
			content["to"] = cmp.Or(plain.Text(input, "PhoneNumber"), given)
		}
		c.addMessage(to, message, plain.Text(message, "Message"), content)
	}
	b.success = func(_ any, r *receipt) plain.Object { return to.sequenced(plain.Object{"MessageId": r.id}, r) }
	b.forward = func(kept []int) (Response, plain.Object) {
		response := c.forwardSNS(keepMembers(form, "PublishBatchRequestEntries.member.", kept))
		output, _ := wire.DecodeXML(response.Body)[c.aws.Operation+"Result"].(plain.Object)
		return response, output
	}
	c.Operation, c.singly = "sns:Publish", !b.single
	c.ensureEntry(ledger.Message, to.resource)
	c.carry = func(options Options) Response { return c.applyBatch(b, options) }
}

func (c *Call) forwardSNS(form url.Values) Response {
	return c.forward(http.MethodPost, "/", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form.Encode()))
}

// keepMembers copies a form with only some members of a list, numbered from 1 again.
func keepMembers(form url.Values, prefix string, kept []int) url.Values {
	reduced := url.Values{}
	for name, values := range form {
		rest, isMember := strings.CutPrefix(name, prefix)
		if !isMember {
			reduced[name] = values
			continue
		}
		number, field, _ := strings.Cut(rest, ".")
		n, _ := strconv.Atoi(number)
		if at := slices.Index(kept, n-1); at >= 0 {
			reduced[prefix+strconv.Itoa(at+1)+"."+field] = values
		}
	}
	return reduced
}

func (d destination) invalidSNSMessage(message any) (code, reason string) {
	switch body := plain.Text(message, "Message"); {
	case d.resource == "sns":
		return "InvalidParameter", "Invalid parameter: the call names no topic, target or phone number."
	case body == "" || len(body) > maxTopicMessage:
		return "InvalidParameter", "Invalid parameter: a message must have from 1 to 1048576 bytes."
	case d.fifo && plain.Text(message, "MessageGroupId") == "":
		return "InvalidParameter", "Invalid parameter: a FIFO topic needs a MessageGroupId."
	}
	return "", ""
}
