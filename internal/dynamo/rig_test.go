package dynamo_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/stack"
)

type attributes = map[string]types.AttributeValue

var start = time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)

func key(partition, sort, sortType string) stack.Key {
	return stack.Key{Partition: stack.Attribute{Name: partition, Type: "S"}, Sort: stack.Attribute{Name: sort, Type: sortType}}
}

var tables = []stack.Table{
	{Resource: stack.Resource{ID: "Orders", Name: "orders"}, Key: key("pk", "", ""), TTLAttribute: "expires"},
	{Resource: stack.Resource{ID: "Pairs", Name: "pairs"}, Key: key("pk", "sk", "S")},
	{Resource: stack.Resource{ID: "Lines", Name: "lines"}, Key: key("pk", "sk", "N"), Indexes: []stack.Index{
		{Name: "by-tag", Key: key("tag", "", ""), Global: true, Projection: "KEYS_ONLY"},
		{Name: "by-cost", Key: key("pk", "cost", "N"), Projection: "INCLUDE", Include: []string{"note"}},
	}},
}

// A rig is the real SDK in front of a store, with no socket between them.
type rig struct {
	*WithT
	*sdk.Client
	ctx   context.Context
	store *dynamo.Store
	now   time.Time
	// handler answers the SDK. It is the store, unless a test puts a fault in between.
	handler http.Handler
}

func newRig(t *testing.T) *rig {
	r := &rig{WithT: NewWithT(t), ctx: t.Context(), now: start}
	r.store = dynamo.New(tables, func() time.Time { return r.now })
	r.handler, r.Client = r.store, newClient("http://127.0.0.1", r)
	return r
}

func (r *rig) Do(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	r.handler.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func newClient(endpoint string, transport sdk.HTTPClient) *sdk.Client {
	return sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, HTTPClient: transport,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		Retryer: retry.NewStandard(func(o *retry.StandardOptions) {
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
		}),
	})
}

// item reads plain JSON. A list that starts with "SS" or "NS" is a set, and the empty text is no item.
func item(format string, args ...any) attributes {
	text := fmt.Sprintf(format, args...)
	if text == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		panic(err)
	}
	return tagged(fields).(*types.AttributeValueMemberM).Value
}

func tagged(plain any) types.AttributeValue {
	switch v := plain.(type) {
	case string:
		return &types.AttributeValueMemberS{Value: v}
	case json.Number:
		return &types.AttributeValueMemberN{Value: v.String()}
	case bool:
		return &types.AttributeValueMemberBOOL{Value: v}
	case map[string]any:
		fields := attributes{}
		for name, field := range v {
			fields[name] = tagged(field)
		}
		return &types.AttributeValueMemberM{Value: fields}
	case []any:
		texts, elements := []string{}, []types.AttributeValue{}
		for _, element := range v {
			texts, elements = append(texts, fmt.Sprint(element)), append(elements, tagged(element))
		}
		switch {
		case len(v) > 0 && texts[0] == "SS":
			return &types.AttributeValueMemberSS{Value: texts[1:]}
		case len(v) > 0 && texts[0] == "NS":
			return &types.AttributeValueMemberNS{Value: texts[1:]}
		}
		return &types.AttributeValueMemberL{Value: elements}
	}
	return &types.AttributeValueMemberNULL{Value: true}
}

// show writes items as item reads them, with names and set members in order.
func show(items ...attributes) string {
	var texts []string
	for _, fields := range items {
		text, _ := json.Marshal(untagged(&types.AttributeValueMemberM{Value: fields}))
		texts = append(texts, string(text))
	}
	return strings.Join(texts, " ")
}

func untagged(value types.AttributeValue) any {
	switch v := value.(type) {
	case *types.AttributeValueMemberS:
		return v.Value
	case *types.AttributeValueMemberN:
		return json.Number(v.Value)
	case *types.AttributeValueMemberB:
		return v.Value
	case *types.AttributeValueMemberBOOL:
		return v.Value
	case *types.AttributeValueMemberSS:
		return append([]string{"SS"}, slices.Sorted(slices.Values(v.Value))...)
	case *types.AttributeValueMemberNS:
		members := []any{"NS"}
		for _, member := range slices.Sorted(slices.Values(v.Value)) {
			members = append(members, json.Number(member))
		}
		return members
	case *types.AttributeValueMemberL:
		elements := []any{}
		for _, element := range v.Value {
			elements = append(elements, untagged(element))
		}
		return elements
	case *types.AttributeValueMemberM:
		fields := map[string]any{}
		for name, field := range v.Value {
			fields[name] = untagged(field)
		}
		return fields
	}
	return nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// must unwraps the result of a call that is not meant to fail.
func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// failure gives a call's error as "Code: message", or nothing.
func failure(_ any, err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode() + ": " + api.ErrorMessage()
	} else if err != nil {
		return err.Error()
	}
	return ""
}

func refused(cause string) OmegaMatcher {
	return And(HavePrefix("ValidationException: "), ContainSubstring(cause))
}

func (r *rig) put(table string, rows ...string) {
	for _, row := range rows {
		must(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: &table, Item: item("%s", row)}))
	}
}

func (r *rig) scan(table string) string {
	return show(must(r.Scan(r.ctx, &sdk.ScanInput{TableName: &table, ConsistentRead: aws.Bool(true)})).Items...)
}

var (
	orders, pairs, lines = aws.String("orders"), aws.String("pairs"), aws.String("lines")

	orderA    = item(`{"pk":"a"}`)
	ifAbsent  = aws.String("attribute_not_exists(pk)")
	ifPresent = aws.String("attribute_exists(pk)")
)

const oldOnFailure = types.ReturnValuesOnConditionCheckFailureAllOld

// update changes order a, and returns what it becomes.
func (r *rig) update(expression, values string) (string, error) {
	output, err := r.UpdateItem(r.ctx, &sdk.UpdateItemInput{
		TableName: orders, Key: orderA, UpdateExpression: &expression,
		ExpressionAttributeValues: item("%s", values), ReturnValues: types.ReturnValueAllNew,
	})
	if err != nil {
		return "", err
	}
	return show(output.Attributes), nil
}

func (r *rig) transact(token string, actions ...types.TransactWriteItem) (*sdk.TransactWriteItemsOutput, error) {
	return r.TransactWriteItems(r.ctx, &sdk.TransactWriteItemsInput{TransactItems: actions, ClientRequestToken: optional(token)})
}

func insert(row attributes) types.TransactWriteItem {
	return types.TransactWriteItem{Put: &types.Put{
		TableName: orders, Item: row, ConditionExpression: ifAbsent, ReturnValuesOnConditionCheckFailure: oldOnFailure,
	}}
}

func increment(by int) types.TransactWriteItem {
	return types.TransactWriteItem{Update: &types.Update{
		TableName: orders, Key: orderA, UpdateExpression: aws.String("ADD n :n"), ExpressionAttributeValues: item(`{":n":%d}`, by),
	}}
}

func batchOf(rows ...attributes) *sdk.BatchWriteItemInput {
	var requests []types.WriteRequest
	for _, row := range rows {
		requests = append(requests, types.WriteRequest{PutRequest: &types.PutRequest{Item: row}})
	}
	return &sdk.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{"orders": requests}}
}
