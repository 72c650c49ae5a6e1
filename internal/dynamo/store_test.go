package dynamo_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/ledger"
)

func TestStoresShareNothing(t *testing.T) {
	first, second := newRig(t), newRig(t)
	must(first.transact("t", increment(1)))
	must(second.transact("t", increment(2)))
	first.Expect(first.scan("orders") + second.scan("orders")).To(Equal(`{"n":1,"pk":"a"}{"n":2,"pk":"a"}`))
}

func TestStoresThatSeedFromOneShareNoWrite(t *testing.T) {
	seeded, first, second := newRig(t), newRig(t), newRig(t)
	must(seeded.transact("t", increment(10)))
	first.store.SeedFrom(seeded.store)
	second.store.SeedFrom(seeded.store)
	must(first.transact("t", increment(1)))
	first.Expect(first.scan("orders") + second.scan("orders")).To(Equal(`{"n":11,"pk":"a"}{"n":10,"pk":"a"}`))
}

func TestABatchCannotNameARowTwice(t *testing.T) {
	r := newRig(t)
	r.Expect(failure(r.BatchWriteItem(r.ctx, batchOf(orderA, item(`{"pk":"a","x":1}`))))).To(refused("duplicates"))
	r.Expect(failure(r.BatchGetItem(r.ctx, &sdk.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{
		"lines": {Keys: []attributes{item(`{"pk":"a","sk":1}`), item(`{"pk":"a","sk":1.0}`)}},
	}}))).To(refused("duplicates"))
	r.Expect(r.scan("orders")).To(BeEmpty())
}

func TestInvalidKeysNameTheCause(t *testing.T) {
	r := newRig(t)
	for row, cause := range map[string]string{
		`{"x":1}`: "Missing the key pk", `{"pk":1}`: "Type mismatch", `{"pk":""}`: "empty string",
		`{"pk":"` + strings.Repeat("x", 2049) + `"}`: "2048 bytes",
	} {
		r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: item("%s", row)}))).To(refused(cause))
	}
	r.Expect(failure(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: orders, Key: item(`{"pk":"a","x":1}`)}))).To(refused("does not match the schema"))
	r.Expect(failure(r.BatchWriteItem(r.ctx, batchOf(item(`{"x":1}`))))).To(refused("does not match the schema"))
	r.Expect(failure(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: pairs, Key: orderA}))).To(refused("does not match the schema"))
	r.Expect(failure(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: aws.String("absent"), Key: orderA}))).To(HavePrefix("ResourceNotFoundException"))
}

func TestSeededRowsComeBackAsTheyWere(t *testing.T) {
	const row = `{"b":{"$binary":"AP8="},"l":[null,true,"<&>"],"n":0.10000000000000000001,"pk":"a","s":{"$set":[1,2]}}`
	r := newRig(t)
	r.Expect(r.store.Seed("Orders", []byte(row))).To(Succeed())
	r.Expect(r.store.Rows("Orders")).To(Equal([]json.RawMessage{[]byte(row)}))
	r.Expect(r.scan("orders")).To(And(ContainSubstring(`"b":"AP8="`), ContainSubstring(`"s":["NS",1,2]`)))
	r.Expect(r.store.Seed("Orders", []byte(`{"id":"a"}`))).To(MatchError(MatchRegexp("table Orders.*Missing the key pk")))
	r.Expect(r.store.Seed("Absent", []byte(row))).To(MatchError("there is no table Absent"))
}

const (
	wireKey     = `"TableName":"orders","Key":{"pk":{"S":"a"}}`
	wireAdd     = wireKey + `,"UpdateExpression":"ADD n :n","ExpressionAttributeValues":{":n":{"N":"2"}}`
	wireGuarded = `{"ClientRequestToken":"t","TransactItems":[{"Update":{` + wireAdd + `}},{"ConditionCheck":{` +
		`"TableName":"pairs","Key":{"pk":{"S":"a"},"sk":{"S":"b"}},"ConditionExpression":"attribute_exists(pk)"}}]}`
)

func TestEntriesSayWhatWasAskedAndWhatBecameOfIt(t *testing.T) {
	r := newRig(t)
	apply := func(options dynamo.Options) []ledger.Entry {
		request := r.store.Parse("TransactWriteItems", []byte(wireGuarded))
		request.Apply(options)
		return request.Entries()
	}
	r.Expect(apply(dynamo.Options{})).To(HaveEach(And(HaveField("Outcome", ledger.Declined), HaveField("After", ""))))
	r.put("pairs", `{"pk":"a","sk":"b"}`)
	r.put("orders", `{"pk":"a","n":1}`)
	r.Expect(apply(dynamo.Options{Conflict: true})).To(HaveEach(HaveField("Outcome", ledger.Faulted)))
	r.Expect(apply(dynamo.Options{})).To(HaveExactElements(ledger.Entry{
		Class: ledger.State, Resource: "Orders", Key: `{"pk":"a"}`, Token: "t", Increments: []string{"n"},
		Content: `{"key":{"pk":"a"},"update":"ADD n :n","values":{":n":2}}`,
		Outcome: ledger.Landed, Before: `{"n":1,"pk":"a"}`, After: `{"n":3,"pk":"a"}`,
	}, HaveField("Class", ledger.Read)))
	r.Expect(apply(dynamo.Options{})).To(HaveEach(And(HaveField("Outcome", ledger.Deduplicated), HaveField("After", ""))))
}

func TestAFaultIsOfferedOnlyWhereItWouldShow(t *testing.T) {
	r := newRig(t)
	get, add := r.store.Parse("GetItem", []byte("{"+wireKey+"}")), r.store.Parse("UpdateItem", []byte("{"+wireAdd+"}"))
	r.Expect(get.CanBeStale() || get.CanConflict() || add.CanBeStale() || add.FailsSingly()).To(BeFalse())
	r.Expect(add.CanConflict()).To(BeTrue())
	r.Expect(r.store.Rows("Orders")).To(BeEmpty())
	add.Apply(dynamo.Options{})
	r.Expect(get.CanBeStale()).To(BeTrue())
	r.now = r.now.Add(time.Second)
	r.Expect(get.CanBeStale()).To(BeFalse())
}

func TestWhatIsNotModelledIsMarked(t *testing.T) {
	r := newRig(t)
	for operation, body := range map[string]string{
		"ExecuteStatement": `{"Statement":"SELECT * FROM orders"}`,
		"UpdateTable":      `{"TableName":"orders","StreamSpecification":{"StreamEnabled":true}}`,
	} {
		r.Expect(r.store.Parse(operation, []byte(body)).Apply(dynamo.Options{})).To(HaveField("Unsupported", true), operation)
	}
	r.Expect(r.store.Parse("PutItem", []byte("{")).Apply(dynamo.Options{})).To(And(HaveField("Unsupported", false), HaveField("Error", "SerializationException")))
}

func TestConsumedCapacity(t *testing.T) {
	r := newRig(t)
	write := must(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: padded(0, 4097), ReturnConsumedCapacity: "TOTAL"}))
	read := must(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: orders, Key: item(`{"pk":"000"}`), ReturnConsumedCapacity: "TOTAL"}))
	r.Expect([]float64{*write.ConsumedCapacity.CapacityUnits, *read.ConsumedCapacity.CapacityUnits}).To(Equal([]float64{5, 1}))
}

func schema(partition string, sort ...string) []types.KeySchemaElement {
	elements := []types.KeySchemaElement{{AttributeName: &partition, KeyType: "HASH"}}
	for _, name := range sort {
		elements = append(elements, types.KeySchemaElement{AttributeName: &name, KeyType: "RANGE"})
	}
	return elements
}

func defined(name string, kind types.ScalarAttributeType) types.AttributeDefinition {
	return types.AttributeDefinition{AttributeName: &name, AttributeType: kind}
}

func TestTablesAreManagedThroughTheAPI(t *testing.T) {
	r, name := newRig(t), aws.String("made")
	create := &sdk.CreateTableInput{TableName: name, BillingMode: "PAY_PER_REQUEST", KeySchema: schema("pk"), AttributeDefinitions: []types.AttributeDefinition{defined("pk", "S")}}
	must(r.CreateTable(r.ctx, create))
	r.Expect(failure(r.CreateTable(r.ctx, create))).To(HavePrefix("ResourceInUseException"))
	r.put("made", `{"pk":"a","tag":"x"}`, `{"pk":"b"}`)
	must(r.UpdateTable(r.ctx, &sdk.UpdateTableInput{
		TableName: name, AttributeDefinitions: []types.AttributeDefinition{defined("tag", "S")},
		GlobalSecondaryIndexUpdates: []types.GlobalSecondaryIndexUpdate{{Create: &types.CreateGlobalSecondaryIndexAction{
			IndexName: aws.String("by-tag"), KeySchema: schema("tag"), Projection: &types.Projection{ProjectionType: "ALL"},
		}}},
	}))
	described := must(r.DescribeTable(r.ctx, &sdk.DescribeTableInput{TableName: name})).Table
	indexed := must(r.Scan(r.ctx, &sdk.ScanInput{TableName: described.TableArn, IndexName: described.GlobalSecondaryIndexes[0].IndexName}))
	r.Expect(show(indexed.Items...)).To(Equal(`{"pk":"a","tag":"x"}`))

	must(r.UpdateTimeToLive(r.ctx, &sdk.UpdateTimeToLiveInput{
		TableName: name, TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: aws.String("until"), Enabled: aws.Bool(true)},
	}))
	r.Expect(*must(r.DescribeTimeToLive(r.ctx, &sdk.DescribeTimeToLiveInput{TableName: name})).TimeToLiveDescription.AttributeName).To(Equal("until"))

	held := r.store.Parse("GetItem", []byte("{"+wireKey+"}"))
	must(r.DeleteTable(r.ctx, &sdk.DeleteTableInput{TableName: orders}))
	r.Expect(held.Apply(dynamo.Options{}).Error).To(Equal("ResourceNotFoundException"))
	r.Expect(must(r.ListTables(r.ctx, &sdk.ListTablesInput{})).TableNames).To(HaveExactElements("lines", "made", "pairs"))
}

// Whatever the body, the answer is JSON, there is an entry, and a refused call changes nothing.
func FuzzRequest(f *testing.F) {
	f.Add("UpdateItem", "{"+wireAdd+"}")
	f.Add("TransactWriteItems", wireGuarded)
	f.Add("TransactGetItems", `{"TransactItems":[{"Get":{`+wireKey+`}},{}]}`)
	f.Add("BatchWriteItem", `{"RequestItems":{"orders":[{"PutRequest":{"Item":{"pk":{"S":"b"},"x":{"NS":["1e3"]}}}},{"DeleteRequest":{}}]}}`)
	f.Add("Query", `{"TableName":"lines","IndexName":"by-cost","Limit":1,"KeyConditions":{"pk":{"ComparisonOperator":"EQ","AttributeValueList":[{"S":"a"}]}}}`)
	f.Add("Scan", `{"TableName":"lines","Segment":0,"TotalSegments":2,"ExclusiveStartKey":{"pk":{"S":"a"},"sk":{"N":"-1"}}}`)
	f.Fuzz(func(t *testing.T, operation, body string) {
		g, store := NewWithT(t), dynamo.New(tables, func() time.Time { return start })
		g.Expect(store.Seed("Lines", []byte(`{"pk":"a","sk":1,"cost":2}`))).To(Succeed())
		request := store.Parse(operation, []byte(body))
		response := request.Apply(dynamo.Options{Stale: request.CanBeStale()})
		g.Expect(json.Valid(response.Body)).To(BeTrue())
		g.Expect(request.Entries()).To(HaveEach(HaveField("Outcome", Not(BeEmpty()))))
		if response.Error != "" {
			g.Expect(store.Rows("Orders")).To(BeEmpty())
			g.Expect(store.Rows("Lines")).To(HaveLen(1))
		}
	})
}

// All rows share one partition and one index key, which is the worst case for a store that sorts or scans.
func BenchmarkPut(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		b.Run(fmt.Sprintf("rows=%d", size), func(b *testing.B) {
			now, random := start, rand.New(rand.NewPCG(1, 1))
			store := dynamo.New(tables, func() time.Time { return now })
			put := func(row int) {
				now = now.Add(time.Millisecond)
				body := fmt.Appendf(nil, `{"TableName":"lines","Item":{"pk":{"S":"a"},"sk":{"N":"%d"},"tag":{"S":"x"},"cost":{"N":"%d"}}}`, row, random.Int())
				if response := store.Parse("PutItem", body).Apply(dynamo.Options{}); response.Error != "" {
					b.Fatal(string(response.Body))
				}
			}
			for row := range size {
				put(row)
			}
			for b.Loop() {
				put(random.IntN(size))
			}
		})
	}
}
