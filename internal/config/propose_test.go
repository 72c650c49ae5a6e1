package config

import (
	"testing"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

func TestProposedWorkID(t *testing.T) {
	for sample, want := range map[string]string{
		`{traceId: t, customerId: c, orderId: o}`:                  "orderId",
		`{orderId: o, idempotency_key: k}`:                         "idempotency_key",
		`{customer: {id: c}, payment: {id: p}}`:                    "payment.id",
		`{lines: [{lineId: l}], bookingRef: b}`:                    "bookingRef",
		`{userId: u, valid: true}`:                                 "userId",
		`{Records: [{s3: {object: {key: a.csv}}}]}`:                "Records.0.s3.object.key",
		`{source: s, detail-type: d, id: e, detail: {rideId: r}}`:  "detail.rideId",
		`{TopicArn: t, MessageId: m, Message: '{"orderId": "o"}'}`: "Message.orderId",
		`{phoneNumber: "1", correlationId: c, n: 1}`:               "",
	} {
		n, _ := yamlfile.Parse("s", []byte(sample))
		if got := proposeID(n); got != want {
			t.Errorf("%s: got %q, want %q", sample, got, want)
		}
	}
}
