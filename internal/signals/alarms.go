package signals

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The states of an alarm. Each starts in InsufficientData.
const (
	OK               = "OK"
	Alarm            = "ALARM"
	InsufficientData = "INSUFFICIENT_DATA"
)

const (
	// lookBack is how many periods beyond EvaluationPeriods are searched for real data points.
	// CloudWatch does not publish its number; this is the one in its guide's examples.
	lookBack = 2
	// maxSpan is the most that CloudWatch allows for Period times EvaluationPeriods.
	maxSpan = 7 * 24 * time.Hour
)

// Transition is an alarm entering a state.
type Transition struct {
	// Alarm is the logical id.
	Alarm string    `json:"alarm"`
	At    time.Time `json:"at"`
	State string    `json:"state"`
}

// Alarms evaluates the stack's alarms from the journal's start to until, and returns their changes
// of state in time order. It leaves out those for which Unsupported gives a reason.
func Alarms(s stack.Stack, j *ledger.Journal, until time.Time) []Transition {
	var all []Transition
	for _, a := range s.Alarms {
		if Unsupported(s, a) == "" {
			all = append(all, evaluate(s, a, j, until)...)
		}
	}
	slices.SortStableFunc(all, func(a, b Transition) int { return a.At.Compare(b.At) })
	return all
}

// Unsupported says why an alarm cannot be evaluated, and is empty when it can. Ask it before
// telling anyone that no alarm fired.
func Unsupported(s stack.Stack, a stack.Alarm) string {
	src := services[a.Namespace]
	switch {
	case a.Unsupported != "":
		return a.Unsupported
	case statistic(a.Statistic) == nil:
		return fmt.Sprintf("the statistic %q is not modelled", a.Statistic)
	case comparisons[a.Comparison] == nil:
		return fmt.Sprintf("the comparison %q is not modelled", a.Comparison)
	case !slices.Contains([]string{"", "missing", "ignore", "breaching", "notBreaching"}, a.TreatMissingData):
		return fmt.Sprintf("TreatMissingData cannot be %q", a.TreatMissingData)
	case a.Period <= 0 || a.Period%(10*time.Second) != 0 || a.Period > 30*time.Second && a.Period%time.Minute != 0:
		return "Period must be 10, 20, 30 or a multiple of 60 seconds"
	case a.EvaluationPeriods < 1 || a.EvaluationPeriods > int(maxSpan/a.Period):
		return "EvaluationPeriods must be at least 1 and span at most 7 days"
	case a.DatapointsToAlarm < 0 || a.DatapointsToAlarm > a.EvaluationPeriods:
		return "DatapointsToAlarm must be between 1 and EvaluationPeriods"
	case !strings.HasPrefix(a.Namespace, "AWS/"):
		return ""
	case !slices.Contains(Names(a.Namespace), a.Metric):
		return fmt.Sprintf("the metric %s %s is not modelled", a.Namespace, a.Metric)
	}
	if _, found := watched(s, a); !found {
		return fmt.Sprintf("its %s dimension names nothing in the stack", src.dimension)
	}
	return ""
}

// A point is what one period's data says.
type point byte

const (
	missing point = iota
	good
	breaching
)

// evaluate slides the alarm's periods forward a minute at a time, as CloudWatch does.
func evaluate(s stack.Stack, a stack.Alarm, j *ledger.Journal, until time.Time) []Transition {
	step := min(a.Period, time.Minute)
	stride := int(a.Period / step)
	history := (a.EvaluationPeriods + lookBack) * stride
	first := j.Start.Truncate(step).Add(-time.Duration(history-1) * step)
	points := judgePeriods(a, readings(s, a, j, first.Add(-a.Period), until), first, until, step)

	var all []Transition
	state := InsufficientData
	recent := make([]point, a.EvaluationPeriods+lookBack)
	for now := history; now < len(points); now++ {
		for age := range recent {
			recent[age] = points[now-age*stride]
		}
		// Silence from before the run began says nothing about the run.
		young := now-history+1 < a.EvaluationPeriods*stride
		if next := decide(a, recent, young); next != "" && next != state {
			state = next
			all = append(all, Transition{a.ID, first.Add(time.Duration(now) * step), state})
		}
	}
	return all
}

// judgePeriods gives a point for the period that ends at each step from first to until.
func judgePeriods(a stack.Alarm, all []reading, first, until time.Time, step time.Duration) []point {
	values := make([]float64, len(all))
	for i, s := range all {
		values[i] = s.value
	}
	summarise, breaches := statistic(a.Statistic), comparisons[a.Comparison]
	var points []point
	var low, high int
	current := missing
	for end := first; !end.After(until); end = end.Add(step) {
		before := low + high
		for high < len(all) && all[high].at.Before(end) {
			high++
		}
		for begin := end.Add(-a.Period); low < high && all[low].at.Before(begin); {
			low++
		}
		switch {
		case low+high == before: // the same readings give the same point
		case low == high:
			current = missing
		case breaches(summarise(values[low:high]), a.Threshold):
			current = breaching
		default:
			current = good
		}
		points = append(points, current)
	}
	return points
}

// decide returns the state for the points, newest first, or "" to keep the present one.
func decide(a stack.Alarm, recent []point, young bool) string {
	needed := cmp.Or(a.DatapointsToAlarm, a.EvaluationPeriods)
	var present, breaches, oldest int
	for age, p := range recent {
		if p == missing || present == a.EvaluationPeriods {
			continue
		}
		present, oldest = present+1, age
		if p == breaching {
			breaches++
		}
	}
	gaps := a.EvaluationPeriods - present
	switch {
	case breaches >= needed:
		return Alarm
	case a.TreatMissingData == "breaching" && breaches+gaps >= needed:
		if young {
			return ""
		}
		return Alarm
	case a.TreatMissingData == "breaching", a.TreatMissingData == "notBreaching", present > breaches:
		return OK
	case a.TreatMissingData == "ignore":
		return ""
	case present == 0:
		return InsufficientData
	case oldest+1 >= needed:
		// All that is known is breaching, and has been for long enough not to be premature.
		return Alarm
	}
	return ""
}
