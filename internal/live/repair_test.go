package live

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// putPayment writes a payment's row as the handler would.
func (r *rig) putPayment(p plain.Object) {
	r.t.Helper()
	r.Expect(r.call("oncall", "dynamodb", "PutItem", fmt.Sprintf(
		`{"TableName": "ledger", "Item": {"id": {"S": "payment#%s"}, "account": {"S": "%s"}, "amount": {"N": "%s"}}}`,
		p["paymentId"], p["account"], p["amount"]))).To(BeEmpty())
}

func (r *rig) credit(account, amount any) {
	r.t.Helper()
	r.Expect(r.call("oncall", "dynamodb", "UpdateItem", fmt.Sprintf(`{"TableName": "ledger", "Key": {"id": {"S": "account#%s"}},
		"UpdateExpression": "ADD balance :n", "ExpressionAttributeValues": {":n": {"N": "%s"}}}`, account, amount))).To(BeEmpty())
}

func TestARepairByHandIsJudgedByItsResult(t *testing.T) {
	book := func(r *rig, p plain.Object) {
		r.putPayment(p)
		r.credit(p["account"], p["amount"])
	}
	for name, c := range map[string]struct {
		// repair gets each dead letter's payment.
		repair func(*rig, plain.Object)
		// reason is empty for a pass.
		reason string
	}{
		"booked by hand": {repair: book},
		"booked by hand and redriven too": {repair: func(r *rig, p plain.Object) {
			book(r, p)
			r.invoke(p)
		}},
		"a wrong amount put right": {repair: func(r *rig, p plain.Object) {
			amount := p["amount"]
			p["amount"] = json.Number("7")
			r.invoke(p)
			r.must("skip", "by", "1m")
			r.credit(p["account"], "-7")
			p["amount"] = amount
			book(r, p)
		}},
		"the balance forgotten": {(*rig).putPayment, "^3 items worth 3775 lost"},
		"the row forgotten":     {func(r *rig, p plain.Object) { r.credit(p["account"], p["amount"]) }, "^3 items worth 3775 lost"},
		"credited by hand and redriven too": {func(r *rig, p plain.Object) {
			r.credit(p["account"], p["amount"])
			r.invoke(p)
		}, "^diverged: oncall changed Ledger .*account#acct-1.* by hand"},
		"a good row deleted": {func(r *rig, p plain.Object) {
			r.invoke(p)
			r.call("oncall", "dynamodb", "DeleteItem", `{"TableName": "ledger", "Key": {"id": {"S": "payment#pay-0001"}}}`)
		}, "^1 item worth 1250 lost"},
		"a payment that nobody made": {func(r *rig, p plain.Object) {
			r.invoke(p)
			r.putPayment(plain.Object{"paymentId": "pay-9999", "account": "acct-1", "amount": "5"})
		}, "^diverged: oncall changed Ledger .*pay-9999.* by hand"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := afterTheOutage(t, shared)
			for _, payment := range r.takeDeadLetters() {
				c.repair(r, payment)
			}
			report := r.finish()
			if c.reason == "" {
				r.Expect(report).To(And(HaveField("Reasons", BeEmpty()), HaveField("Verdict", ledger.Pass), HaveField("Ledger.Completed", 10)))
			} else {
				r.Expect(report).To(And(HaveField("Reasons", ContainElement(MatchRegexp(c.reason))), HaveField("Verdict", ledger.Fail)))
			}
		})
	}
}
