package noise

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/stack"
)

var items = []stack.Item{{ID: "pay-1", Amount: "1250", Version: "1"}, {ID: "pay-2", Amount: "1251", Version: "2"}}

// writer is how a handler makes a value from its item, its clock and its dice.
type writer func(item stack.Item, now time.Time, dice *rand.Rand) any

var start = time.Date(2030, 12, 29, 1, 0, 7, 5e6, time.UTC)

// learn compares a run with one that is that much later.
func learn(write writer, later time.Duration, dice *rand.Rand) Masker {
	m := New(items)
	for _, item := range items {
		m.Contrast(nil).Learn("", write(item, start, dice), write(item, start.Add(later), dice))
	}
	return m
}

func token(dice *rand.Rand) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%c%c%c%c%c%c%c%c", dice.IntN(2000), dice.IntN(2000), dice.IntN(2000),
		dice.IntN(2000), dice.IntN(2000), dice.IntN(2000), dice.IntN(2000), dice.IntN(2000)))
}

var writers = map[string]writer{
	"key": func(i stack.Item, now time.Time, _ *rand.Rand) any {
		return "EVENT#" + now.Format(time.RFC3339Nano) + "#" + i.ID + "#" + i.Amount
	},
	"path": func(i stack.Item, now time.Time, _ *rand.Rand) any {
		return now.Format("in/year=2006/01/02/150405.000/") + i.Amount + ".json"
	},
	"line": func(i stack.Item, now time.Time, dice *rand.Rand) any {
		return fmt.Sprintf("%s,%s,%x,%s", now.Format(time.DateTime), i.Version, dice.Uint64(), i.Amount)
	},
	"sentence": func(i stack.Item, now time.Time, _ *rand.Rand) any {
		return fmt.Sprintf("On %s we took %s from you", now.Format("2 Jan 2006 15:04"), i.Amount)
	},
	"token": func(i stack.Item, _ time.Time, dice *rand.Rand) any {
		return "<Ref>" + token(dice) + "</Ref><Amt>" + i.Amount + "</Amt>"
	},
	"members": func(i stack.Item, now time.Time, _ *rand.Rand) any {
		return map[string]any{now.Format(time.DateOnly): json.Number(i.Amount), "at": json.Number(fmt.Sprint(now.Unix()))}
	},
}

const farOff = 403*24*time.Hour + 13*time.Hour + 17*time.Minute + 23337*time.Millisecond

func TestWhatMovesIsMaskedAndAnAmountBesideItIsNot(t *testing.T) {
	for name, write := range writers {
		for seed := range uint64(200) {
			dice := rand.New(rand.NewPCG(seed, 0))
			m := learn(write, farOff, dice)
			masked := func(item stack.Item) string {
				return fmt.Sprint(m.Mask("", write(item, start.Add(time.Duration(dice.Int64N(int64(96*time.Hour)))), dice), nil))
			}
			doubled := items[0]
			doubled.Amount = "2500"
			if one, again, wrong := masked(items[0]), masked(items[0]), masked(doubled); one != again || one == wrong {
				t.Fatalf("%s, seed %d: %s, again %s, and doubled %s", name, seed, one, again, wrong)
			}
		}
	}
}

func TestATimeIsMaskedWholeThoughOnlyItsSecondsWereSeenToMove(t *testing.T) {
	m := learn(writers["key"], 1337*time.Millisecond, nil)
	nextYear := m.Mask("", writers["key"](items[0], start.Add(100*time.Hour), nil), nil)
	if want := "EVENT#<noise>#pay-1#1250"; nextYear != want {
		t.Errorf("got %s, want %s", nextYear, want)
	}
}

func TestWhatNeverMovedStaysBesideWhatDid(t *testing.T) {
	m := learn(func(_ stack.Item, now time.Time, _ *rand.Rand) any { return now.Format(time.RFC3339) }, farOff, nil)
	m.Contrast(nil).Learn("", "PROFILE-V2-CURRENT", "PROFILE-V2-CURRENT")
	for _, text := range []string{"PROFILE-V2-CURRENT", "UNKNOWN", "0", "ORDER#pay-1", "failed at 2031-01-01"} {
		if got := m.Mask("", text, nil); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestOnlyWhatCountsReceivesIsNoiseOnASecondOne(t *testing.T) {
	for _, c := range []struct {
		first, second string
		want          bool
	}{
		{"1", "2", true}, {"0", "1", true}, {"false", "true", true}, {"try01", "try02", true},
		{"500", "1000", false}, {"500", "501", false}, {"PAID", "SKIPPED", false}, {"paid 1", "lost 2", false},
	} {
		if CountsReceives(c.first, c.second) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func FuzzLearnAndMask(f *testing.F) {
	f.Add("at 01:00:07, pay-1: 1250", "at 14:17:30.5, pay-1: 1250")
	f.Add("0 "+strings.Repeat("\x9c", 4000), "<.0F5\xd6 ")
	f.Fuzz(func(t *testing.T, a, b string) {
		m := New(items)
		m.Contrast(nil).Learn("", a, b)
		masked := m.Mask("", a, nil).(string)
		if got, want := m.Names().In(masked), m.Names().In(a); len(got) < len(want) {
			t.Errorf("%q hides a work id of %q", masked, a)
		}
	})
}

func TestBase64sPaddingIsPartOfTheNoise(t *testing.T) {
	m := New(items)
	m.Contrast(nil).Learn("", "YTJiNmMyMTItYTk4OSA=", "ODE1NzEwYzItZjMzMCA=")
	if got := m.Mask("", "MGMyY2I3MDM5MzkzIDEw", nil); got != mark {
		t.Errorf("got %q", got)
	}
}
