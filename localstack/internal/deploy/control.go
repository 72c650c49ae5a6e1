package deploy

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/aftermath/aftermath/stack"
)

func (d *deployment) function(ctx context.Context, id string) (*stack.Function, error) {
	if f := d.stack.Function(id); f != nil {
		return f, d.err(ctx)
	}
	return nil, fmt.Errorf("the stack has no function %q", id)
}

func (d *deployment) SetConcurrency(ctx context.Context, function string, reserved *int) error {
	f, err := d.function(ctx, function)
	if err != nil {
		return err
	}
	if err := checkConcurrency(d.stack, *f, reserved); err != nil {
		return err
	}
	if err := d.catchUp(ctx); err != nil {
		return err
	}
	if reserved == nil {
		_, err = d.clients.lambda.DeleteFunctionConcurrency(ctx, &lambda.DeleteFunctionConcurrencyInput{FunctionName: &f.Name})
		return err
	}
	_, err = d.clients.lambda.PutFunctionConcurrency(ctx, &lambda.PutFunctionConcurrencyInput{
		FunctionName: &f.Name, ReservedConcurrentExecutions: aws.Int32(int32(*reserved)),
	})
	return err
}

func (d *deployment) Deny(ctx context.Context, function string, denied bool) error {
	if _, err := d.function(ctx, function); err != nil {
		return err
	}
	d.denied[function] = denied
	return d.sendDenials(ctx)
}

// sendDenials tells the plugin which deliveries to answer with AccessDenied, since LocalStack enforces no IAM.
func (d *deployment) sendDenials(ctx context.Context) error {
	r := d.request()
	add := func(sender, route string, to stack.Destination, injected bool) {
		if to.To != "" && (to.Denied || injected) {
			r.Denied = append(r.Denied, denial{sender, route, d.names.arn(to.To)})
		}
	}
	for _, f := range d.stack.Functions {
		add(d.names.arn(f.ID), routeOnFailure, f.Async.OnFailure, d.denied[f.ID])
		add(d.names.arn(f.ID), routeDeadLetter, f.Async.DeadLetter, d.denied[f.ID])
		add(d.names.arn(f.ID), routeOnSuccess, f.Async.OnSuccess, false)
	}
	for _, topic := range d.stack.Topics {
		for _, subscription := range topic.Subscriptions {
			add(d.names.arn(topic.ID), routeSubscription, subscription.Destination, false)
		}
	}
	for arn, subscription := range d.subscriptions {
		add(arn, routeSubscription, subscription.DeadLetter, false)
	}
	for _, rule := range d.stack.Rules {
		for _, target := range rule.Targets {
			add(d.names.arn(rule.ID), routeTarget, target.Destination, false)
		}
	}
	_, err := d.call(ctx, "deny", r)
	return err
}
