package tap

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// shortestExecution is how long an execution is taken to run beyond its Wait states (SFN-2). It covers an SDK's own retry.
const shortestExecution = 5 * time.Second

// stateMachine returns the stack's machine behind an ARN. One outside the stack is taken to be a Standard one.
func (w *World) stateMachine(arn string) stack.StateMachine {
	_, name, _ := strings.Cut(arn, ":stateMachine:")
	name, _, _ = strings.Cut(name, ":") // an alias or a version
	for _, m := range w.app.Stack.StateMachines {
		if m.Name == name {
			return m
		}
	}
	return stack.StateMachine{}
}

// decodeExecution follows SFN-1 to SFN-3.
func (c *Call) decodeExecution() {
	e := &c.Entries[0]
	machine := c.world.stateMachine(e.Resource)
	if machine.ID != "" {
		c.details[0].names = append(c.details[0].names, machine.ID)
	}
	if machine.Express {
		e.Token, e.Remedy = "", ledger.NoRemedy
	}
	c.clash = func() (Response, bool) {
		first := c.earlier(0)
		if first == nil || first.content == e.Content && c.world.now().Sub(first.at) < machine.Waits+shortestExecution {
			return Response{}, false
		}
		c.conclude(ledger.Deduplicated)
		return c.errorResponse(400, "ExecutionAlreadyExists", "An execution with that name has ended, or has other input."), true
	}
}

func answerExecution(c *Call, r *receipt) plain.Object {
	input := c.aws.Input()
	machine := strings.Replace(plain.Text(input, "stateMachineArn"), ":stateMachine:", ":execution:", 1)
	return plain.Object{"executionArn": machine + ":" + cmp.Or(plain.Text(input, "name"), r.id), "startDate": r.at}
}

func answerSyncExecution(c *Call, r *receipt) plain.Object {
	output := answerExecution(c, r)
	maps.Copy(output, plain.Object{"status": "SUCCEEDED", "stopDate": r.at, "output": "{}"})
	return output
}
