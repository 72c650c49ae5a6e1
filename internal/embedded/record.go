package embedded

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// record is a received message as a function sees it.
type record struct {
	claim
	json []byte
}

// recordAttribute follows ESM-3.
type recordAttribute struct {
	StringValue      string    `json:"stringValue,omitempty"`
	BinaryValue      []byte    `json:"binaryValue,omitempty"`
	StringListValues [0]string `json:"stringListValues"`
	BinaryListValues [0]string `json:"binaryListValues"`
	DataType         string    `json:"dataType"`
}

// newRecord follows ESM-1.
func (q *queue) newRecord(c claim) record {
	shown := make(map[string]recordAttribute, len(c.attributes))
	for name, a := range c.attributes {
		shown[name] = recordAttribute{StringValue: a.StringValue, BinaryValue: a.BinaryValue, DataType: a.DataType}
	}
	return record{c, plain.Marshal(struct {
		MessageID         string                     `json:"messageId"`
		ReceiptHandle     string                     `json:"receiptHandle"`
		Body              string                     `json:"body"`
		Attributes        map[string]string          `json:"attributes"`
		MessageAttributes map[string]recordAttribute `json:"messageAttributes"`
		MD5OfAttributes   string                     `json:"md5OfMessageAttributes,omitempty"`
		MD5OfBody         string                     `json:"md5OfBody"`
		EventSource       string                     `json:"eventSource"`
		EventSourceARN    string                     `json:"eventSourceARN"`
		Region            string                     `json:"awsRegion"`
	}{
		c.id, q.receiptHandle(c), c.body, q.systemAttributes(c), shown,
		c.attributes.digest(), md5Hex(c.body), "aws:sqs", q.arn, stack.Region,
	})}
}

func payloadOf(records []record) []byte {
	const opening, closing = `{"Records":[`, "]}"
	size := len(opening) + len(closing)
	for _, r := range records {
		size += len(r.json) + len(",")
	}
	payload := append(make([]byte, 0, size), opening...)
	for i, r := range records {
		if i > 0 {
			payload = append(payload, ',')
		}
		payload = append(payload, r.json...)
	}
	return append(payload, closing...)
}

const maxFilters = 5 // ESM-18

// recordFilters are a mapping's event patterns. With none, every record passes.
type recordFilters []recordFilter

type recordFilter struct {
	*pattern.Pattern
	// field is where the pattern sees the record's content: body for a queue, data for Kinesis.
	field                   string
	readsContent, wantsJSON bool
}

func compileFilters(patterns []string, field string) (recordFilters, error) {
	filters := make(recordFilters, len(patterns))
	for i, text := range patterns {
		compiled, err := pattern.Compile(text)
		if err != nil {
			return nil, fmt.Errorf("filter %d: %w", i+1, err)
		}
		fields, _ := plain.Value([]byte(text)).(map[string]any)
		_, wantsJSON := fields[field].(map[string]any)
		filters[i] = recordFilter{compiled, field, fields[field] != nil, wantsJSON}
	}
	return filters, nil
}

// pass follows ESM-18 and STREAM-22: a pattern sees JSON content decoded, and must be of the content's kind.
func (all recordFilters) pass(fields map[string]any, content string) bool {
	decoded, isJSON := plain.Value([]byte(content)).(map[string]any)
	return slices.ContainsFunc(all, func(f recordFilter) bool {
		if isJSON {
			fields[f.field] = decoded
		}
		return (!f.readsContent || f.wantsJSON == isJSON) && f.MatchValue(fields)
	})
}

func (m *mapping) wants(r record) bool {
	return len(m.filters) == 0 || m.filters.pass(plain.DecodeObject(r.json), r.body)
}
