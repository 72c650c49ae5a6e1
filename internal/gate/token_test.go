package gate

import (
	"reflect"
	"testing"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
)

// storedToken is in version 1 of the format. It must open, as fullToken, in every release.
const storedToken = "am1_7IovA5SUwW6DMAyG3yXnRFqCtmnctmmnHfoEPbjBUhGhQU4KohLvXoXSKLQg0aN9SD77__3P6aMOd_wPIZVQ76v4naUqLCGZQ8iVMWZ-ifj2if_Xnty5Hh0H3mPdeJarV3TaUYHkHoRSyTZ4ZNLQgC59v_LAzfmp-SY7ZnM_Tr6VScuVF2R5trz5T84aIDAGzUi27XRtwPrHPrYWo0LxLWFB2CK5WILxSOHsWxxV-fsR8ovtBx6zSfK3UMYA-SZ9LNtwDgfQVQdUTF8NwzUAAP__"

var fullToken = Token{Scenario: "search", Day: time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC), Schedule: schedule{
	Work: 1, Items: []int{0, malformed, 3}, Replay: "Archive", ReplayBackwards: true,
	Faults: []faults.Fault{
		faults.LoseReply().Of("o-2").In("Consumer").On("dynamodb:PutItem", "Orders").Nth(2).OnAttempt(2),
		faults.Capacity("Orders", 3, time.Second).After(time.Minute).For(time.Hour),
	},
	Settings: engine.Settings{
		Seed: 7, Parallel: 2, ColdStarts: true, ExpireRows: true, ReorderKeys: true, Turns: []int{1, 0},
		Choices: backend.Choices{MaxBatch: 2, ShortBatches: true, Shuffle: true, Reverse: true, Alternatives: []string{"EB-19"}},
	},
}}

func TestTokensOpenWhole(t *testing.T) {
	for _, text := range []string{storedToken, fullToken.String(), " " + storedToken + "\r\n"} {
		if got, err := ParseToken(text); err != nil || !reflect.DeepEqual(got, fullToken) {
			t.Errorf("%s gives %+v, %v", text, got, err)
		}
	}
}

func TestADamagedTokenIsRefused(t *testing.T) {
	for i := range len(storedToken) - 8 {
		for _, text := range []string{storedToken[:i], storedToken[:i] + storedToken[i+1:]} {
			if got, err := ParseToken(text); err == nil {
				t.Fatalf("%s gives %+v", text, got)
			}
		}
	}
	outOfRange := Token{Scenario: "sweep", Schedule: schedule{Items: []int{itemCount}}}
	if _, err := ParseToken(outOfRange.String()); err == nil {
		t.Error("an item that does not exist was accepted")
	}
}

func FuzzParseToken(f *testing.F) {
	f.Add(storedToken)
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		if again, err := ParseToken(token.String()); err != nil || again.String() != token.String() {
			t.Errorf("%+v comes back as %+v, %v", token, again, err)
		}
	})
}
