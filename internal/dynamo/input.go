package dynamo

import (
	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// input holds the parameters of a read or write of one row, or of a query or scan. An expression
// is a pointer because an empty one is an error.
type input struct {
	TableName string
	Key       attr.Item
	Item      attr.Item

	ConditionExpression       *string
	UpdateExpression          *string
	ProjectionExpression      *string
	KeyConditionExpression    *string
	FilterExpression          *string
	ExpressionAttributeNames  map[string]string
	ExpressionAttributeValues attr.Item

	ConsistentRead                      bool
	ReturnValues                        string
	ReturnValuesOnConditionCheckFailure string

	IndexName         string
	Select            string
	Limit             *int
	ExclusiveStartKey attr.Item
	ScanIndexForward  *bool
	Segment           *int
	TotalSegments     *int

	reporting
	legacy
}

func (in *input) placeholders() *expr.Placeholders {
	return expr.NewPlaceholders(in.ExpressionAttributeNames, in.ExpressionAttributeValues)
}

// content is what the journal shows of the input.
func (in *input) content() object {
	content := object{}
	for name, item := range map[string]attr.Item{
		"key": in.Key, "item": in.Item, "values": in.ExpressionAttributeValues, "after": in.ExclusiveStartKey,
	} {
		if item != nil {
			content[name] = item.Plain()
		}
	}
	for name, text := range map[string]*string{
		"condition": in.ConditionExpression, "update": in.UpdateExpression, "projection": in.ProjectionExpression,
		"query": in.KeyConditionExpression, "filter": in.FilterExpression,
	} {
		if text != nil {
			content[name] = *text
		}
	}
	if in.ExpressionAttributeNames != nil {
		content["names"] = in.ExpressionAttributeNames
	}
	if in.IndexName != "" {
		content["index"] = in.IndexName
	}
	if in.ConsistentRead {
		content["consistent"] = true
	}
	return content
}

// addEntry records an input, and returns its table. The entry is valid until the next is added.
func (r *Request) addEntry(class ledger.Class, in *input) (*ledger.Entry, *table, error) {
	legacyErr := in.translateLegacy()
	t, err := r.store.table(in.TableName)
	key := in.Key
	if t != nil && in.Item != nil {
		key = t.primary.key(in.Item)
	}
	r.entries = append(r.entries, ledger.Entry{
		Class:    class,
		Resource: r.store.resource(in.TableName),
		Content:  plain.Encode(in.content()),
		Key:      plainText(key),
	})
	if legacyErr != nil {
		err = legacyErr
	}
	return &r.entries[len(r.entries)-1], t, err
}

func plainText(item attr.Item) string {
	if item == nil {
		return ""
	}
	return plain.Encode(item.Plain())
}

// rowRef is a row that a request names, whether or not it exists.
type rowRef struct {
	table *table
	at    position
}

// rowSet finds a row that a batch or transaction names twice.
type rowSet map[rowRef]bool

func (s rowSet) add(t rowRef, complaint string) error {
	if s[t] {
		return invalid("%s", complaint)
	}
	s[t] = true
	return nil
}
