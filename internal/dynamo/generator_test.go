package dynamo_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// A generator makes random calls on a few rows, so that they meet. It keeps clear of the cases in
// which moto departs from DynamoDB: docs/dynamodb.md lists them, and other tests pin them.
type generator struct {
	*rand.Rand
	ctx   context.Context
	table string
}

// A call can be sent to any client. It words the answer so that two can be compared.
type call struct {
	text string
	send func(*sdk.Client) string
}

func newGenerator(ctx context.Context, seed int) *generator {
	return &generator{rand.New(rand.NewPCG(uint64(seed), 0)), ctx, fmt.Sprint("random-", seed)}
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// maybe returns text one time in n.
func (g *generator) maybe(n int, text string) string {
	if g.IntN(n) == 0 {
		return text
	}
	return ""
}

func (g *generator) number() string {
	return g.pick("-3", "0.1", "0.2", "0", "3", "2", "9", "10", "1930367167000000001")
}
func (g *generator) word() string { return g.pick(`"a"`, `"ab"`, `"b"`, `"B"`, `"é"`) }
func (g *generator) set() string  { return g.pick(`["SS","a"]`, `["SS","b","a"]`, `["SS","b","ab"]`) }
func (g *generator) list() string {
	return "[" + g.number() + "," + g.word() + g.maybe(2, ",null") + "]"
}

func (g *generator) keyFields() string {
	return `"pk":` + g.pick(`"a"`, `"b"`) + `,"sk":` + g.pick("-1", "2", "10")
}

func (g *generator) key() attributes { return item("{%s}", g.keyFields()) }

// keys returns up to three keys that differ.
func (g *generator) keys() []string {
	return slices.Compact(slices.Sorted(slices.Values([]string{g.keyFields(), g.keyFields(), g.keyFields()})))
}

func (g *generator) row(keyFields string) attributes {
	fields := keyFields
	for _, field := range []string{
		`"n":` + g.number(), `"s":` + g.word(), `"tag":` + g.word(), `"t":` + g.set(), `"l":` + g.list(),
		`"m":{"x":` + g.number() + `}`, `"v":` + g.pick(g.number(), g.word(), "true", "null"),
	} {
		if g.IntN(4) > 0 {
			fields += "," + field
		}
	}
	return item("{%s}", fields)
}

var placeholders = regexp.MustCompile(`:[a-z]+`)

// values defines the placeholders of some expressions. The first letter gives the type.
func (g *generator) values(expressions ...string) attributes {
	var fields []string
	for _, name := range placeholders.FindAllString(strings.Join(expressions, " "), -1) {
		value := "0"
		if name != ":zero" {
			value = map[byte]func() string{'n': g.number, 's': g.word, 't': g.set, 'l': g.list}[name[1]]()
		}
		fields = append(fields, fmt.Sprintf("%q:%s", name, value))
	}
	if fields == nil {
		return nil
	}
	return item("{%s}", strings.Join(fields, ","))
}

func (g *generator) condition(depth int) string {
	if depth > 0 && g.IntN(2) == 0 {
		return g.maybe(4, "NOT ") + "(" + g.condition(depth-1) + g.pick(" AND ", " OR ") + g.condition(depth-1) + ")"
	}
	compare := g.pick(" = ", " <> ", " < ", " <= ", " > ", " >= ")
	sized := g.pick("t", "l", "m")
	return g.maybe(5, "NOT ") + g.pick(
		g.pick("n", "m.x")+compare+":n", "s"+compare+":s", "(attribute_exists(n) AND n"+compare+"m.x)", "v"+g.pick(" = ", " <> ")+g.pick(":n", ":s"),
		g.pick("attribute_exists(", "attribute_not_exists(")+g.pick("n", "v", "m.x", "l[2]")+")",
		"begins_with(s, :s)", "contains("+g.pick("s", "t", "l")+", :s)", "(attribute_exists("+sized+") AND size("+sized+")"+compare+":n)",
		"n IN (:n, :nn)", "(n <> :zero AND attribute_exists(m.x) AND n BETWEEN :n AND m.x)", "t = :t",
	)
}

func (g *generator) update() string {
	clauses := []string{
		"SET " + g.pick("n = :n", "n = n + :n", "n = if_not_exists(n, :n) - :nn", "n = m.x", "m.x = :n", "s = :s, tag = :ss",
			"v = if_not_exists(v, :s)", "l = list_append(l, :l)", "l = list_append(if_not_exists(l, :l), :ll)", "l[1] = :s", "l[7] = :n"),
		"REMOVE " + g.pick("w", "w, u"), "ADD " + g.pick("w :n", "u :t", "t :t"), "DELETE " + g.pick("u :t", "t :t"),
	}
	if g.IntN(3) == 0 {
		return clauses[0] + " " + clauses[1+g.IntN(3)]
	}
	return g.pick(append(clauses, clauses[0], "REMOVE "+g.pick("tag", "n, s", "m.x", "l[0]"), "ADD "+g.pick("n :n", "v :n"))...)
}

// answer words a result. Error messages are left out, since moto's are its own.
func answer[T any](output *T, err error, word func(*T) string) string {
	if err == nil {
		return word(output)
	}
	text, _, _ := strings.Cut(failure(nil, err), ":")
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		text += " " + show(failed.Item)
	}
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range cancelled.CancellationReasons {
			text += " " + aws.ToString(reason.Code)
		}
	}
	return text
}

func newCall[In, Out any](g *generator, text string, method func(*sdk.Client, context.Context, *In, ...func(*sdk.Options)) (*Out, error),
	in *In, word func(*Out) string,
) call {
	return call{fmt.Sprintf("%T %s", in, text), func(client *sdk.Client) string {
		output, err := method(client, g.ctx, in)
		return answer(output, err, word)
	}}
}

func unordered(rows []attributes) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(show(rows...))), " ")
}

func (g *generator) call() call {
	kinds := []func() call{g.put, g.put, g.change, g.change, g.change, g.change, g.remove, g.get, g.query, g.query, g.scan, g.batch, g.transact}
	return kinds[g.IntN(len(kinds))]()
}

func (g *generator) put() call {
	condition := g.maybe(3, g.condition(2))
	in := &sdk.PutItemInput{
		TableName: &g.table, Item: g.row(g.keyFields()), ReturnValues: "ALL_OLD", ReturnValuesOnConditionCheckFailure: oldOnFailure,
		ConditionExpression: optional(condition), ExpressionAttributeValues: g.values(condition),
	}
	return newCall(g, condition+show(in.Item, in.ExpressionAttributeValues), (*sdk.Client).PutItem, in,
		func(out *sdk.PutItemOutput) string { return show(out.Attributes) })
}

func (g *generator) change() call {
	update, condition := g.update(), g.maybe(3, g.condition(1))
	if strings.HasPrefix(update, "REMOVE") || strings.HasPrefix(update, "DELETE") {
		condition = strings.TrimSuffix("attribute_exists(pk) AND "+condition, " AND ")
	}
	in := &sdk.UpdateItemInput{
		TableName: &g.table, Key: g.key(), ReturnValues: types.ReturnValue(g.pick("ALL_NEW", "ALL_NEW", "ALL_OLD")),
		UpdateExpression: &update, ConditionExpression: optional(condition), ExpressionAttributeValues: g.values(update, condition),
	}
	return newCall(g, update+" if "+condition+show(in.Key, in.ExpressionAttributeValues), (*sdk.Client).UpdateItem, in,
		func(out *sdk.UpdateItemOutput) string { return show(out.Attributes) })
}

func (g *generator) remove() call {
	condition := g.maybe(2, g.condition(2))
	in := &sdk.DeleteItemInput{
		TableName: &g.table, Key: g.key(), ReturnValues: "ALL_OLD",
		ConditionExpression: optional(condition), ExpressionAttributeValues: g.values(condition),
	}
	return newCall(g, condition+show(in.Key, in.ExpressionAttributeValues), (*sdk.Client).DeleteItem, in,
		func(out *sdk.DeleteItemOutput) string { return show(out.Attributes) })
}

func (g *generator) get() call {
	projection := g.pick("", "n, t", "m.x, s", "l[1], v")
	in := &sdk.GetItemInput{TableName: &g.table, Key: g.key(), ProjectionExpression: optional(projection)}
	return newCall(g, projection+show(in.Key), (*sdk.Client).GetItem, in, func(out *sdk.GetItemOutput) string { return show(out.Item) })
}

func (g *generator) query() call {
	index, keys, filter := g.maybe(3, "by-tag"), "pk = :sp", g.maybe(2, g.condition(1))
	if index != "" {
		keys, filter = "tag = :sp", ""
	}
	keys += g.maybe(2, " AND sk "+g.pick("=", "<", "<=", ">", ">=")+" :nk")
	in := &sdk.QueryInput{
		TableName: &g.table, IndexName: optional(index), KeyConditionExpression: &keys, FilterExpression: optional(filter),
		ExpressionAttributeValues: g.values(keys, filter), ScanIndexForward: aws.Bool(g.IntN(2) == 0),
	}
	if index == "" {
		in.ExpressionAttributeValues[":sp"], in.Limit = g.key()["pk"], aws.Int32(1+g.Int32N(4))
	}
	return call{fmt.Sprintln("query", keys, "filter", filter, show(in.ExpressionAttributeValues)), func(client *sdk.Client) string {
		var rows []attributes
		for paginator := sdk.NewQueryPaginator(client, in); paginator.HasMorePages(); {
			page, err := paginator.NextPage(g.ctx)
			if err != nil {
				return failure(nil, err)
			}
			rows = append(rows, page.Items...)
		}
		if index != "" {
			return unordered(rows) // Rows with equal index keys come in any order.
		}
		return show(rows...)
	}}
}

func (g *generator) scan() call       { return g.scanFor(g.condition(2)) }
func (g *generator) everything() call { return g.scanFor("") }

func (g *generator) scanFor(filter string) call {
	in := &sdk.ScanInput{TableName: &g.table, FilterExpression: optional(filter), ExpressionAttributeValues: g.values(filter)}
	return newCall(g, filter+show(in.ExpressionAttributeValues), (*sdk.Client).Scan, in,
		func(out *sdk.ScanOutput) string { return fmt.Sprint(unordered(out.Items), out.Count, out.ScannedCount) })
}

func (g *generator) batch() call {
	var keys []attributes
	var writes []types.WriteRequest
	for _, key := range g.keys() {
		write := types.WriteRequest{PutRequest: &types.PutRequest{Item: g.row(key)}}
		if g.IntN(4) == 0 {
			write = types.WriteRequest{DeleteRequest: &types.DeleteRequest{Key: item("{%s}", key)}}
		}
		keys, writes = append(keys, item("{%s}", key)), append(writes, write)
	}
	if g.IntN(3) == 0 {
		return newCall(g, show(keys...), (*sdk.Client).BatchGetItem, &sdk.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{g.table: {Keys: keys}}},
			func(out *sdk.BatchGetItemOutput) string { return unordered(out.Responses[g.table]) })
	}
	return newCall(g, show(keys...), (*sdk.Client).BatchWriteItem, &sdk.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{g.table: writes}},
		func(out *sdk.BatchWriteItemOutput) string { return fmt.Sprint(len(out.UnprocessedItems[g.table])) })
}

func (g *generator) transact() call {
	in, text := &sdk.TransactWriteItemsInput{}, ""
	for _, fields := range g.keys() {
		var action types.TransactWriteItem
		key, condition, update := item("{%s}", fields), g.condition(0), g.maybe(3, g.pick("ADD n :n", "SET s = :s REMOVE tag", "ADD t :t"))
		values := g.values(condition, update)
		switch kind := g.IntN(3); {
		case update != "":
			action.Update = &types.Update{TableName: &g.table, Key: key, UpdateExpression: &update, ConditionExpression: &condition, ExpressionAttributeValues: values}
		case kind == 0:
			action.ConditionCheck = &types.ConditionCheck{TableName: &g.table, Key: key, ConditionExpression: &condition, ExpressionAttributeValues: values}
		case kind == 1:
			action.Delete = &types.Delete{TableName: &g.table, Key: key}
		default:
			action.Put = &types.Put{TableName: &g.table, Item: g.row(fields)}
		}
		in.TransactItems, text = append(in.TransactItems, action), text+fmt.Sprintln(update, "if", condition, show(key, values))
	}
	return newCall(g, text, (*sdk.Client).TransactWriteItems, in, func(*sdk.TransactWriteItemsOutput) string { return "done" })
}
