package builtin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

// The handlers call DynamoDB without an SDK. Its signatures and its back-off would use the machine's
// clock, which in a prebuilt binary is not the run's.

// Handle serves the Lambda Runtime API as the handler that the template names. It does not return.
func Handle() {
	handlers := map[string]any{"book-batch": bookBatch, "book-records": bookRecords, "book-event": bookEvent, "send-receipt": sendReceipt}
	lambda.Start(handlers[os.Getenv("_HANDLER")])
}

type object = map[string]any

type payment struct {
	ID      string      `json:"paymentId"`
	Account string      `json:"account"`
	Amount  json.Number `json:"amount"`
}

// event is a payment, by itself or as the detail of an EventBridge event.
type event struct {
	payment
	Detail payment `json:"detail"`
}

func bookEvent(e event) error {
	if err := book(cmp.Or(e.Detail, e.payment)); err != nil {
		return fmt.Errorf("ERROR %w", err) // The runtime logs it.
	}
	return nil
}

// bookBatch reports failures singly. On a FIFO queue it gives back all that follows the first (ESM-14).
func bookBatch(batch events.SQSEvent) (response events.SQSEventResponse, _ error) {
	failed := 0
	for _, record := range batch.Records {
		if failed == 0 || record.Attributes["MessageGroupId"] == "" {
			var p payment
			err := json.Unmarshal([]byte(record.Body), &p)
			if err == nil {
				err = book(p)
			}
			if err == nil {
				continue
			}
			failed++
			fmt.Printf("ERROR message %s, receive %s: %v\n", record.MessageId, record.Attributes["ApproximateReceiveCount"], err)
		}
		response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: record.MessageId})
	}
	// Lambda's Errors stays 0 under partial responses (MET-1), so the handler counts for itself.
	return response, json.NewEncoder(os.Stdout).Encode(object{"Failures": failed, "_aws": object{
		"Timestamp":         time.Now().UnixMilli(),
		"CloudWatchMetrics": []object{{"Namespace": "Payments", "Dimensions": [][]string{{}}, "Metrics": []object{{"Name": "Failures"}}}},
	}})
}

// bookRecords stops at the first failure and names it, since a stream brings back all from there on (STREAM-12).
func bookRecords(batch events.KinesisEvent) (response events.KinesisEventResponse, _ error) {
	for _, record := range batch.Records {
		var p payment
		err := json.Unmarshal(record.Kinesis.Data, &p)
		if err == nil {
			err = book(p)
		}
		if err != nil {
			fmt.Printf("ERROR record %s: %v\n", record.EventID, err)
			response.BatchItemFailures = []events.KinesisBatchItemFailure{{ItemIdentifier: record.Kinesis.SequenceNumber}}
			break
		}
	}
	return response, nil
}

// book writes a payment's entry and adds it to the balance in one transaction, once however often it comes.
func book(p payment) error {
	if p.ID == "" || p.Account == "" || p.Amount == "" {
		return errors.New("not a payment")
	}
	account, amount := object{"S": p.Account}, object{"N": p.Amount.String()}
	status, answer, err := post(os.Getenv("AWS_ENDPOINT_URL"), "DynamoDB_20120810.TransactWriteItems", object{"TransactItems": []object{
		{"Put": object{
			"TableName": os.Getenv("LEDGER"), "ConditionExpression": "attribute_not_exists(id)",
			"Item": object{"id": object{"S": "payment#" + p.ID}, "account": account, "amount": amount},
		}},
		{"Update": object{
			"TableName": os.Getenv("LEDGER"), "Key": object{"id": object{"S": "account#" + p.Account}},
			"UpdateExpression": "ADD balance :amount", "ExpressionAttributeValues": object{":amount": amount},
		}},
	}})
	switch {
	case err != nil:
		return err
	case status == http.StatusOK:
		fmt.Println("INFO booked", p.ID)
	case bytes.Contains(answer, []byte(`"ConditionalCheckFailed"`)):
		fmt.Println("INFO already booked", p.ID)
	default:
		return fmt.Errorf("booking %s: DynamoDB answered %d: %s", p.ID, status, answer)
	}
	return nil
}

// sendReceipt has no guard against a second delivery, which is what makes a careless replay costly.
func sendReceipt(e event) error {
	status, _, err := post("http://mail.example.com/receipts", "", e.Detail)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the receipt for %s: the mail service answered %d", e.Detail.ID, status)
	}
	return err
}

// post goes to the tap: by AWS_ENDPOINT_URL or by HTTP_PROXY.
func post(url, target string, input any) (status int, answer []byte, err error) {
	body, err := json.Marshal(input)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if target != "" {
		request.Header.Set("Content-Type", "application/x-amz-json-1.0")
		request.Header.Set("X-Amz-Target", target)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
