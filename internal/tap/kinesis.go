package tap

import (
	"maps"
	"net/http"
	"slices"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const kinesisTarget, tableStreamsTarget = "Kinesis_20131202", "DynamoDBStreams_20120810"

// decodeKinesis sends the calls about the stack's streams to the backend. Any other stream is a
// service like the rest.
func (c *Call) decodeKinesis() {
	c.decodeOther()
	input := c.aws.Input()
	for _, s := range c.world.app.Stack.Streams {
		if plain.Text(input, "StreamName") != s.Name && lastName(plain.Text(input, "StreamARN")) != s.Name {
			continue
		}
		for i := range c.Entries {
			c.Entries[i].Resource, c.details[i].names = s.ID, []string{s.Name, s.ARN()}
		}
		input = maps.Clone(input)
		input["StreamARN"] = s.ARN()
		c.carry = func(options Options) Response { return c.applyKinesis(input, options) }
		return
	}
	if c.aws.Operation == "GetRecords" && len(c.world.app.Stack.Streams) > 0 { // only its iterator names the stream
		c.carry = func(options Options) Response { return c.applyKinesis(input, options) }
	}
}

func (c *Call) applyKinesis(input plain.Object, options Options) Response {
	if c.aws.Operation == "PutRecords" && len(plain.List(input, "Records")) > 0 {
		return c.putRecords(input, options.FailEntries)
	}
	response, output := c.forwardJSON(kinesisTarget, "1.1", input)
	if c.aws.Operation == "PutRecord" && response.Status < http.StatusBadRequest {
		c.accept(0, eventID(output))
	}
	return c.relay(response)
}

// putRecords follows STREAM-7.
func (c *Call) putRecords(input plain.Object, failed []int) Response {
	records := plain.List(input, "Records")
	results := make([]any, len(records))
	var kept []int
	for i := range records {
		if slices.Contains(failed, i) {
			c.Entries[i].Outcome = ledger.Faulted
			results[i] = plain.Object{"ErrorCode": "InternalFailure", "ErrorMessage": "Aftermath failed this entry."}
		} else {
			kept = append(kept, i)
		}
	}
	if len(kept) > 0 {
		input["Records"] = pick(records, kept)
		response, output := c.forwardJSON(kinesisTarget, "1.1", input)
		if response.Status >= http.StatusBadRequest {
			return c.relay(response)
		}
		for n, result := range plain.List(output, "Records") {
			results[kept[n]] = result
			c.accept(kept[n], eventID(result))
		}
	}
	return c.aws.Answer(plain.Object{"Records": results, "FailedRecordCount": len(records) - len(kept)})
}

// eventID is the id by which a function will know the record (STREAM-6).
func eventID(result any) string {
	return plain.Text(result, "ShardId") + ":" + plain.Text(result, "SequenceNumber")
}

func (c *Call) decodeTableStream() {
	c.decodeOther()
	c.carry = func(Options) Response {
		response, _ := c.forwardJSON(tableStreamsTarget, "1.0", c.aws.Input())
		return c.relay(response)
	}
}
