package cloudwatch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	groupPrefix = "/aws/lambda/"
	maxGroups   = 50
	maxEvents   = 10_000
)

// logEvent is a line of a function's log.
type logEvent struct {
	id      string
	at      time.Time
	message string
}

// stream names the one stream that each function has.
func (r reader) stream() string { return r.journal.Start.Format("2006/01/02") + "/[$LATEST]aftermath" }

func (r reader) describeLogGroups() (object, error) {
	var groups []any
	for _, f := range r.stack.Functions {
		if name := groupPrefix + f.Name; !f.External && strings.HasPrefix(name, plain.Text(r.input, "logGroupNamePrefix")) {
			groups = append(groups, object{
				"logGroupName": name, "creationTime": r.journal.Start.UnixMilli(),
				"arn": fmt.Sprintf("arn:aws:logs:%s:%s:log-group:%s:*", stack.Region, stack.Account, name),
			})
		}
	}
	return r.page("logGroups", groups, "limit", "nextToken", maxGroups)
}

// events returns the group's lines within the call's times. An invocation's lines come together when
// it ends, so a list only ever grows at its end, and a position in it makes a token.
func (r reader) events() (events []logEvent, err error) {
	i := slices.IndexFunc(r.stack.Functions, func(f stack.Function) bool { return groupPrefix+f.Name == r.input["logGroupName"] })
	if i < 0 {
		return nil, &apiError{"ResourceNotFoundException", "The specified log group does not exist."}
	}
	var ended []*ledger.Invocation
	for n, inv := range r.journal.Invocations {
		if inv.Function == r.stack.Functions[i].ID && inv.EndSeq > 0 && inv.Ending != ledger.Throttled {
			ended = append(ended, &r.journal.Invocations[n])
		}
	}
	slices.SortFunc(ended, func(a, b *ledger.Invocation) int { return a.EndSeq - b.EndSeq })
	from, _ := number(r.input["startTime"])
	until, bounded := number(r.input["endTime"])
	for _, inv := range ended {
		if at := float64(inv.End.UnixMilli()); at < from || bounded && at > until {
			continue
		}
		for n, line := range linesOf(inv) {
			events = append(events, logEvent{fmt.Sprintf("%d%04d", inv.EndSeq, n), inv.End, line + "\n"})
		}
	}
	return events, nil
}

// linesOf frames a handler's output as Lambda does.
func linesOf(inv *ledger.Invocation) []string {
	lines := append([]string{"START RequestId: " + inv.RequestID + " Version: $LATEST"}, inv.Logs...)
	report := fmt.Sprintf("REPORT RequestId: %s\tDuration: %.2f ms", inv.RequestID, inv.End.Sub(inv.Start).Seconds()*1000)
	switch inv.Ending {
	case ledger.TimedOut:
		report += "\tStatus: timeout"
	case ledger.Crashed:
		report += "\tStatus: error\tError Type: " + cmp.Or(plain.Text(plain.DecodeObject([]byte(inv.Response)), "errorType"), "Runtime.ExitError")
	}
	return append(lines, "END RequestId: "+inv.RequestID, report)
}

func (r reader) describeLogStreams() (object, error) {
	events, err := r.events()
	var streams []any
	if len(events) > 0 && strings.HasPrefix(r.stream(), plain.Text(r.input, "logStreamNamePrefix")) {
		first, last := events[0].at.UnixMilli(), events[len(events)-1].at.UnixMilli()
		streams = []any{object{"logStreamName": r.stream(), "creationTime": first, "firstEventTimestamp": first, "lastEventTimestamp": last}}
	}
	return object{"logStreams": streams}, err
}

func (r reader) filterLogEvents() (object, error) {
	matches, err := compileFilter(plain.Text(r.input, "filterPattern"))
	if err != nil {
		return nil, err
	}
	events, err := r.events()
	if err != nil {
		return nil, err
	}
	names := plain.List(r.input, "logStreamNames")
	named := len(names) == 0 || slices.Contains(names, any(r.stream()))
	if !named || !strings.HasPrefix(r.stream(), plain.Text(r.input, "logStreamNamePrefix")) {
		events = nil
	}
	var found []any
	for _, e := range events {
		if matches(e.message) {
			found = append(found, object{
				"logStreamName": r.stream(), "eventId": e.id, "message": e.message,
				"timestamp": e.at.UnixMilli(), "ingestionTime": e.at.UnixMilli(),
			})
		}
	}
	return r.page("events", found, "limit", "nextToken", maxEvents)
}

// getLogEvents pages both ways. At either end it gives back the token that it was given.
func (r reader) getLogEvents() (object, error) {
	events, err := r.events()
	if err != nil {
		return nil, err
	}
	if r.input["logStreamName"] != r.stream() {
		return nil, &apiError{"ResourceNotFoundException", "The specified log stream does not exist."}
	}
	limit := maxEvents
	if n, given := number(r.input["limit"]); given && n >= 1 && n < maxEvents {
		limit = int(n)
	}
	token := "b/" + strconv.Itoa(len(events))
	if r.input["startFromHead"] == true {
		token = "f/0"
	}
	direction, digits, _ := strings.Cut(cmp.Or(plain.Text(r.input, "nextToken"), token), "/")
	at, err := strconv.Atoi(digits)
	if err != nil || at < 0 || at > len(events) {
		return nil, errors.New("the nextToken is not valid")
	}
	from, to := max(0, at-limit), at
	if direction == "f" {
		from, to = at, min(at+limit, len(events))
	}
	var found []any
	for _, e := range events[from:to] {
		found = append(found, object{"timestamp": e.at.UnixMilli(), "ingestionTime": e.at.UnixMilli(), "message": e.message})
	}
	return object{"events": found, "nextBackwardToken": "b/" + strconv.Itoa(from), "nextForwardToken": "f/" + strconv.Itoa(to)}, nil
}

var term = regexp.MustCompile(`([?-]?)(?:"([^"]*)"|(\S+))`)

// compileFilter reads a pattern of terms. All plain ones must be in a line, and none that follows a -.
// Those that follow a ? count only by themselves, and then any one will do.
func compileFilter(pattern string) (func(string) bool, error) {
	if pattern = strings.TrimSpace(pattern); strings.IndexAny(pattern, "{[%") == 0 {
		return nil, unsupported("JSON, space-delimited or regular-expression filter patterns: use terms")
	}
	terms := map[string][]string{}
	for _, match := range term.FindAllStringSubmatch(pattern, -1) {
		terms[match[1]] = append(terms[match[1]], match[2]+match[3])
	}
	return func(line string) bool {
		has := func(term string) bool { return strings.Contains(line, term) }
		if terms[""] == nil && terms["-"] == nil && terms["?"] != nil {
			return slices.ContainsFunc(terms["?"], has)
		}
		return !slices.ContainsFunc(terms["-"], has) && !slices.ContainsFunc(terms[""], func(term string) bool { return !has(term) })
	}, nil
}
