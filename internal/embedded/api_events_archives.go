package embedded

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const day = 24 * time.Hour

func (d *deployment) archiveNamed(name string) (*archive, error) {
	if a := first(d.archives, func(a *archive) bool { return a.Name == name }); a != nil {
		return a, nil
	}
	return nil, noSuch("Archive", name)
}

type archiveSettings struct {
	ArchiveName               string
	Description, EventPattern *string
	RetentionDays             *int
}

func (a *archive) change(in archiveSettings) (object, error) {
	days := valueOr(in.RetentionDays, int(a.Retention/day))
	if err := between("RetentionDays", days, 0, int(math.MaxInt64/day)); err != nil {
		return nil, err
	}
	if err := a.pattern.set(valueOr(in.EventPattern, a.pattern.text)); err != nil {
		return nil, invalidPattern(err)
	}
	a.Retention, a.description = time.Duration(days)*day, valueOr(in.Description, a.description)
	return object{"ArchiveArn": a.ARN(), "State": "ENABLED", "CreationTime": epochOf(a.created)}, nil
}

func (c *apiCall) createArchive(in struct {
	archiveSettings
	EventSourceARN string
},
) (object, error) {
	b, err := c.existingBus(in.EventSourceARN)
	if err := cmp.Or(checkName("ArchiveName", in.ArchiveName, 48), err); err != nil {
		return nil, err
	}
	if _, err := c.archiveNamed(in.ArchiveName); err == nil {
		return nil, alreadyExists("Archive", in.ArchiveName)
	}
	a := &archive{Archive: stack.Archive{Resource: c.newResource("archive", in.ArchiveName)}, bus: b, created: c.now}
	output, err := a.change(in.archiveSettings)
	if err == nil {
		a.attach()
	}
	return output, err
}

func (c *apiCall) updateArchive(in archiveSettings) (object, error) {
	if in == (archiveSettings{ArchiveName: in.ArchiveName}) {
		return nil, validation("At least one of EventPattern, RetentionDays or Description must be provided.")
	}
	a, err := c.archiveNamed(in.ArchiveName)
	if err != nil {
		return nil, err
	}
	return a.change(in)
}

func (a *archive) summary() object {
	events, size := a.available(), 0
	for _, e := range events {
		size += e.size
	}
	return withoutEmpty(object{
		"ArchiveName": a.Name, "ArchiveArn": a.ARN(), "EventSourceArn": a.bus.arn, "Description": a.description,
		"EventPattern": a.pattern.text, "State": "ENABLED", "RetentionDays": int(a.Retention / day),
		"EventCount": len(events), "SizeBytes": size, "CreationTime": epochOf(a.created),
	})
}

func (c *apiCall) describeArchive(in struct{ ArchiveName string }) (object, error) {
	a, err := c.archiveNamed(in.ArchiveName)
	if err != nil {
		return nil, err
	}
	return a.summary(), nil
}

// sourcedListInput is the input of a list of archives or replays.
type sourcedListInput struct {
	listInput
	EventSourceARN, State string
}

func (in sourcedListInput) filter(summary object) any {
	has := func(field, wanted string) bool { return wanted == "" || summary[field] == wanted }
	return when(has("EventSourceArn", in.EventSourceARN) && has("State", in.State), summary)
}

func (c *apiCall) listArchives(in sourcedListInput) (object, error) {
	if len(without([]string{in.State, in.EventSourceARN, in.NamePrefix}, "")) > 1 {
		return nil, validation("At most one filter is allowed for ListArchives. Use either : State, EventSourceArn, or NamePrefix.")
	}
	if _, err := c.existingBus(in.EventSourceARN); err != nil {
		return nil, err
	}
	return pageOf("Archives", c.archives, func(a *archive) string { return a.Name }, in.listInput,
		func(a *archive) any { return in.filter(a.summary()) }), nil
}

func (c *apiCall) deleteArchive(in struct{ ArchiveName string }) (object, error) {
	a, err := c.archiveNamed(in.ArchiveName)
	if err == nil {
		c.archives = without(c.archives, a)
		a.bus.rules = slices.DeleteFunc(a.bus.rules, func(r *rule) bool { return r.archive == a })
	}
	return nil, err
}

// requestReplay follows EB-13 and EB-14.
func (c *apiCall) requestReplay(in struct {
	ReplayName, Description, EventSourceARN string
	EventStartTime, EventEndTime            epoch
	Destination                             struct {
		ARN        string
		FilterARNs []string
	}
},
) (object, error) {
	a := first(c.archives, func(a *archive) bool { return a.ARN() == in.EventSourceARN })
	if a == nil {
		return nil, validation("Parameter EventSourceArn is not valid. Reason: Archive %s does not exist.", in.EventSourceARN)
	}
	b, err := c.existingBus(in.Destination.ARN)
	if err := cmp.Or(checkName("ReplayName", in.ReplayName, 64), err); err != nil {
		return nil, err
	}
	if b != a.bus {
		return nil, validation("Parameter Destination.Arn is not valid. Reason: Cross event bus replay is not permitted.")
	}
	for _, arn := range in.Destination.FilterARNs {
		if !slices.ContainsFunc(b.rules, func(r *rule) bool { return r.arn == arn }) {
			return nil, validation("Parameter Destination.FilterArns is not valid. Reason: %s is not a rule of the event bus.", arn)
		}
	}
	r := &replay{
		name: in.ReplayName, description: in.Description, archive: a,
		from: in.EventStartTime.time(), to: in.EventEndTime.time(), ruleARNs: in.Destination.FilterARNs,
	}
	if err := c.startReplay(r); err != nil {
		return nil, err
	}
	return object{"ReplayArn": r.arn(), "State": r.state, "ReplayStartTime": epochOf(r.started)}, nil
}

func (r *replay) arn() string {
	return "arn:aws:events:" + stack.Region + ":" + stack.Account + ":replay/" + r.name
}

func (r *replay) summary() object {
	return withoutEmpty(object{
		"ReplayName": r.name, "ReplayArn": r.arn(), "Description": r.description, "State": r.state, "EventSourceArn": r.archive.ARN(),
		"Destination":    withoutEmpty(object{"Arn": r.archive.bus.arn, "FilterArns": when(len(r.ruleARNs) > 0, r.ruleARNs)}),
		"EventStartTime": epochOf(r.from), "EventEndTime": epochOf(r.to), "EventLastReplayedTime": epochOf(r.lastReplayed),
		"ReplayStartTime": epochOf(r.started), "ReplayEndTime": epochOf(r.ended),
	})
}

func (d *deployment) replayNamed(name string) (*replay, error) {
	if r := first(d.replays, func(r *replay) bool { return r.name == name }); r != nil {
		return r, nil
	}
	return nil, noSuch("Replay", name)
}

func (c *apiCall) describeReplay(in struct{ ReplayName string }) (object, error) {
	r, err := c.replayNamed(in.ReplayName)
	if err != nil {
		return nil, err
	}
	return r.summary(), nil
}

func (c *apiCall) listReplays(in sourcedListInput) (object, error) {
	return pageOf("Replays", c.replays, func(r *replay) string { return r.name }, in.listInput,
		func(r *replay) any { return in.filter(r.summary()) }), nil
}

func (c *apiCall) cancelReplay(in struct{ ReplayName string }) (object, error) {
	r, err := c.replayNamed(in.ReplayName)
	if err != nil {
		return nil, err
	}
	if !r.active() { // EB-15
		return nil, badRequest("IllegalStatusException", "Replay %s is not in a valid state for this operation.", r.name)
	}
	r.state = stateCancelling
	return object{"ReplayArn": r.arn(), "State": r.state}, nil
}
