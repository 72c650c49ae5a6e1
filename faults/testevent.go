package faults

var testEvent = Define("test-event", Behaviour{
	Story: "S3 sent its test event, which has no records", Rarity: 2,
	While: JustConfigured,
})

// TestEvent makes each bucket send its queues and topics the message that it sends when a notification
// is configured (S3N-7). It has no Records, and belongs to no item.
func TestEvent() Fault { return testEvent }
