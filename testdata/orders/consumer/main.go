// Command consumer charges for each order. It is careless with its key, which it logs.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

func main() {
	lambda.Start(func(ctx context.Context, batch events.SQSEvent) (response events.SQSEventResponse, _ error) {
		for _, m := range batch.Records {
			if err := charge(ctx, m.Body); err != nil {
				fmt.Printf("charging with %s: %v\n", os.Getenv("PAY_API_KEY"), err)
				response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
			}
		}
		return response, nil
	})
}

func charge(ctx context.Context, body string) error {
	var order struct{ OrderID string }
	if err := json.Unmarshal([]byte(body), &order); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://pay.test/charges", strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", order.OrderID)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("got %s", response.Status)
	}
	return nil
}
