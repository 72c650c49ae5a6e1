package tap

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/stack"
)

// checkedOperations are those whose IAM actions are certain. Each needs its own name, or one of the actions listed.
var checkedOperations = map[string][]string{
	"dynamodb:GetItem": nil, "dynamodb:PutItem": nil, "dynamodb:UpdateItem": nil, "dynamodb:DeleteItem": nil,
	"dynamodb:Query": nil, "dynamodb:Scan": nil, "dynamodb:BatchGetItem": nil, "dynamodb:BatchWriteItem": nil,
	"dynamodb:DescribeTable":      nil,
	"dynamodb:TransactGetItems":   {"dynamodb:GetItem"},
	"dynamodb:TransactWriteItems": {"dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"},

	"sqs:SendMessage": nil, "sqs:ReceiveMessage": nil, "sqs:DeleteMessage": nil, "sqs:ChangeMessageVisibility": nil,
	"sqs:GetQueueUrl": nil, "sqs:GetQueueAttributes": nil,
	"sns:Publish": nil, "events:PutEvents": nil, "lambda:InvokeFunction": nil, "kinesis:PutRecord": nil, "kinesis:PutRecords": nil,
	"states:StartExecution": nil, "states:StartSyncExecution": nil,

	"s3:PutObject":    nil,
	"s3:GetObject":    {"s3:GetObject", "s3:GetObjectVersion"},
	"s3:DeleteObject": {"s3:DeleteObject", "s3:DeleteObjectVersion"},
}

// CheckRole notes an action that the call needs and that the role certainly does not allow (IAM-1). It leaves out
// resources that the stack does not define, whose own policies may allow the call.
func (c *Call) CheckRole(role *stack.Role) {
	actions, checked := checkedOperations[c.Operation]
	if role == nil || !checked || c.aws.ByURL { // a presigned URL has its signer's rights
		return
	}
	if actions == nil {
		actions = []string{c.Operation}
	}
	for _, e := range c.Entries {
		name := c.world.definedName(e.Resource)
		if name != "" && !slices.ContainsFunc(actions, func(action string) bool { return allows(role, action, name) }) {
			c.Forbidden = actions[0] + " on " + e.Resource
			return
		}
	}
}

func allows(role *stack.Role, action, name string) (allowed bool) {
	for _, s := range role.Statements {
		covers := slices.ContainsFunc(s.Actions, func(pattern string) bool {
			return wildcard.Match(strings.ToLower(strings.ReplaceAll(pattern, "?", "*")), strings.ToLower(action))
		})
		if covers && slices.ContainsFunc(s.Resources, func(pattern string) bool { return wildcard.Match(pattern, name) }) {
			if s.Deny {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

// definedName returns the physical name of a resource that the stack defines, or "".
func (w *World) definedName(id string) string {
	s := &w.app.Stack
	for _, r := range slices.Concat(
		resources(s.Queues, func(q stack.Queue) stack.Resource { return q.Resource }),
		resources(s.Topics, func(t stack.Topic) stack.Resource { return t.Resource }),
		resources(s.Buses, func(b stack.Bus) stack.Resource { return b.Resource }),
		resources(s.Tables, func(t stack.Table) stack.Resource { return t.Resource }),
		resources(s.Buckets, func(b stack.Bucket) stack.Resource { return b.Resource }),
		resources(s.Streams, func(s stack.Stream) stack.Resource { return s.Resource }),
		resources(s.Functions, func(f stack.Function) stack.Resource { return f.Resource }),
		resources(s.StateMachines, func(m stack.StateMachine) stack.Resource { return m.Resource }),
	) {
		if r.ID == id && !r.External && r.ID != stack.DefaultBus {
			return r.Name
		}
	}
	return ""
}

func resources[T any](all []T, of func(T) stack.Resource) (found []stack.Resource) {
	for _, x := range all {
		found = append(found, of(x))
	}
	return found
}
