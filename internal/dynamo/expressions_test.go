package dynamo_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	. "github.com/onsi/gomega"
)

// withKey adds order a's key to the inside of a JSON object.
func withKey(fields string) string { return strings.Replace(`{"pk":"a",`+fields+`}`, ",}", "}", 1) }

func TestUpdates(t *testing.T) {
	for _, c := range []struct{ name, before, update, values, after string }{
		{"decimals are exact", `"n":0.1`, "ADD n :v", `{":v":0.2}`, `"n":0.3`},
		{"nanoseconds are exact", `"n":1930367167000000001`, "SET n = n + :v", `{":v":1}`, `"n":1930367167000000002`},
		{"38 digits are exact", `"n":` + strings.Repeat("9", 38), "SET n = n - :v", `{":v":1}`, `"n":` + strings.Repeat("9", 37) + "8"},
		{"numbers have one form", ``, "SET n = :v", `{":v":[1.50,1e2,-0.0]}`, `"n":[1.5,100,0]`},
		{"operands are the old values", `"a":1,"b":2`, "SET a = b, b = a", ``, `"a":2,"b":1`},
		{"REMOVE removes", `"a":1,"m":{"x":1,"y":2}`, "REMOVE a, m.x, absent", ``, `"m":{"y":2}`},
		{"indexes are the old ones", `"l":[0,1,2,3]`, "REMOVE l[0], l[2] SET l[3] = :v", `{":v":9}`, `"l":[1,9]`},
		{"an index past the end appends", `"l":[0]`, "SET l[9] = :b, l[5] = :a", `{":a":1,":b":2}`, `"l":[0,1,2]`},
		{"defaults", `"a":5`, "set a = if_not_exists(a, :v) + :v, b = if_not_exists(b, :v) - :v", `{":v":1}`, `"a":6,"b":0`},
		{"lists join", `"l":[1]`, "SET l = list_append(:v, l), k = list_append(if_not_exists(k, :v), :v)", `{":v":[0]}`, `"l":[0,1],"k":[0,0]`},
		{"sets join", `"s":["NS",1,2]`, "ADD s :v, t :v", `{":v":["NS",2.0,3]}`, `"s":["NS",1,2,3],"t":["NS",2,3]`},
		{"an emptied set goes", `"s":["SS","x"],"t":["SS","x","y"]`, "DELETE s :v, t :v, u :v", `{":v":["SS","x"]}`, `"t":["SS","y"]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.put("orders", withKey(c.before))
			r.Expect(r.update(c.update, c.values)).To(Equal(show(item("%s", withKey(c.after)))))
		})
	}
}

func TestAnUpdateCreatesTheRowUnlessItOnlyRemoves(t *testing.T) {
	r := newRig(t)
	r.Expect(r.update("REMOVE x DELETE s :v", `{":v":["SS","x"]}`)).To(Equal("{}"))
	r.Expect(r.scan("orders")).To(BeEmpty())
	r.Expect(r.update("ADD n :v REMOVE x", `{":v":1}`)).To(Equal(`{"n":1,"pk":"a"}`))
	r.Expect(r.update("REMOVE n", "")).To(Equal(`{"pk":"a"}`))
	must(r.UpdateItem(r.ctx, &sdk.UpdateItemInput{TableName: orders, Key: item(`{"pk":"b"}`)}))
	r.Expect(r.scan("orders")).To(Equal(`{"pk":"a"} {"pk":"b"}`))
}

func TestInvalidUpdatesNameTheCauseAndChangeNothing(t *testing.T) {
	const before, one = `{"m":{},"n":1,"pk":"a","s":"x"}`, `{":v":1}`
	r := newRig(t)
	r.put("orders", before)
	for _, c := range [][3]string{
		{"SET status = :v", one, "reserved keyword: status"},
		{"SET m.Name = :v", one, "reserved keyword: Name"},
		{"SET n = :v,", one, `Syntax error; token: "<EOF>"`},
		{"SET n = n + :v + :v", one, `Syntax error; token: "+"`},
		{"SET order-id = :v", one, "reserved keyword: order"},
		{"n = :v", one, "Syntax error"},
		{"SET n = :v SET s = :v", one, "only be used once"},
		{"SET m.a = :v REMOVE m", one, "paths overlap"},
		{"SET m.a = :v, m[0] = :v", one, "paths conflict"},
		{"SET n = :w", one, "not defined; attribute value: :w"},
		{"SET #n = :v", one, "not defined; attribute name: #n"},
		{"REMOVE n", one, "unused in expressions: keys: {:v}"},
		{"SET pk = :v", one, "part of the key"},
		{"SET n = :v, absent.x = :v", one, "invalid for update"},
		{"SET x = x + :v", one, "does not exist in the item"},
		{"ADD s :v", one, "incorrect data type"},
		{"DELETE s :v", one, "Incorrect operand type"},
		{"SET n = size(s)", "", "not allowed"},
		{"SET n = nope(s)", "", "Invalid function name"},
		{"ADD n :v", `{":v":1e-38}`, "38 significant digits"},
		{"SET n = :v", `{":v":1e126}`, "overflow"},
		{"SET n = :v", `{":v":1e-131}`, "underflow"},
		{"SET n = :v", `{":v":["SS"]}`, "may not be empty"},
		{"SET n = :v", `{":v":["NS",1,1.0]}`, "duplicates"},
		{"SET n = :v", `{":v":` + strings.Repeat("[", 34) + strings.Repeat("]", 34) + `}`, "Nesting"},
		{"SET n = :v" + strings.Repeat(" ", 4096), one, "Expression size"},
		{"", "", "can not be empty"},
	} {
		r.Expect(failure(r.update(c[0], c[1]))).To(refused(c[2]), c[0])
	}
	r.Expect(r.scan("orders")).To(Equal(before))
}

func TestConditions(t *testing.T) {
	const holds, fails, invalid = "", "ConditionalCheckFailedException", "ValidationException"
	r := newRig(t)
	r.put("orders", withKey(`"n":10,"v":1930367167000000001,"s":"abc","z":null,"yes":true,"o":0,"l":[1,{"x":"y"}],"ss":["SS","p","q"]`))
	for _, c := range [][3]string{
		{"n > :v", `9`, holds}, {"n > :v", `10.0`, fails}, {"n > :v", `"1"`, fails}, {"n > :v", `true`, invalid},
		{"v = :v", `1930367167000000001`, holds}, {"v = :v", `1930367167000000002`, fails},
		{"n BETWEEN :v AND absent", `1`, fails}, {"absent <> gone AND n = :v", `10`, holds}, {"yes = :v", `1`, fails}, {"o BETWEEN :v AND n", `-1`, holds},
		{"absent <> :v", `1`, holds}, {"absent = :v", `null`, fails}, {"z = :v", `null`, holds},
		{"NOT contains(absent, :v)", `"x"`, holds}, {"NOT contains(s, :v)", `"bc"`, fails},
		{"contains(ss, :v)", `"q"`, holds}, {"contains(l, :v)", `1`, holds}, {"contains(l, :v)", `"1"`, fails},
		{"begins_with(s, :v)", `"ab"`, holds}, {"begins_with(s, :v)", `"bc"`, fails}, {"begins_with(n, :v)", `1`, invalid},
		{"ss = :v", `["SS","q","p"]`, holds}, {"l[1].x IN (s, :v)", `"y"`, holds}, {"l[2].x IN (s, :v)", `"y"`, fails},
		{"size(s) = :v", `3`, holds}, {"size(absent) < :v", `3`, fails}, {"size(s) AND n = :v", `3`, invalid},
		{"attribute_type(z, :v)", `"NULL"`, holds}, {"attribute_type(z, :v)", `"S"`, fails}, {"attribute_type(z, :v)", `"X"`, invalid},
		{"n between :v and v", `10`, holds}, {"n BETWEEN :v AND v", `11`, fails},
		{"n = :v OR n = :v AND s = :v", `10`, holds}, {"(n = :v OR n = :v) AND s = :v", `10`, fails},
		{"NOT s = :v AND s = :v", `10`, fails}, {"((n = :v))", `10`, invalid}, {"n == :v", `10`, invalid}, {"ttl < :v", `1`, invalid},
	} {
		code, _, _ := strings.Cut(failure(r.UpdateItem(r.ctx, &sdk.UpdateItemInput{
			TableName: orders, Key: orderA, ConditionExpression: &c[0], ExpressionAttributeValues: item(`{":v":%s}`, c[1]),
		})), ":")
		r.Expect(code).To(Equal(c[2]), "%s with %s", c[0], c[1])
	}
}

func TestAPlaceholderIsOneWholeName(t *testing.T) {
	r := newRig(t)
	must(r.UpdateItem(r.ctx, &sdk.UpdateItemInput{
		TableName: orders, Key: orderA, UpdateExpression: aws.String("SET #i = :v, #id = :v2, #idx = :v"),
		ExpressionAttributeNames:  map[string]string{"#i": "status", "#id": "a.b", "#idx": "#i"},
		ExpressionAttributeValues: item(`{":v":1,":v2":2}`),
	}))
	r.Expect(r.scan("orders")).To(Equal(`{"#i":1,"a.b":2,"pk":"a","status":1}`))
}

func TestReturnValues(t *testing.T) {
	const before = `{"a":1,"b":1,"c":1,"pk":"a"}`
	r := newRig(t)
	for asked, want := range map[types.ReturnValue]string{
		"NONE": `{}`, "ALL_OLD": before, "ALL_NEW": `{"a":2,"c":1,"d":2,"pk":"a"}`, "UPDATED_OLD": `{"a":1,"b":1}`, "UPDATED_NEW": `{"a":2,"d":2}`,
	} {
		r.put("orders", before)
		r.Expect(show(must(r.UpdateItem(r.ctx, &sdk.UpdateItemInput{
			TableName: orders, Key: orderA, ReturnValues: asked,
			UpdateExpression: aws.String("SET a = :v, d = :v REMOVE b"), ExpressionAttributeValues: item(`{":v":2}`),
		})).Attributes)).To(Equal(want), string(asked))
	}
	r.put("orders", before)
	r.Expect(show(must(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: orderA, ReturnValues: "ALL_OLD"})).Attributes)).To(Equal(before))
	r.Expect(show(must(r.DeleteItem(r.ctx, &sdk.DeleteItemInput{TableName: orders, Key: orderA, ReturnValues: "ALL_OLD"})).Attributes)).To(Equal(`{"pk":"a"}`))
	r.Expect(failure(r.PutItem(r.ctx, &sdk.PutItemInput{TableName: orders, Item: orderA, ReturnValues: "ALL_NEW"}))).To(refused("returnValues"))
}

func TestProjections(t *testing.T) {
	r := newRig(t)
	r.put("orders", withKey(`"l":[0,1,2],"m":{"x":1,"y":2}`))
	got := must(r.GetItem(r.ctx, &sdk.GetItemInput{TableName: orders, Key: orderA, ProjectionExpression: aws.String("l[2], l[0], m.y, m.z, absent")}))
	r.Expect(show(got.Item)).To(Equal(`{"l":[0,2],"m":{"y":2}}`))
}

func TestLegacyParameters(t *testing.T) {
	r := newRig(t)
	v := item(`{"one":1,"list":[1],"a":"a"}`)
	update := &sdk.UpdateItemInput{
		TableName: orders, Key: orderA,
		Expected:         map[string]types.ExpectedAttributeValue{"count": {Exists: aws.Bool(false)}},
		AttributeUpdates: map[string]types.AttributeValueUpdate{"count": {Action: "ADD", Value: v["one"]}, "l": {Action: "ADD", Value: v["list"]}, "x": {Value: v["a"]}},
	}
	must(r.UpdateItem(r.ctx, update))
	r.Expect(failure(r.UpdateItem(r.ctx, update))).To(HavePrefix("ConditionalCheckFailedException"))
	r.Expect(show(must(r.Query(r.ctx, &sdk.QueryInput{
		TableName: orders, AttributesToGet: []string{"count", "l"},
		KeyConditions: map[string]types.Condition{"pk": {ComparisonOperator: "EQ", AttributeValueList: []types.AttributeValue{v["a"]}}},
		QueryFilter:   map[string]types.Condition{"x": {ComparisonOperator: "IN", AttributeValueList: []types.AttributeValue{v["one"], v["a"]}}},
	})).Items...)).To(Equal(`{"count":1,"l":[1]}`))
	update.ConditionExpression = ifPresent
	r.Expect(failure(r.UpdateItem(r.ctx, update))).To(refused("both expression and non-expression"))
}
