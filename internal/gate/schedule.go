package gate

import (
	"fmt"
	"strings"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/engine"
)

// Among a schedule's items, malformed stands for a body that no handler could act on, and wait for a pause
// in which the steps so far are dealt with.
const (
	malformed = -1
	wait      = -2
)

// schedule is all that decides one run. Repro tokens hold it, so its JSON form is a stored format.
type schedule struct {
	// Work is an index into the app's work, and Items are indexes into the copies of its sample.
	Work  int   `json:"work,omitempty"`
	Items []int `json:"items"`
	// Step is the step of a workflow at which the run is aimed. For its Items, see indexOf.
	Step     int             `json:"step,omitempty"`
	Faults   []faults.Fault  `json:"faults,omitempty"`
	Settings engine.Settings `json:"settings,omitzero"`
	// Replay names an archive to replay once the items have settled.
	Replay          string `json:"replay,omitempty"`
	ReplayBackwards bool   `json:"backwards,omitempty"`
}

// condition is a part of a schedule that is not a fault.
type condition struct {
	text   string
	rarity int
	// without takes it out of a schedule.
	without func(*schedule)
}

func (s schedule) conditions() []condition {
	var all []condition
	add := func(when bool, text string, rarity int, without func(*schedule)) {
		if when {
			all = append(all, condition{text, rarity, without})
		}
	}
	set, choices := s.Settings, s.Settings.Choices
	add(s.Replay != "", "a replay of "+s.Replay, 3, func(s *schedule) { s.Replay, s.ReplayBackwards = "", false })
	add(s.ReplayBackwards, "replayed newest first", 1, func(s *schedule) { s.ReplayBackwards = false })
	add(set.ColdStarts, "a new process for every invocation", 1, func(s *schedule) { s.Settings.ColdStarts = false })
	add(set.ExpireRows, "rows deleted as soon as their TTL passes", 1, func(s *schedule) { s.Settings.ExpireRows = false })
	add(set.BeforeMidnight > 0, fmt.Sprintf("sent %s before midnight UTC", set.BeforeMidnight), 2, func(s *schedule) { s.Settings.BeforeMidnight = 0 })
	add(set.ReorderKeys, "resent with its JSON keys in another order", 1, func(s *schedule) { s.Settings.ReorderKeys = false })
	add(len(set.Turns) > 0, fmt.Sprintf("calls taken in the turns %v", set.Turns), 0, func(s *schedule) { s.Settings.Turns = nil })
	add(choices.MaxBatch > 0, fmt.Sprintf("batches of at most %d", choices.MaxBatch), 1, func(s *schedule) { s.Settings.Choices.MaxBatch = 0 })
	add(choices.ShortBatches, "batches of varying size", 1, func(s *schedule) { s.Settings.Choices.ShortBatches = false })
	add(choices.Shuffle, "delivered in a shuffled order", 2, func(s *schedule) { s.Settings.Choices.Shuffle = false })
	add(len(choices.Alternatives) > 0, "the other reading of "+strings.Join(choices.Alternatives, ", "), 5,
		func(s *schedule) { s.Settings.Choices.Alternatives = nil })
	add(s.overtaking() != "", s.overtaking(), 2, func(s *schedule) { s.Items = inOrder(s.Items) })
	for i, index := range s.Items {
		add(index == malformed, "a malformed body", 2, nil)
		add(i > 0 && index != wait && index == s.Items[i-1], "an item sent twice in a row", 4, nil)
	}
	return all
}

// describe lists what the schedule does to its items.
func (s schedule) describe() []string {
	var all []string
	for _, f := range s.Faults {
		all = append(all, f.String())
	}
	for _, c := range s.conditions() {
		all = append(all, c.text)
	}
	return all
}

// rarity adds up how unusual its parts are. It is 0 when nothing goes wrong.
func (s schedule) rarity() int {
	total := 0
	for _, f := range s.Faults {
		total += f.Behaviour().Rarity
	}
	for _, c := range s.conditions() {
		total += c.rarity
	}
	return total
}
