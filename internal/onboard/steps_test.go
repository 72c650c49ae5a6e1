package onboard

import (
	"fmt"
	"path"
	"testing"

	"github.com/aftermath/aftermath/internal/testenv"
)

func TestSavedEventsOfOneEntityArePutInOrder(t *testing.T) {
	event := func(kind, more string) string {
		return sqsEvent(fmt.Sprintf(`{"eventId": "e-%s", "customerId": "c-1", "orderId": "o-1", "type": "%[1]s"%s}`, kind, more))
	}
	for name, c := range map[string]struct {
		events files
		want   []string
	}{
		"by kind, with one ending": {
			files{"a": event("OrderCancelled", ""), "b": event("OrderPaid", ""), "c": event("OrderPlaced", ""), "d": event("OrderRejected", "")},
			[]string{"c orderId", "b orderId", "a orderId"},
		},
		"by time, and not by a due date": {
			files{"a": event("x", `, "sentAt": "2024-01-02T00:00:00Z"`), "b": event("y", `, "sentAt": "2024-01-01T00:00:00Z", "due": "2025-01-01"`)},
			[]string{"b orderId", "a orderId"},
		},
		"two of one kind":  {files{"a": event("paid", ""), "b": event("paid", `, "n": 2`)}, nil},
		"an unhappy event": {files{"a": event("paid", ""), "invalid": event("what", "")}, nil},
		"two entities, and an id that was pasted": {
			files{"a": sqsEvent(`{"eventId": "e", "orderId": "o-1", "type": "a"}`), "b": sqsEvent(`{"eventId": "e", "orderId": "o-2", "type": "b"}`)}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree := files{"template.yaml": shop}
			for name, text := range c.events {
				tree["events/"+name+".json"] = text
			}
			a, err := openProject(tree.write(t)).open("template.yaml", nil, Options{})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, step := range a.stepsOfOneEntity() {
				got = append(got, withoutExtension(path.Base(step.from))+" "+step.paths.Group)
			}
			same(t, got, c.want)
		})
	}
}

func TestStepsAreKeptIfTheyHaveAnEffectInTheirTurn(t *testing.T) {
	testenv.Need(t, "python3")
	result, text := initByRunning(t, files{
		"template.yaml":         shop,
		"events/cancelled.json": `{"eventId": "e-3", "orderId": "o-1", "type": "cancelled", "refundId": "r-1"}`,
		"events/created.json":   `{"eventId": "e-1", "orderId": "o-1", "type": "created"}`,
		"events/viewed.json":    `{"eventId": "e-2", "orderId": "o-1", "type": "viewed"}`,
		"src/app.py": pythonCalls + `
def work(e):
    key = {"id": {"S": e["orderId"]}}
    if e["type"] == "created":
        table("PutItem", Item={**key, "cents": {"N": "5"}}, ConditionExpression="attribute_not_exists(id)")
    elif e["type"] == "cancelled":
        secret = json.loads(aws("secretsmanager", "secretsmanager.GetSecretValue", SecretId="bank")["SecretString"])
        post("https://pay.test/refunds", {"id": e["refundId"], "cents": table("GetItem", Key=key)["Item"]["cents"]}, Bearer=secret["pin"])`,
	})
	same(t, result.Ready, []string{"Consumer"})
	tells(t, text, "share their orderId", "unique: [refundId]", "not used: events/viewed.json", `"pin"`, "# Rows that a handler expects")
	work := mustLoad(t, path.Dir(result.Path)).Work
	same(t, []int{len(work), len(work[0].Steps)}, []int{1, 2})
	tells(t, string(work[0].Steps[0].Sample), "created")
}
