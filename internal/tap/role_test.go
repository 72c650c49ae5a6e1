package tap_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/stack"
)

func TestIAM1OnlyACertainDenialIsNoted(t *testing.T) {
	role := func(statements ...stack.Statement) *stack.Role { return &stack.Role{Statements: statements} }
	allow := func(action, name string) stack.Statement {
		return stack.Statement{Actions: []string{action}, Resources: []string{name}}
	}
	deny := allow("sqs:*", "jobs")
	deny.Deny = true
	const missing = "sqs:SendMessage on Jobs"
	r := newRig(t, stack.App{Stack: stack.Stack{Queues: []stack.Queue{{Resource: named("Jobs", "jobs")}}}})
	for name, c := range map[string]struct {
		role        *stack.Role
		queue, want string
	}{
		"allowed":              {role(allow("sqs:SendMessage", "jobs")), "jobs", ""},
		"by patterns":          {role(allow("SQS:send*", "j*")), "jobs", ""},
		"another action":       {role(allow("sqs:ReceiveMessage", "jobs")), "jobs", missing},
		"another queue":        {role(allow("sqs:SendMessage", "mail")), "jobs", missing},
		"denied":               {role(allow("*", "*"), deny), "jobs", missing},
		"an unknown role":      {nil, "jobs", ""},
		"outside of the stack": {role(), "theirs", ""},
	} {
		r.play(func(call *tap.Call) tap.Response {
			call.CheckRole(c.role)
			return call.Apply(tap.Options{})
		})
		r.callJSON("sqs:SendMessageBatch", `{"QueueUrl":"https://sqs/1/`+c.queue+`","Entries":[{"Id":"a","MessageBody":"m"}]}`)
		r.Expect(r.last().Forbidden).To(Equal(c.want), name)
	}
}
