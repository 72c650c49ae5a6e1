// A consumer with several mistakes, unless CAREFUL is set. It needs only the standard library.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

var careful = os.Getenv("CAREFUL") != ""

func main() {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		next, err := http.Get(api + "next")
		if err != nil {
			os.Exit(1)
		}
		var event struct {
			Records []struct{ MessageID, Body string }
		}
		_ = json.NewDecoder(next.Body).Decode(&event)
		next.Body.Close()
		failures := []map[string]string{}
		for _, record := range event.Records {
			if handle(record.Body) != nil {
				failures = append(failures, map[string]string{"itemIdentifier": record.MessageID})
			}
		}
		response, _ := json.Marshal(map[string]any{"batchItemFailures": failures})
		_ = post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", string(response), nil)
	}
}

func handle(body string) error {
	var order struct {
		OrderID, Account string
		Amount           int
	}
	if err := json.Unmarshal([]byte(body), &order); err != nil {
		return err
	}
	stored := dynamo("PutItem", `{"TableName":"orders","Item":{"id":{"S":%q}}}`, order.OrderID)
	charge := fmt.Sprintf(`{"order":%q,"amount":%d}`, order.OrderID, order.Amount)
	if careful {
		return errors.Join(stored, post("http://pay.example.com/charges", charge, http.Header{"Idempotency-Key": {order.OrderID}}))
	}
	if err := dynamo("UpdateItem", `{"TableName":"accounts","Key":{"id":{"S":%q}},"UpdateExpression":"ADD spent :n",`+
		`"ExpressionAttributeValues":{":n":{"N":"%d"}}}`, order.Account, order.Amount); err != nil {
		return err
	}
	return post("http://pay.example.com/charges", charge, http.Header{"Content-Type": {"application/json"}})
}

func dynamo(operation, format string, args ...any) error {
	return post(os.Getenv("AWS_ENDPOINT_URL"), fmt.Sprintf(format, args...), http.Header{
		"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"DynamoDB_20120810." + operation},
	})
}

func post(url, body string, header http.Header) error {
	request, _ := http.NewRequest(http.MethodPost, url, bytes.NewBufferString(body))
	if header != nil {
		request.Header = header
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode >= 400 {
		return errors.New(string(text))
	}
	return nil
}
