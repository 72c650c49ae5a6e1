// A correct consumer of any size. It stores each payment in CALLS rows, and passes it on to NEXT if that is set.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

type object = map[string]any

func main() { lambda.Start(handle) }

func handle(batch events.SQSEvent) (response events.SQSEventResponse, _ error) {
	for _, message := range batch.Records {
		if err := record(message.Body); err != nil {
			fmt.Println(err)
			failure := events.SQSBatchItemFailure{ItemIdentifier: message.MessageId}
			response.BatchItemFailures = append(response.BatchItemFailures, failure)
		}
	}
	return response, nil
}

func record(body string) error {
	var payment struct{ PaymentID string }
	if err := json.Unmarshal([]byte(body), &payment); err != nil || payment.PaymentID == "" {
		return fmt.Errorf("not a payment: %.40s", body)
	}
	calls, _ := strconv.Atoi(os.Getenv("CALLS"))
	for n := range calls {
		key := fmt.Sprint(os.Getenv("AWS_LAMBDA_FUNCTION_NAME"), "#", payment.PaymentID, "#", n)
		row := object{"id": object{"S": key}, "body": object{"S": body}}
		if err := call("DynamoDB_20120810.PutItem", object{"TableName": os.Getenv("LEDGER"), "Item": row}); err != nil {
			return err
		}
	}
	if next := os.Getenv("NEXT"); next != "" {
		return call("AmazonSQS.SendMessage", object{"QueueUrl": next, "MessageBody": body})
	}
	return nil
}

// call does without the SDK, so that the handler's own cost hides as little as it can of Aftermath's.
func call(target string, input object) error {
	body, _ := json.Marshal(input)
	request, _ := http.NewRequest(http.MethodPost, os.Getenv("AWS_ENDPOINT_URL"), bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", target)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", target, answer)
	}
	return nil
}
