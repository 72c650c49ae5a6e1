package faults

import "errors"

var failDelivery = Define("fail-delivery", Behaviour{
	Story: "the target of a rule or topic was down", Rarity: 5,
	While: Unreachable,
	Check: func(f Fault) error {
		if f.Resource == "" || f.Function != "" {
			return errors.New("aim it at a resource, and at nothing else")
		}
		return nil
	},
})

// FailDelivery makes a queue, topic, bus or function answer the deliveries of rules and topics with a server
// error, which they retry for as long as their policies say (EB-7, SNS-4). Bound it with For.
func FailDelivery(target string) Fault { return failDelivery.On("", target) }
