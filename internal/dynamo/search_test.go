package dynamo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	. "github.com/onsi/gomega"
)

func query(index, condition, values string) *sdk.QueryInput {
	return &sdk.QueryInput{TableName: lines, IndexName: optional(index), KeyConditionExpression: &condition, ExpressionAttributeValues: item("%s", values)}
}

// sortKeys gives the sort keys of each page, with a bar between pages.
func (r *rig) sortKeys(in *sdk.QueryInput) string {
	var pages []string
	for paginator := sdk.NewQueryPaginator(r, in); paginator.HasMorePages(); {
		var keys []any
		for _, row := range must(paginator.NextPage(r.ctx)).Items {
			keys = append(keys, untagged(row["sk"]))
		}
		pages = append(pages, strings.TrimSpace(fmt.Sprintln(keys...)))
	}
	return strings.Join(pages, "|")
}

func TestNumericSortKeysOrderByValue(t *testing.T) {
	r := newRig(t)
	for _, n := range strings.Fields("10 9 -1 -10 0.5 0 1e2 9.0 -0.25") {
		r.put("lines", `{"pk":"a","sk":`+n+`}`, `{"pk":"b","sk":`+n+`}`)
	}
	for test, want := range map[string]string{
		"sk < :n": "-10 -1 -0.25 0 0.5", "sk <= :n": "-10 -1 -0.25 0 0.5 9", "sk = :n": "9",
		"sk > :n": "10 100", "sk >= :n": "9 10 100", ":n < sk": "10 100", "sk BETWEEN :n AND :n": "9",
	} {
		r.Expect(r.sortKeys(query("", "pk = :p AND "+test, `{":p":"a",":n":9}`))).To(Equal(want), test)
	}
	in := query("", "pk = :p", `{":p":"b"}`)
	in.ScanIndexForward, in.Limit = aws.Bool(false), aws.Int32(4)
	r.Expect(r.sortKeys(in)).To(Equal("100 10 9 0.5|0 -0.25 -1 -10|"))
}

func TestKeysWithSeparatorsDoNotCollide(t *testing.T) {
	r := newRig(t)
	r.put("pairs", `{"pk":"a.b","sk":"c"}`, `{"pk":"a","sk":"b.c"}`, `{"pk":"a","sk":"b.é"}`, `{"pk":"a","sk":"b/"}`, `{"pk":"a","sk":"b"}`)
	r.Expect(r.store.Rows("Pairs")).To(HaveLen(5))
	in := query("", "pk = :p AND begins_with(sk, :s)", `{":p":"a",":s":"b."}`)
	in.TableName = pairs
	r.Expect(r.sortKeys(in)).To(Equal("b.c b.é"))
}

func TestLimitCountsRowsBeforeTheFilter(t *testing.T) {
	r := newRig(t)
	r.put("lines", `{"pk":"a","sk":1}`, `{"pk":"a","sk":2}`, `{"pk":"a","sk":3,"note":"x"}`)
	in := query("", "pk = :p", `{":p":"a"}`)
	in.FilterExpression, in.Limit = aws.String("attribute_exists(note)"), aws.Int32(2)
	r.Expect(r.sortKeys(in)).To(Equal("|3"))
}

func TestAPageEndsAtOneMegabyte(t *testing.T) {
	r := newRig(t)
	for i := range 4 {
		r.put("lines", fmt.Sprintf(`{"pk":"a","sk":%d,"p":%q}`, i, strings.Repeat("x", 350<<10)))
	}
	r.Expect(r.sortKeys(query("", "pk = :p", `{":p":"a"}`))).To(Equal("0 1 2|3"))
}

func TestIndexesAreSparseAndFollowWrites(t *testing.T) {
	r := newRig(t)
	r.put("lines", `{"pk":"a","sk":1,"tag":"x","cost":1}`, `{"pk":"a","sk":2,"tag":"x","cost":7,"note":"n"}`, `{"pk":"a","sk":3,"tag":"x","cost":5}`,
		`{"pk":"a","sk":1}`)
	byTag, byCost := query("by-tag", "tag = :t", `{":t":"x"}`), query("by-cost", "pk = :p", `{":p":"a"}`)
	r.Expect(show(must(r.Query(r.ctx, byTag)).Items...)).To(Equal(`{"pk":"a","sk":2,"tag":"x"} {"pk":"a","sk":3,"tag":"x"}`))
	r.Expect(show(must(r.Query(r.ctx, byCost)).Items...)).To(Equal(`{"cost":5,"pk":"a","sk":3} {"cost":7,"note":"n","pk":"a","sk":2}`))
	byTag.Limit = aws.Int32(1)
	r.Expect(r.sortKeys(byTag)).To(Equal("2|3|"))
	r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: lines, Item: item(`{"pk":"a","sk":1,"tag":null}`)}))).To(refused("Type mismatch for Index Key"))
}

func TestSegmentsShareOutTheRows(t *testing.T) {
	r := newRig(t)
	for i := range 20 {
		r.put("orders", fmt.Sprintf(`{"pk":"%d"}`, i))
	}
	var seen []string
	for segment := range int32(3) {
		page := must(r.Scan(r.ctx, &sdk.ScanInput{TableName: orders, Segment: &segment, TotalSegments: aws.Int32(3)}))
		seen = append(seen, strings.Fields(show(page.Items...))...)
	}
	r.Expect(seen).To(ConsistOf(strings.Fields(r.scan("orders"))))
}

func TestInvalidQueriesNameTheCause(t *testing.T) {
	r := newRig(t)
	for _, c := range [][3]string{
		{"", "tag = :v", "missed key schema element: pk"}, {"", "pk = :v AND note = :v", "missed key schema element: sk"},
		{"", "pk > :v", "not supported"}, {"", "pk = :v OR pk = :v", "Invalid operator"},
		{"", "pk = :v AND sk = :v", "does not match schema type"}, {"by-nothing", "pk = :v", "specified index: by-nothing"},
	} {
		r.Expect(failure(r.Query(r.ctx, query(c[0], c[1], `{":v":"a"}`)))).To(refused(c[2]))
	}
}
