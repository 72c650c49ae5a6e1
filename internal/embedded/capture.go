package embedded

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// condition is why an asynchronous event ended (ASYNC-8).
type condition struct{ name, rule, phrase string }

var (
	success          = condition{name: "Success"}
	retriesExhausted = condition{"RetriesExhausted", "ASYNC-3", "its retries ran out"}
	ageExceeded      = condition{"EventAgeExceeded", "ASYNC-9", "it passed its maximum age"}
	zeroConcurrency  = condition{"ZeroReservedConcurrency", "CONC-3", "reserved concurrency is 0"}
)

const (
	millisecondTime      = "2006-01-02T15:04:05.000Z"
	maxErrorMessageBytes = 1024 // ASYNC-11
)

var errWrongType = errors.New("it is of a type that Lambda cannot deliver to")

func (e *asyncEvent) succeed() {
	f := e.function
	f.events.remove(e)
	if f.onSuccess.none() {
		return
	}
	p := e.recordFor(f.onSuccess, success)
	p.lineage = lineage{origin: e.origin, receipt: true}
	_, toBucket := f.d.byARN[f.onSuccess.arn].(*bucket) // ASYNC-13
	if toBucket || f.d.isFIFO(f.onSuccess) || f.d.deliver(f.onSuccess, p) != nil {
		f.d.measure(lambdaMetrics, "DestinationDeliveryFailures", f.id, 1)
	}
}

// abandon ends an event that did not succeed. A DLQ and a destination each get their copy (ASYNC-12).
func (e *asyncEvent) abandon(why condition) {
	f, d := e.function, e.function.d
	f.events.remove(e)
	d.measure(lambdaMetrics, "AsyncEventsDropped", f.id, 1) // MET-4
	if why == ageExceeded && e.runs == 0 {
		why.rule, why.phrase = "ASYNC-20", "it passed its maximum age without running"
	}
	if f.deadLetter.none() && f.onFailure.none() {
		d.report(ledger.Event{
			Kind: ledger.Dropped, Resource: f.id, Function: f.id, Rule: why.rule,
			Detail: why.phrase + ", and the function has no DLQ or on-failure destination",
		}, e.message())
	}
	if !f.deadLetter.none() {
		var unfit error
		switch d.byARN[f.deadLetter.arn].(type) {
		case *function, *bus, *bucket:
			unfit = errWrongType
		}
		e.capture(f.deadLetter, e.deadLetter(why), why, "DeadLetterErrors", unfit)
	}
	if !f.onFailure.none() {
		var unfit error
		if f.onFailure.arn == f.arn { // ASYNC-18
			unfit = errLoop
		}
		e.capture(f.onFailure, e.recordFor(f.onFailure, why), why, "DestinationDeliveryFailures", unfit)
	}
}

// capture tries once, and a copy that is refused is gone (ASYNC-15). unfit is a reason that is known
// before trying.
func (e *asyncEvent) capture(to route, p parcel, why condition, failureMetric string, unfit error) {
	f, d := e.function, e.function.d
	if p.origin = e.origin; !p.receipt {
		p.failed = &failure{f.id, func(id string) error { return f.take(parcel{id: id, body: e.body, lineage: e.lineage}) }}
	}
	event := ledger.Event{Kind: ledger.Captured, Resource: d.idAt(to), Function: f.id, Detail: why.phrase, Rule: why.rule}
	err, rule := unfit, "ASYNC-13"
	switch {
	case err != nil:
	case d.isFIFO(to):
		err, rule = errors.New("it is FIFO, which Lambda cannot deliver to"), "ASYNC-14"
	case f.captureDenied && !to.denied:
		err, rule, event.Fault = errDenied, "ASYNC-15", backend.InjectedDenial
	default:
		err, rule = d.deliver(to, p), "ASYNC-15"
	}
	if err != nil {
		d.measure(lambdaMetrics, failureMetric, f.id, 1) // MET-5
		event.Kind, event.Rule = ledger.CaptureFailed, rule
		event.Detail += ", and " + event.Resource + " did not take it: " + err.Error()
	} else if p.receipt {
		event.Kind, event.Rule = ledger.CaptureFailed, "ASYNC-17"
		event.Detail += ", and its record was too large for " + event.Resource + " to keep the payload"
	}
	d.report(event, e.message())
}

func (d *deployment) isFIFO(a route) bool {
	switch p := d.byARN[a.arn].(type) {
	case *queue:
		return p.FIFO
	case *topic:
		return p.fifo
	}
	return false
}

// deadLetter follows ASYNC-11. An event that never ran gets the throttle's code, which is our choice (ASYNC-10).
func (e *asyncEvent) deadLetter(why condition) parcel {
	code, text := "429", "Rate Exceeded."
	if e.last != nil {
		fields, _ := plain.Value(e.last.Payload).(map[string]any)
		message, _ := fields["errorMessage"].(string)
		code, text = "200", message
	}
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorMessageBytes)], "")
	text = strings.Map(func(r rune) rune {
		if disallowed(r) {
			return -1
		}
		return r
	}, text)
	return parcel{body: e.body, attributes: attributes{
		"RequestID":    {DataType: "String", StringValue: e.id},
		"ErrorCode":    {DataType: "Number", StringValue: code},
		"ErrorMessage": {DataType: "String", StringValue: cmp.Or(text, why.name)},
	}}
}

// invocationRecord follows ASYNC-7. An event that never ran has no response in it (CONC-4).
type invocationRecord struct {
	Version        string `json:"version"`
	Timestamp      string `json:"timestamp"`
	RequestContext struct {
		RequestID   string `json:"requestId"`
		FunctionARN string `json:"functionArn"`
		Condition   string `json:"condition"`
		InvokeCount int    `json:"approximateInvokeCount"`
	} `json:"requestContext"`
	RequestPayload  json.RawMessage `json:"requestPayload,omitempty"`
	ResponseContext struct {
		StatusCode      int    `json:"statusCode"`
		ExecutedVersion string `json:"executedVersion"`
		FunctionError   string `json:"functionError,omitempty"`
	} `json:"responseContext,omitzero"`
	ResponsePayload json.RawMessage `json:"responsePayload,omitempty"`
}

func (e *asyncEvent) recordFor(to route, why condition) parcel {
	d := e.function.d
	r := invocationRecord{Version: "1.0", Timestamp: d.now.Format(millisecondTime), RequestPayload: json.RawMessage(e.body)}
	request := &r.RequestContext
	request.RequestID, request.FunctionARN, request.Condition, request.InvokeCount = e.id, e.function.arn+":$LATEST", why.name, e.runs
	outcome := "Success"
	if why != success {
		outcome = "Failure"
	}
	if e.last != nil {
		r.ResponseContext.StatusCode, r.ResponseContext.ExecutedVersion = 200, "$LATEST"
		if why != success {
			r.ResponseContext.FunctionError = "Unhandled"
		}
		r.ResponsePayload = embeddable(e.last.Payload)
	}
	body := plain.Marshal(r)
	if t, ok := d.byARN[to.arn].(*topic); ok && len(body) > t.maxBytes && d.reads(largeRecordLosesPayload) {
		r.RequestPayload, r.ResponsePayload = nil, nil
		return parcel{body: plain.Encode(r), lineage: lineage{receipt: true}}
	}
	if _, ok := d.byARN[to.arn].(*bus); ok { // ASYNC-19
		body = plain.Marshal(d.newEvent("lambda", "Lambda Function Invocation Result - "+outcome, body, []string{to.arn, request.FunctionARN}, d.now))
	}
	return parcel{body: string(body)}
}

// embeddable returns a response as JSON, which a handler's need not be.
func embeddable(payload []byte) json.RawMessage {
	switch {
	case len(payload) == 0:
		return json.RawMessage("null")
	case json.Valid(payload):
		return payload
	}
	return plain.Marshal(string(payload))
}
