package dynamo_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/dynamo"
)

// inject applies every request from now on with the given faults.
func (r *rig) inject(options dynamo.Options) {
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, operation, _ := strings.Cut(request.Header.Get("X-Amz-Target"), ".")
		response := r.store.Parse(operation, must(io.ReadAll(request.Body))).Apply(options)
		w.WriteHeader(response.Status)
		must(w.Write(response.Body))
	})
}

// loseNextReply applies the next request and answers it with a 500.
func (r *rig) loseNextReply() {
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.handler = r.store
		r.store.ServeHTTP(httptest.NewRecorder(), request)
		w.WriteHeader(http.StatusInternalServerError)
	})
}

func padded(id, size int) attributes {
	return item(`{"pk":"%03d","p":%q}`, id, strings.Repeat("x", size-len("pk000p")))
}

func inserts(count, size int) (actions []types.TransactWriteItem) {
	for i := range count {
		actions = append(actions, insert(padded(i, size)))
	}
	return actions
}

func TestDDB1_PutReplacesUnlessItIsInsertOnly(t *testing.T) {
	r := newRig(t)
	must(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: item(`{"pk":"a","x":1}`), ConditionExpression: ifAbsent}))
	r.put("orders", `{"pk":"a","y":2}`)
	r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: orderA, ConditionExpression: ifAbsent}))).
		To(HavePrefix("ConditionalCheckFailedException"))
	r.Expect(r.scan("orders")).To(Equal(`{"pk":"a","y":2}`))
}

func TestDDB2_AFailedConditionReturnsTheItemIfAsked(t *testing.T) {
	r := newRig(t)
	r.put("orders", `{"pk":"a","x":1}`)
	for asked, want := range map[types.ReturnValuesOnConditionCheckFailure]string{oldOnFailure: `{"pk":"a","x":1}`, "NONE": "{}", "": "{}"} {
		_, put := r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: orderA, ConditionExpression: ifAbsent, ReturnValuesOnConditionCheckFailure: asked})
		_, update := r.UpdateItem(r.ctx, &sdk.UpdateItemInput{TableName: orders, Key: orderA, ConditionExpression: ifAbsent, ReturnValuesOnConditionCheckFailure: asked})
		_, remove := r.DeleteItem(r.ctx, &sdk.DeleteItemInput{TableName: orders, Key: orderA, ConditionExpression: ifAbsent, ReturnValuesOnConditionCheckFailure: asked})
		for _, err := range []error{put, update, remove} {
			r.Expect(err).To(MatchError(MatchRegexp("StatusCode: 400.*ConditionalCheckFailedException: The conditional request failed$")))
			failed, _ := errors.AsType[*types.ConditionalCheckFailedException](err)
			r.Expect(show(failed.Item)).To(Equal(want))
		}
	}
}

func TestDDB3_ARetryMeetsItsOwnWrite(t *testing.T) {
	r := newRig(t)
	r.loseNextReply()
	r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: orderA, ConditionExpression: ifAbsent}))).
		To(HavePrefix("ConditionalCheckFailedException"))
	r.loseNextReply()
	r.Expect(r.update("ADD n :n", `{":n":1}`)).To(Equal(`{"n":2,"pk":"a"}`))
}

func TestDDB4_ATransactionIsAllOrNothing(t *testing.T) {
	r := newRig(t)
	r.put("orders", `{"pk":"b"}`)
	r.Expect(failure(r.transact("", increment(1), insert(item(`{"pk":"b"}`))))).To(HavePrefix("TransactionCanceledException"))
	r.Expect(r.scan("orders")).To(Equal(`{"pk":"b"}`))
	must(r.transact("", increment(1), insert(item(`{"pk":"c"}`)), types.TransactWriteItem{Delete: &types.Delete{TableName: orders, Key: item(`{"pk":"b"}`)}}))
	r.Expect(r.scan("orders")).To(Equal(`{"n":1,"pk":"a"} {"pk":"c"}`))
}

func TestDDB4_Limits(t *testing.T) {
	const maxItem = 400 << 10
	r := newRig(t)
	r.Expect(failure(r.transact("", increment(1), insert(orderA)))).To(refused("multiple operations on one item"))
	r.Expect(failure(r.transact("", inserts(101, 10)...))).To(refused("100"))
	r.Expect(failure(r.transact("", inserts(11, maxItem)...))).To(refused("4 MB"))
	r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: padded(0, maxItem+1)}))).To(refused("Item size"))
	r.Expect(failure(r.BatchWriteItem(r.ctx, batchOf(orderA, padded(0, maxItem+1))))).To(refused("Item size"))
	r.Expect(failure(r.update("SET p = :p", `{":p":"`+strings.Repeat("x", maxItem)+`"}`))).To(refused("Item size"))
	r.Expect(r.scan("orders")).To(BeEmpty())

	must(r.transact("", inserts(100, 10)...))
	must(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: padded(0, maxItem)}))
}

func TestDDB5_EveryActionHasAReason(t *testing.T) {
	r := newRig(t)
	r.put("orders", `{"pk":"a","n":"text"}`, `{"pk":"b","x":1}`)
	check := types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{TableName: orders, Key: item(`{"pk":"d"}`), ConditionExpression: ifPresent}}
	_, err := r.transact("", insert(item(`{"pk":"b"}`)), insert(item(`{"pk":"c"}`)), check, increment(1))
	r.Expect(failure(nil, err)).To(HaveSuffix("[ConditionalCheckFailed, None, ConditionalCheckFailed, ValidationError]"))
	cancelled, _ := errors.AsType[*types.TransactionCanceledException](err)
	var reasons []string
	for _, reason := range cancelled.CancellationReasons {
		reasons = append(reasons, *reason.Code+" "+show(reason.Item))
	}
	r.Expect(reasons).To(HaveExactElements(`ConditionalCheckFailed {"pk":"b","x":1}`, "None {}", "ConditionalCheckFailed {}", "ValidationError {}"))

	r.inject(dynamo.Options{Conflict: true})
	r.Expect(failure(r.transact("", inserts(2, 10)...))).To(HaveSuffix("[TransactionConflict, None]"))
	r.Expect(r.store.Rows("Orders")).To(HaveLen(2))
}

func TestDDB6_ATokenHoldsForTenMinutes(t *testing.T) {
	r := newRig(t)
	must(r.transact("t", increment(1)))
	r.now = start.Add(10*time.Minute - time.Second)
	must(r.transact("t", increment(1)))
	r.Expect(failure(r.transact("t", increment(2)))).To(HavePrefix("IdempotentParameterMismatchException"))
	r.Expect(r.scan("orders")).To(Equal(`{"n":1,"pk":"a"}`))
	r.now = start.Add(10 * time.Minute)
	must(r.transact("t", increment(1)))
	r.Expect(r.scan("orders")).To(Equal(`{"n":2,"pk":"a"}`))

	must(r.transact(strings.Repeat("t", 36), increment(1)))
	r.Expect(failure(r.transact(strings.Repeat("t", 37), increment(1)))).To(refused("clientRequestToken"))
}

func TestDDB7_TheSDKsTokenCoversOnlyItsOwnRetry(t *testing.T) {
	r := newRig(t)
	r.loseNextReply()
	must(r.transact("", increment(1)))
	r.Expect(r.scan("orders")).To(Equal(`{"n":1,"pk":"a"}`))
	must(r.transact("", increment(1)))
	r.Expect(r.scan("orders")).To(Equal(`{"n":2,"pk":"a"}`))
}

func TestDDB8_AWriteCanMeetATransaction(t *testing.T) {
	r := newRig(t)
	r.inject(dynamo.Options{Conflict: true})
	r.Expect(failure(r.update("ADD n :n", `{":n":1}`))).To(HavePrefix("TransactionConflictException"))
	r.Expect(r.scan("orders")).To(BeEmpty())
}

func TestDDB9_ABatchListsItsLeftovers(t *testing.T) {
	r := newRig(t)
	batch := batchOf(orderA, item(`{"pk":"b","x":1}`))
	r.inject(dynamo.Options{Unprocessed: []int{0, 1}})
	r.Expect(failure(r.BatchWriteItem(r.ctx, batch))).To(HavePrefix("ProvisionedThroughputExceededException"))
	r.Expect(r.scan("orders")).To(BeEmpty())

	r.inject(dynamo.Options{Unprocessed: []int{1}})
	left := must(r.BatchWriteItem(r.ctx, batch)).UnprocessedItems
	r.Expect(r.scan("orders")).To(Equal(`{"pk":"a"}`))
	r.Expect(must(r.BatchWriteItem(r.ctx, &sdk.BatchWriteItemInput{RequestItems: left})).UnprocessedItems).To(BeEmpty())

	read := must(r.BatchGetItem(r.ctx, &sdk.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{
		"orders": {Keys: []attributes{orderA, item(`{"pk":"b"}`)}},
	}}))
	r.Expect(show(read.Responses["orders"]...)).To(Equal(`{"pk":"a"}`))
	read = must(r.BatchGetItem(r.ctx, &sdk.BatchGetItemInput{RequestItems: read.UnprocessedKeys}))
	r.Expect(show(read.Responses["orders"]...)).To(Equal(`{"pk":"b","x":1}`))
}

func TestDDB9_Limits(t *testing.T) {
	r := newRig(t)
	var rows []attributes
	for i := range 26 {
		rows = append(rows, padded(i, 10))
	}
	r.Expect(failure(r.BatchWriteItem(r.ctx, batchOf(rows...)))).To(refused("25"))
	r.Expect(r.scan("orders")).To(BeEmpty())
	must(r.BatchWriteItem(r.ctx, batchOf(rows[:25]...)))
	r.Expect(string(r.store.Parse("BatchWriteItem", make([]byte, 16<<20+1)).Apply(dynamo.Options{}).Body)).To(ContainSubstring("Request size"))
}

func TestDDB10_OnlyAConsistentReadIsNeverStale(t *testing.T) {
	r := newRig(t)
	r.put("lines", `{"pk":"a","sk":1,"tag":"old"}`, `{"pk":"a","sk":2}`)
	r.now = r.now.Add(time.Minute)
	r.put("lines", `{"pk":"a","sk":1,"tag":"new"}`, `{"pk":"a","sk":3}`)
	must(r.DeleteItem(r.ctx, &sdk.DeleteItemInput{TableName: lines, Key: item(`{"pk":"a","sk":2}`)}))
	get := func(consistent bool) string {
		return show(must(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: lines, Key: item(`{"pk":"a","sk":1}`), ConsistentRead: &consistent})).Item)
	}
	query := func(consistent bool) string {
		in := query("", "pk = :p", `{":p":"a"}`)
		in.ConsistentRead = &consistent
		return show(must(r.Query(r.ctx, in)).Items...)
	}
	r.Expect(get(false)).To(ContainSubstring("new"))

	r.inject(dynamo.Options{Stale: true})
	r.Expect(get(false)).To(ContainSubstring("old"))
	r.Expect(get(true)).To(ContainSubstring("new"))
	r.Expect(query(false)).To(Equal(`{"pk":"a","sk":1,"tag":"old"} {"pk":"a","sk":2}`))
	r.Expect(query(true)).To(Equal(`{"pk":"a","sk":1,"tag":"new"} {"pk":"a","sk":3}`))
	r.now = r.now.Add(time.Second)
	r.Expect(get(false)).To(ContainSubstring("new"))
	r.Expect(query(false)).To(Equal(query(true)))
}

func TestDDB10_EveryPageOfAScanCanBeStale(t *testing.T) {
	r := newRig(t)
	r.put("orders", `{"pk":"b"}`)
	r.inject(dynamo.Options{Stale: true})
	r.Expect(must(r.Scan(r.ctx, &sdk.ScanInput{TableName: orders, ExclusiveStartKey: orderA})).Items).To(BeEmpty())
	r.Expect(r.scan("orders")).To(Equal(`{"pk":"b"}`))
}

func TestDDB10_AGlobalIndexIsNeverConsistent(t *testing.T) {
	r := newRig(t)
	r.put("lines", `{"pk":"a","sk":1,"tag":"x"}`)
	in := query("by-tag", "tag = :t", `{":t":"x"}`)
	r.Expect(must(r.Query(r.ctx, in)).Items).To(HaveLen(1))
	r.inject(dynamo.Options{Stale: true})
	r.Expect(must(r.Query(r.ctx, in)).Items).To(BeEmpty())
	in.ConsistentRead = aws.Bool(true)
	r.Expect(failure(r.Query(r.ctx, in))).To(refused("Consistent reads are not supported"))
}

func TestDDB11_TTLDeletesOnlyNumbersThatAreDue(t *testing.T) {
	r := newRig(t)
	now := start.Unix()
	for _, row := range []attributes{
		item(`{"pk":"due","expires":%d}`, now-1), item(`{"pk":"later","expires":%d}`, now+1), item(`{"pk":"never"}`),
		item(`{"pk":"text","expires":"%d"}`, now-1), item(`{"pk":"millis","expires":%d}`, (now-1)*1000), item(`{"pk":"ancient","expires":3600}`),
	} {
		r.put("orders", show(row))
	}
	r.store.ExpireRows()
	r.Expect(r.store.Rows("Orders")).To(HaveLen(5))
	r.Expect(r.scan("orders")).NotTo(ContainSubstring("due"))
}

func TestDDB12_AnExpiredRowIsSeenUntilItIsDeleted(t *testing.T) {
	r := newRig(t)
	r.put("orders", show(item(`{"pk":"a","expires":%d}`, start.Unix())))
	r.now = start.Add(24 * time.Hour)
	claim := &sdk.PutItemInput{TableName: orders, Item: orderA, ConditionExpression: ifAbsent}
	r.Expect(r.scan("orders")).To(ContainSubstring("expires"))
	r.Expect(failure(r.PutItem(r.ctx, claim))).To(HavePrefix("ConditionalCheckFailedException"))
	r.store.ExpireRows()
	r.Expect(failure(r.PutItem(r.ctx, claim))).To(BeEmpty())
}

func TestDDB13_TheChecksumCoversTheBody(t *testing.T) {
	r := newRig(t)
	r.put("orders", `{"pk":"a","x":"right"}`)
	for _, word := range []string{"right", "wrong"} {
		r.handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			answer := httptest.NewRecorder()
			r.store.ServeHTTP(answer, request)
			maps.Copy(w.Header(), answer.Header())
			must(w.Write(bytes.Replace(answer.Body.Bytes(), []byte("right"), []byte(word), 1)))
		})
		_, err := r.GetItem(r.ctx, &sdk.GetItemInput{TableName: orders, Key: orderA})
		r.Expect(err != nil).To(Equal(word == "wrong"), "%s: %v", word, err)
	}
}
