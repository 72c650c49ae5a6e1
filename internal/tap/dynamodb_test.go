package tap_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go/logging"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

func row(id string) map[string]types.AttributeValue {
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: id}}
}

func TestRowsAreState(t *testing.T) {
	r := newRig(t, shop())
	client := dynamodb.NewFromConfig(r.config())
	put := &dynamodb.PutItemInput{TableName: new("orders"), Item: row("a"), ConditionExpression: new("attribute_not_exists(pk)")}
	r.ok(client.PutItem(r.ctx, put))
	r.Expect(r.last().Operation).To(Equal("dynamodb:PutItem"))
	r.Expect(r.entry()).To(And(HaveField("Class", ledger.State), HaveField("Resource", "Orders"), HaveField("After", `{"pk":"a"}`)))
	r.Expect(errorCode(only(client.PutItem(r.ctx, put)))).To(Equal("ConditionalCheckFailedException"))
	r.Expect(r.outcomes()).To(outcomes(ledger.Declined))

	r.failEntries(0)
	out, err := client.BatchWriteItem(r.ctx, &dynamodb.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{
		"orders": {{PutRequest: &types.PutRequest{Item: row("b")}}, {PutRequest: &types.PutRequest{Item: row("c")}}},
	}})
	r.Expect(err).NotTo(HaveOccurred())
	r.Expect(out.UnprocessedItems["orders"]).To(HaveLen(1)) // DDB-9
	r.Expect(r.outcomes()).To(outcomes(ledger.Faulted, ledger.Landed))
}

func TestAStubWinsOverATable(t *testing.T) {
	r := newRig(t, stubbed(
		stub("dynamodb:GetItem Orders", 0, `{"Item":{"pk":{"S":"stubbed"}}}`),
		stub("dynamodb:PutItem", 400, `{"__type":"ValidationException","message":"no"}`),
	))
	client := dynamodb.NewFromConfig(r.config())
	r.Expect(client.GetItem(r.ctx, &dynamodb.GetItemInput{TableName: new("orders"), Key: row("a")})).To(HaveField("Item", row("stubbed")))
	r.Expect(errorCode(only(client.PutItem(r.ctx, &dynamodb.PutItemInput{TableName: new("orders"), Item: row("a")})))).To(Equal("ValidationException"))
	r.Expect(r.outcomes()).To(outcomes(ledger.Rejected))
}

func TestIdempotencyLibraryRecords(t *testing.T) {
	const (
		hexKey    = "fn.handler#5eff007a9ed2789a9f9f6bc182fc6ae6"
		condition = "attribute_not_exists(#id) OR #expiry < :now"
		complete  = "SET #response_data = :response_data, #expiry = :expiry, #status = :status"
	)
	for name, c := range map[string]struct {
		key, extra, condition, update string
		want                          ledger.Class
	}{
		"hex digest":            {hexKey, `,"lease":{"N":"2"}`, condition + " OR (#status = :inprogress)", complete, ledger.Bookkeeping},
		"base64 digest":         {"fn#Xv8Aep7SeJqfn2vBgvxq5g==", "", condition, "SET #expiry = :expiry, #status = :status", ledger.Bookkeeping},
		"with validation":       {hexKey, `,"v":{"S":"5eff007a9ed2789a9f9f6bc182fc6ae6"}`, condition, complete + ", #validation_key = :validation_key", ledger.Bookkeeping},
		"a marker on a work id": {"order#o-1", "", condition, complete, ledger.State},
		"a marker on a digest":  {hexKey, "", "attribute_not_exists(#id)", complete, ledger.State},
		"a business row":        {hexKey, `,"customer":{"S":"ann"}`, condition, complete, ledger.State},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, shop())
			key := fmt.Sprintf(`"TableName":"orders","Key":{"pk":{"S":%q}}`, c.key)
			r.callJSON("dynamodb:PutItem", fmt.Sprintf(`{"TableName":"orders","ConditionExpression":%q,
				"Item":{"pk":{"S":%q},"phase":{"S":"INPROGRESS"},"until":{"N":"1"}%s}%s}`, c.condition, c.key, c.extra, placeholders(c.condition)))
			r.callJSON("dynamodb:UpdateItem", fmt.Sprintf(`{%s,"UpdateExpression":%q%s}`, key, c.update, placeholders(c.update)))
			r.callJSON("dynamodb:DeleteItem", "{"+key+"}")
			for _, call := range r.seen() {
				r.Expect(call.Entries[0]).To(And(HaveField("Class", c.want), HaveField("Outcome", ledger.Landed)), call.Operation)
			}
			r.callJSON("dynamodb:UpdateItem", fmt.Sprintf(`{%s,"UpdateExpression":"ADD #n :n"%s}`, key, placeholders("#n :n")))
			r.callJSON("dynamodb:DeleteItem", `{"TableName":"orders","Key":{"pk":{"S":"other"}}}`)
			r.Expect(r.seen()[3:]).To(HaveEach(HaveField("Entries", ConsistOf(HaveField("Class", ledger.State)))))
		})
	}
}

// placeholders defines every name and value that an expression uses.
func placeholders(expression string) string {
	names, values := map[string]any{}, map[string]any{}
	for _, p := range regexp.MustCompile(`[#:]\w+`).FindAllString(expression, -1) {
		if p[0] == '#' {
			names[p] = "my_" + p[1:]
		} else {
			values[p] = map[string]string{"N": "1"}
		}
	}
	text := `,"ExpressionAttributeNames":` + plain.Encode(names)
	if len(values) > 0 {
		text += `,"ExpressionAttributeValues":` + plain.Encode(values)
	}
	return text
}

// BenchmarkPutItem shows what the tap adds to the store's own work.
func BenchmarkPutItem(b *testing.B) {
	body := []byte(`{"TableName":"orders","Item":{"pk":{"S":"o-1"},"amount":{"N":"1250"}}}`)
	world := tap.NewWorld(shop(), nil, func() time.Time { return start }, 1)
	b.Run("store", func(b *testing.B) {
		for b.Loop() {
			request := world.Tables().Parse("PutItem", body)
			request.Entries()
			request.Apply(dynamo.Options{})
		}
	})
	b.Run("tap", func(b *testing.B) {
		request := &tap.Request{Method: "POST", URL: &url.URL{Scheme: "http", Host: "localhost", Path: "/"}, Body: body, Header: http.Header{
			"Authorization": {signedFor("dynamodb")}, "X-Amz-Target": {"DynamoDB_20120810.PutItem"}, "X-Amz-Date": {"20310304T050607Z"},
		}}
		for b.Loop() {
			world.Decode(request).Apply(tap.Options{})
		}
	})
}

func TestTheSDKFindsEveryAnswersChecksumRight(t *testing.T) { // DDB-13
	r := newRig(t, shop())
	var warnings strings.Builder
	client := dynamodb.NewFromConfig(r.config(), func(o *dynamodb.Options) { o.Logger = logging.NewStandardLogger(&warnings) })
	r.ok(client.PutItem(r.ctx, &dynamodb.PutItemInput{TableName: new("orders"), Item: row("a")}))
	r.Expect(errorCode(only(client.PutItem(r.ctx, &dynamodb.PutItemInput{TableName: new("orders"), Item: row("")})))).To(Equal("ValidationException"))
	r.Expect(warnings.String()).To(BeEmpty())
}
