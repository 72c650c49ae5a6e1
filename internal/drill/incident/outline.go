package incident

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/ledger"
)

// listed is how many open items a page or a summary names. The JSON has them all.
const listed = 100

const caveat = "This ran on a local copy of the stack; no deployed account was touched. The tap sees HTTP only, and IAM is not enforced on a handler's calls."

// outline is a report in the words that every format shares.
type outline struct{ *Report }

// public copies the report without the secrets that handlers, players and errors may have put in it.
func (r *Report) public() outline {
	p, hide := *r, redact.With(r.Secrets)
	redacted := func(lines []string) []string {
		lines = slices.Clone(lines)
		for i := range lines {
			lines[i] = hide(lines[i])
		}
		return lines
	}
	p.Reasons, p.Notes, p.WaitingFor = redacted(r.Reasons), redacted(r.Notes), redacted(r.WaitingFor)
	p.Timeline, p.Findings = slices.Clone(r.Timeline), slices.Clone(r.Findings)
	for i, e := range p.Timeline {
		p.Timeline[i].Text, p.Timeline[i].Refused = hide(e.Text), hide(e.Refused)
	}
	for i, f := range p.Findings {
		p.Findings[i].Summary, p.Findings[i].Fix = hide(f.Summary), hide(f.Fix)
	}
	return outline{&p}
}

// Outcome is the verdict in a drill's words.
func (o outline) Outcome() string {
	return map[ledger.Verdict]string{ledger.Pass: "CLOSED", ledger.Fail: "FAILED", ledger.Inconclusive: "INCONCLUSIVE"}[o.Verdict]
}

// fact is a named figure.
type fact struct{ Name, Value string }

// Times are the incident's headline figures.
func (o outline) Times() []fact {
	or := func(seconds *float64, otherwise string) string {
		if seconds == nil {
			return otherwise
		}
		return draw.Span(*seconds)
	}
	undetected := "no alarm fired"
	if len(o.Alarms) == 0 {
		undetected = "no alarms"
	} else if slices.ContainsFunc(o.Alarms, func(a AlarmState) bool { return a.Unknown != "" }) {
		undetected = "unknown"
	}
	if o.BeganSeconds == nil {
		return []fact{{"began at", "nothing went wrong"}, {"rollback", string(o.Rollback)}}
	}
	unrecovered := "not recovered"
	if o.Ending == Interrupted || o.Ending == Broken {
		unrecovered = "unknown"
	}
	var acted *float64
	for _, e := range o.Timeline {
		if e.Kind == Action && e.Refused == "" && e.Seconds >= *o.BeganSeconds {
			acted = new(e.Seconds - *o.BeganSeconds)
			break
		}
	}
	return []fact{
		{"began at", draw.Span(*o.BeganSeconds)}, {"time to detect", or(o.DetectSeconds, undetected)},
		{"time to act", or(acted, "nobody acted")}, {"time to recover", or(o.RecoverSeconds, unrecovered)},
		{"rollback", string(o.Rollback)},
	}
}

// Cost says what was simulated, and how long that took.
func (o outline) Cost() string {
	how := "unattended"
	if o.Live {
		how = "live"
	}
	return fmt.Sprintf("%s simulated in %s, %s: %s, %s, %s backend, seed %d.", draw.Span(o.Seconds), draw.Span(o.WallSeconds), how,
		draw.Count(o.Ledger.Expected, "item"), draw.Count(o.Invocations, "invocation"), o.Backend, o.Seed)
}

// LedgerName says how far the ledger can be trusted.
func (o outline) LedgerName() string {
	if o.Reconciled {
		return "Ledger"
	}
	return "Running ledger (not reconciled)"
}

// ListedOpen returns the open items that are named, and Unlisted counts the rest.
func (o outline) ListedOpen() []ledger.Line { return o.Open[:min(len(o.Open), listed)] }

func (o outline) Unlisted() int { return len(o.Open) - len(o.ListedOpen()) }

// MalformedNote tells where the malformed items ended.
func (o outline) MalformedNote() string {
	var places []string
	counts := map[string]int{}
	for _, line := range o.Malformed {
		place := strings.TrimSuffix(string(line.Fate)+" in "+line.Place, " in ")
		if line.Fate == ledger.Lost {
			place = "dropped by the handler"
		}
		if counts[place]++; counts[place] == 1 {
			places = append(places, place)
		}
	}
	for i, place := range places {
		places[i] = draw.Count(counts[place], "malformed item") + " " + place + "."
	}
	return strings.Join(places, " ")
}

// Caveat is said in every report.
func (outline) Caveat() string { return caveat }

// Clock writes the entry's time as h:mm:ss.
func (e TimelineEntry) Clock() string { return Clock(e.Seconds) }

// Clock writes seconds from the start of a drill as h:mm:ss.
func Clock(seconds float64) string {
	d := time.Duration(seconds) * time.Second
	return fmt.Sprintf("%d:%02d:%02d", int(d.Hours()), int(d.Minutes())%60, int(d.Seconds())%60)
}

// Told is the entry's text with its count and its refusal.
func (e TimelineEntry) Told() string {
	text := e.Text
	if e.Count > 1 {
		text += fmt.Sprintf(" (%d times)", e.Count)
	}
	if e.Refused != "" {
		text += " (refused: " + e.Refused + ")"
	}
	return text
}

// String tells the failure in one sentence.
func (f CaptureFailure) String() string {
	return fmt.Sprintf("%s refused %s from %s between %s and %s (%s).", f.Destination, draw.Count(len(f.Items), "record"), f.Function,
		Clock(f.FirstSeconds), Clock(f.LastSeconds), f.Cause)
}

// String tells the finding in one line.
func (f Finding) String() string {
	items := strings.Join(f.Items[:min(len(f.Items), 3)], ", ")
	if len(f.Items) > 3 {
		items += fmt.Sprintf(" and %d more", len(f.Items)-3)
	}
	return fmt.Sprintf("%s: %s (%s)", f.Kind, f.Summary, items)
}

// Title names the alarm as players see it, and then as the template does.
func (a AlarmState) Title() string {
	if a.Name == "" || a.Name == a.Alarm {
		return a.Alarm
	}
	return a.Name + " (" + a.Alarm + ")"
}

// Fired tells when the alarm first fired.
func (a AlarmState) Fired() string {
	switch {
	case a.Unknown != "":
		return "unknown: " + a.Unknown
	case a.FiredSeconds == nil:
		return "has not fired"
	}
	return "fired at " + Clock(*a.FiredSeconds)
}
