package embedded

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/stack"
)

var eventsOperations = map[string]operation{
	"PutEvents":             with((*apiCall).putEvents),
	"TestEventPattern":      with((*apiCall).testEventPattern),
	"CreateEventBus":        with((*apiCall).createEventBus),
	"DescribeEventBus":      with((*apiCall).describeEventBus),
	"UpdateEventBus":        with((*apiCall).updateEventBus),
	"ListEventBuses":        with((*apiCall).listEventBuses),
	"DeleteEventBus":        with((*apiCall).deleteEventBus),
	"PutRule":               onBus((*bus).putRule),
	"ListRules":             onBus((*bus).listRules),
	"ListRuleNamesByTarget": onBus((*bus).listRuleNamesByTarget),
	"DeleteRule":            onBus((*bus).deleteRule),
	"DescribeRule":          onRule((*rule).describe),
	"EnableRule":            onRule((*rule).enable),
	"DisableRule":           onRule((*rule).disable),
	"PutTargets":            onRule((*rule).putTargets),
	"ListTargetsByRule":     onRule((*rule).listTargets),
	"RemoveTargets":         onRule((*rule).removeTargets),
	"CreateArchive":         with((*apiCall).createArchive),
	"DescribeArchive":       with((*apiCall).describeArchive),
	"UpdateArchive":         with((*apiCall).updateArchive),
	"ListArchives":          with((*apiCall).listArchives),
	"DeleteArchive":         with((*apiCall).deleteArchive),
	"StartReplay":           with((*apiCall).requestReplay),
	"DescribeReplay":        with((*apiCall).describeReplay),
	"ListReplays":           with((*apiCall).listReplays),
	"CancelReplay":          with((*apiCall).cancelReplay),
	"TagResource":           onTags(eventsTags, addTags(errTooManyEventsTags)),
	"UntagResource":         onTags(eventsTags, removeTags),
	"ListTagsForResource":   onTags(eventsTags, listTags),
}

func noSuch(kind, name string) error {
	return badRequest("ResourceNotFoundException", "%s %s does not exist.", kind, name)
}

func alreadyExists(kind, name string) error {
	return badRequest("ResourceAlreadyExistsException", "%s %s already exists.", kind, name)
}

var errLimitExceeded = badRequest("LimitExceededException", "The requested resource exceeds the maximum number allowed.")

// invalidPattern follows EB-22, and passes nil through.
func invalidPattern(err error) error {
	if err == nil {
		return nil
	}
	return badRequest("InvalidEventPatternException", "Event pattern is not valid. Reason: %v", err)
}

var eventsName = regexp.MustCompile(`^[\w.-]+$`)

func checkName(parameter, name string, longest int) error {
	if len(name) > longest {
		return validation("1 validation error detected: Value '%s' at '%s' failed to satisfy constraint: Member must have length less than or equal to %d",
			name, strings.ToLower(parameter[:1])+parameter[1:], longest)
	}
	if !eventsName.MatchString(name) {
		return validation("%s must have from 1 to %d letters, digits, dots, hyphens or underscores.", parameter, longest)
	}
	return nil
}

// listInput is embedded in the input of every list.
type listInput struct {
	NamePrefix, NextToken string
	Limit                 int
}

func pageOf[T any](field string, all []T, name func(T) string, in listInput, show func(T) any) object {
	shown, next := page(all, name, in.NextToken, in.Limit, func(x T) any {
		return when(strings.HasPrefix(name(x), in.NamePrefix), show(x))
	})
	return withoutEmpty(object{field: shown, "NextToken": next})
}

func (c *apiCall) testEventPattern(in struct{ EventPattern, Event string }) (object, error) {
	compiled, err := pattern.Compile(in.EventPattern)
	if err != nil {
		return nil, invalidPattern(err)
	}
	if !isObject([]byte(in.Event)) {
		return nil, validation("Parameter Event is not valid.")
	}
	return object{"Result": compiled.Match([]byte(in.Event))}, nil
}

func (d *deployment) existingBus(name string) (*bus, error) {
	if b := d.busNamed(name); b != nil {
		return b, nil
	}
	return nil, cmp.Or(checkBusName(name), noSuch("Event bus", name[strings.LastIndex(name, "/")+1:]))
}

// checkBusName refuses the names that are kept for AWS's partners.
func checkBusName(name string) error {
	switch {
	case strings.HasPrefix(name, "aws."):
		return validation("EventBus name starting with 'aws.' is not valid.")
	case strings.Contains(name, "/") && !strings.HasPrefix(name, "arn:"):
		return validation("Event bus name must not contain '/'.")
	}
	return nil
}

type busSettings struct{ Name, Description string }

func (c *apiCall) createEventBus(in struct {
	busSettings
	Tags tagList
},
) (object, error) {
	if c.busNamed(in.Name) != nil {
		return nil, alreadyExists("Event bus", cmp.Or(in.Name, stack.DefaultBus))
	}
	if err := cmp.Or(checkBusName(in.Name), checkName("Name", in.Name, 256)); err != nil {
		return nil, err
	}
	given := in.Tags.tags()
	if len(given) > maxTags {
		return nil, errTooManyEventsTags
	}
	b := c.addBus(stack.Bus{Resource: c.newResource("bus", in.Name)})
	b.description, b.tags = in.Description, given
	return withoutEmpty(object{"EventBusArn": b.arn, "Description": b.description}), nil
}

func (b *bus) summary() object {
	return withoutEmpty(object{
		"Name": b.name, "Arn": b.arn, "Description": b.description, "CreationTime": when(b.name != stack.DefaultBus, epochOf(b.created)),
	})
}

func (c *apiCall) describeEventBus(in struct{ Name string }) (object, error) {
	b, err := c.existingBus(in.Name)
	if err != nil {
		return nil, err
	}
	return b.summary(), nil
}

func (c *apiCall) updateEventBus(in busSettings) (object, error) {
	b, err := c.existingBus(in.Name)
	if err != nil {
		return nil, err
	}
	b.description = in.Description
	return b.summary(), nil
}

func (c *apiCall) listEventBuses(in listInput) (object, error) {
	return pageOf("EventBuses", c.buses, nameOf, in, func(b *bus) any { return b.summary() }), nil
}

func (c *apiCall) deleteEventBus(in struct{ Name string }) (object, error) {
	switch b := c.busNamed(in.Name); {
	case b == nil:
	case b.name == stack.DefaultBus:
		return nil, validation("Cannot delete event bus default.")
	case len(b.rules) > 0:
		return nil, validation("Event bus can't be deleted since it has rules.")
	default:
		c.unregister(b)
		c.buses = without(c.buses, b)
	}
	return nil, nil
}

type eventEntry struct {
	Source, DetailType, Detail, EventBusName, TraceHeader string
	Resources                                             []string
	Time                                                  *epoch
}

// size is what an entry counts for against the limit of EB-1.
func (e eventEntry) size() int {
	const timeBytes = 14
	n := len(e.Source) + len(e.DetailType) + len(e.Detail)
	for _, r := range e.Resources {
		n += len(r)
	}
	if e.Time != nil {
		n += timeBytes
	}
	return n
}

func (c *apiCall) putEvents(in struct{ Entries []eventEntry }) (object, error) {
	size := 0
	for _, e := range in.Entries {
		size += e.size()
	}
	switch { // EB-1
	case len(in.Entries) == 0 || len(in.Entries) > maxBatchEntries:
		return nil, validation("PutEvents takes from 1 to %d entries.", maxBatchEntries)
	case size >= maxPutEventsBytes:
		return nil, errEventsTooLarge
	}
	results, failures := make([]object, len(in.Entries)), 0
	for i, given := range in.Entries {
		if err := checkEntry(given.Source, given.DetailType, given.Detail); err != nil { // EB-2
			results[i] = object{"ErrorCode": asAPIError(err).code, "ErrorMessage": err.Error()}
			failures++
			continue
		}
		at := c.now
		if given.Time != nil {
			at = given.Time.time()
		}
		e := c.newEvent(given.Source, given.DetailType, []byte(given.Detail), given.Resources, at)
		if b := c.busNamed(given.EventBusName); b != nil { // EB-4
			b.put(e, lineage{origin: e.ID}, nil)
		}
		results[i] = object{"EventId": e.ID}
	}
	return object{"FailedEntryCount": failures, "Entries": results}, nil
}
