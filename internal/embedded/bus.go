package embedded

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxPutEventsBytes = 1 << 20 // EB-1
	// longestTargetWait lets the 185 retries of EB-7 span about a day.
	longestTargetWait = 10 * time.Minute
)

type bus struct {
	receiverBase
	description string
	rules       []*rule
}

type rule struct {
	bus               *bus
	id, name, arn     string
	description, role string
	pattern           optionalPattern
	disabled          bool
	targets           []*ruleTarget
	tags              tags
	// archive is set on the rule that AWS manages for one. It is only shown: the archive takes its own events.
	archive *archive
}

type ruleTarget struct {
	stack.Target
	to, deadLetter route
	role           string
	input          inputShaper
}

// busEvent follows EB-5.
type busEvent struct {
	Version    string          `json:"version"`
	ID         string          `json:"id"`
	DetailType string          `json:"detail-type"`
	Source     string          `json:"source"`
	Account    string          `json:"account"`
	Time       time.Time       `json:"time"`
	Region     string          `json:"region"`
	Resources  []string        `json:"resources"`
	ReplayName string          `json:"replay-name,omitempty"`
	Detail     json.RawMessage `json:"detail"`
	// at is Time before it is cut to whole seconds.
	at time.Time
	// forwarded is set on an event that came from another bus.
	forwarded bool
}

func (d *deployment) newEvent(source, detailType string, detail []byte, resources []string, at time.Time) busEvent {
	return busEvent{
		Version: "0", ID: d.newID(), DetailType: detailType, Source: source, Account: stack.Account,
		Time: at.UTC().Truncate(time.Second), Region: stack.Region, Resources: append([]string{}, resources...), Detail: detail, at: at,
	}
}

func (d *deployment) addBus(spec stack.Bus) *bus {
	spec.Resource = named(spec.Resource)
	b := &bus{receiverBase: d.newBase(spec.Resource, spec.ARN())}
	d.buses = append(d.buses, b)
	d.register(b)
	return b
}

// busNamed takes a name, an ARN or nothing for the default bus, and returns nil when there is none.
func (d *deployment) busNamed(name string) *bus {
	if _, rest, isARN := strings.Cut(name, ":event-bus/"); isARN {
		name = rest
	}
	b, _ := d.byARN[stack.Bus{Resource: stack.Resource{Name: cmp.Or(name, stack.DefaultBus)}}.ARN()].(*bus)
	return b
}

func (b *bus) newRule(r stack.Resource) *rule {
	arn := stack.Rule{Resource: r}.ARN(stack.Bus{Resource: stack.Resource{Name: b.name}})
	return &rule{bus: b, tags: tags{}, id: r.ID, name: r.Name, arn: arn}
}

func (d *deployment) addRule(spec stack.Rule) error {
	b, err := find[*bus](d, "bus", cmp.Or(spec.Bus, stack.DefaultBus))
	if err != nil {
		return err
	}
	r := b.newRule(named(spec.Resource))
	r.disabled = spec.Disabled
	if err := r.pattern.set(spec.Pattern); err != nil {
		return err
	}
	for _, t := range spec.Targets {
		added, err := newTarget(t, d.routeTo(t.Destination), d.routeTo(t.DeadLetter))
		if err != nil {
			return fmt.Errorf("target %s: %w", t.ID, err)
		}
		r.targets = append(r.targets, added)
	}
	b.rules = append(b.rules, r)
	return nil
}

func newTarget(spec stack.Target, to, deadLetter route) (*ruleTarget, error) {
	spec.MaxAge = cmp.Or(spec.MaxAge, stack.DefaultTargetMaxAge)
	input, err := newInputShaper(spec)
	return &ruleTarget{Target: spec, to: to, deadLetter: deadLetter, input: input}, err
}

// checkEntry follows EB-3.
func checkEntry(source, detailType, detail string) error {
	for _, field := range []struct{ name, value string }{{"Source", source}, {"DetailType", detailType}, {"Detail", detail}} {
		if field.value == "" {
			return badRequest("InvalidArgument", "Parameter %[1]s is not valid. Reason: %[1]s is a required argument.", field.name)
		}
	}
	if !isObject([]byte(detail)) {
		return badRequest("MalformedDetail", "Detail is malformed.")
	}
	return nil
}

// submit takes the body of a backend.Submission.
func (b *bus) submit(body string) (string, error) {
	var given busEvent
	if err := json.Unmarshal([]byte(body), &given); err != nil {
		return "", fmt.Errorf("an event is a JSON object with source, detail-type and detail: %w", err)
	}
	if err := checkEntry(given.Source, given.DetailType, string(given.Detail)); err != nil {
		return "", err
	}
	if len(body) >= maxPutEventsBytes {
		return "", errEventsTooLarge
	}
	e := b.d.newEvent(given.Source, given.DetailType, given.Detail, given.Resources, b.d.now)
	b.put(e, lineage{origin: e.ID}, nil)
	return e.ID, nil
}

var errEventsTooLarge = validation("Total size of the entries in the request is over the limit.")

// take accepts a whole event, from another bus or from a function.
func (b *bus) take(p parcel) error {
	var e busEvent
	if json.Unmarshal([]byte(p.body), &e) != nil || !isObject(e.Detail) {
		return validation("a bus takes only whole events")
	}
	if len(e.Detail) >= maxPutEventsBytes {
		return errEventsTooLarge
	}
	e.ID, e.at, e.forwarded = cmp.Or(p.id, e.ID), e.Time, p.fromRule
	b.put(e, p.lineage, nil)
	return nil
}

// put hands an event to the archives and the matching rules: all of them, or only those with the given ARNs.
func (b *bus) put(e busEvent, from lineage, only []string) {
	text := plain.Marshal(e)
	fields := plain.Value(text)
	p := parcel{id: e.ID, body: string(text), lineage: from}
	for _, a := range b.d.archives {
		if a.bus == b && e.ReplayName == "" && a.pattern.matches(fields) { // EB-11
			a.keep(e, p)
		}
	}
	matched := false
	for _, r := range b.rules {
		// EB-14, EB-26. A rule without a pattern runs on a schedule, and matches no event.
		leftOut := len(only) > 0 && !slices.Contains(only, r.arn)
		if r.disabled || leftOut || r.pattern.compiled == nil || !r.pattern.matches(fields) {
			continue
		}
		for _, t := range r.targets {
			matched = true
			b.fire(r, t, p, e.forwarded)
		}
	}
	if !matched {
		b.unmatched(p, "no rule of the bus sends it anywhere", "EB-20")
	}
}

func (b *bus) fire(r *rule, t *ruleTarget, event parcel, forwarded bool) {
	d := b.d
	d.measure(eventsMetrics, "Invocations", r.id, 1)
	input, err := t.input.shape(event.body, r, d.now)
	if _, toBus := d.byARN[t.to.arn].(*bus); toBus && forwarded {
		err = errForwarded
	}
	v := &delivery{
		from: &b.receiverBase, to: t.to, messageID: event.id, deadLetter: t.deadLetter,
		parcel: parcel{body: input, group: t.Group, fromRule: true, lineage: event.lineage},
		policy: retryPolicy{t.Retries, t.MaxAge, longestTargetWait, "EB-8"},
		giveUp: func(v *delivery, cause error) parcel {
			d.measure(eventsMetrics, "FailedInvocations", r.id, 1)
			letter := parcel{body: event.body, attributes: d.targetErrorAttributes(r, v, cause)} // EB-23
			switch {
			case errors.Is(cause, errInvalidJSON):
				letter.body, v.policy.rule = input, "EB-25"
			case errors.Is(cause, errUnavailable):
				v.policy.rule = "EB-7"
			case errors.Is(cause, errForwarded):
				v.policy.rule = "EB-28"
			}
			return letter
		},
		captured: func() { d.measure(eventsMetrics, "InvocationsSentToDlq", r.id, 1) },
	}
	if err != nil {
		v.fail(err)
		return
	}
	v.begin()
}

// targetErrorAttributes follows EB-9, EB-23 and EB-24.
func (d *deployment) targetErrorAttributes(r *rule, v *delivery, cause error) attributes {
	values := map[string]string{"RULE_ARN": r.arn, "TARGET_ARN": v.to.arn, "ERROR_MESSAGE": cause.Error()}
	missing, denied, service := errors.Is(cause, errMissing), errors.Is(cause, errDenied), serviceOf(v.to.arn)
	switch {
	case missing && service != "lambda", denied && service == "sqs" && d.reads(deniedQueueIsMissing):
		values["ERROR_CODE"] = "NO_RESOURCE"
	case missing, denied:
		values["ERROR_CODE"] = "NO_PERMISSIONS"
	case errors.Is(cause, errInvalidJSON):
		values["ERROR_CODE"], values["ERROR_MESSAGE"] = "INVALID_JSON", "Invalid input for target."
	case errors.Is(cause, errForwarded):
		values["ERROR_CODE"] = "THIRD_ACCOUNT_HOP_DETECTED"
	case errors.Is(cause, errUnavailable):
		values["ERROR_CODE"], values["RETRY_ATTEMPTS"] = "ERROR_FROM_TARGET", strconv.Itoa(v.retries)
		values["EXHAUSTED_RETRY_CONDITION"] = "MaximumEventAgeInSeconds"
		if v.retries == v.policy.retries {
			values["EXHAUSTED_RETRY_CONDITION"] = "MaximumRetryAttempts"
		}
	default:
		values["ERROR_CODE"] = "INVALID_PARAMETER"
	}
	return stringAttributes(values)
}
