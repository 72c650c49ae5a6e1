package config

import (
	"strings"
	"testing"

	"github.com/aftermath/aftermath/stack"
)

const workflow = `work:
  - group: orderId
    unique: [paymentId]
    steps:
      - {to: Orders, sample: {eventId: e-1, orderId: o-1, paymentId: p-1}, id: eventId}
      - {to: News, sample: {eventId: e-2, order: o-1}, group: order}
`

func TestStepsMayEnterAtDifferentPlaces(t *testing.T) {
	app := mustLoad(t, withConfig(workflow).write(t))
	same(t, app.Work, []stack.Work{{Steps: []stack.Work{
		{
			To: "Orders", Sample: []byte(`{"eventId":"e-1","orderId":"o-1","paymentId":"p-1"}`),
			ID: "eventId", Group: "orderId", Unique: []string{"paymentId"},
		},
		{To: "News", Sample: []byte(`{"eventId":"e-2","order":"o-1"}`), ID: "eventId", Group: "order"},
	}}})
	same(t, ids(app.Stack.Functions), []string{"Consumer", "Mailer"})
	same(t, validate(t, workflow), nil)
}

func TestStepsNeedNoIDOfTheirOwn(t *testing.T) {
	app := mustLoad(t, withConfig(`work:
  - to: Orders
    group: orderId
    steps:
      - {sample: {orderId: o-1, customerId: c-1}}
      - {sample: {orderId: o-1, type: cancelled}, id: orderId}
`).write(t))
	for _, step := range app.Samples() {
		same(t, []string{step.To, step.ID}, []string{"Orders", ""})
	}
}

func TestBadStepsAreExplained(t *testing.T) {
	for _, c := range []struct{ right, wrong, want string }{
		{"order: o-1", "order: o-2", `:6: the steps must be of one entity, but order is "o-2" here and "o-1" in step 1`},
		{"e-2", "e-1", `:6: step 1 has the work id "e-1" too`},
		{"- group: orderId\n   ", "-", ":4: steps need `group:`"},
		{", group: order}", "}", `the sample has no "orderId"`},
		{"to: News, ", "", `:6: an entry of work needs a value for "to"`},
		{"to: News", "to: Parked", ":6: work sent to Parked reaches no function"},
		{"group: order}", "steps: []}", ":6: a step cannot have steps"},
		{"      - {to: News", "#", "steps needs from 2 to 12 entries, not 1"},
		{"unique: [paymentId]", "sample: {a: 1}", ":3: an entry has either a sample or steps"},
		{"[paymentId]", "[payment]", `:3: no step's sample has "payment"`},
	} {
		_, err := Load(withConfig(strings.Replace(workflow, c.right, c.wrong, 1)).write(t))
		wantError(t, err, c.want)
	}
}

func TestUniqueNamesFieldsOfTheSample(t *testing.T) {
	same(t, mustLoad(t, withConfig(minimal+"    unique: account\n").write(t)).Work[0].Unique, []string{"account"})
	_, err := Load(withConfig(minimal + "    unique: [acount]\n").write(t))
	wantError(t, err, `:5: the sample has no "acount"; did you mean "account"?`)
}
