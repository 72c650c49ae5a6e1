// This handler is whatever consumer its PLAN describes: a list of steps, each correct or with one mistake.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

var plan struct {
	Source string
	Steps  []string
	// Hashed keeps the work id out of every call, Noisy adds a time and a random value to rows,
	// OneTable puts all rows together, and Concurrent takes the steps at the same time.
	Hashed, Noisy, OneTable, Concurrent bool
}

var db *dynamodb.Client

type payment struct {
	PaymentID, Account string
	Seq, Amount        int
}

func handle(ctx context.Context, p payment) error {
	if p.PaymentID == "" {
		return errors.New("not a payment")
	}
	errs := make([]error, len(plan.Steps))
	var running sync.WaitGroup
	for i, name := range plan.Steps {
		running.Go(func() { errs[i] = steps[name](step{ctx, p, i}) })
		if plan.Concurrent {
			continue
		}
		if running.Wait(); errs[i] != nil {
			break
		}
	}
	running.Wait()
	return errors.Join(errs...)
}

func handleBatch(ctx context.Context, batch events.SQSEvent) (response events.SQSEventResponse, _ error) {
	for _, m := range batch.Records {
		var p payment
		blocked := plan.Source == "fifo" && len(response.BatchItemFailures) > 0
		if blocked || json.Unmarshal([]byte(m.Body), &p) != nil || handle(ctx, p) != nil {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		}
	}
	return response, nil
}

func main() {
	cfg, err := config.LoadDefaultConfig(context.Background())
	if err := errors.Join(err, json.Unmarshal([]byte(os.Getenv("PLAN")), &plan)); err != nil {
		panic(err)
	}
	db = dynamodb.NewFromConfig(cfg)
	if plan.Source == "async" {
		lambda.Start(handle)
	}
	lambda.Start(handleBatch)
}
