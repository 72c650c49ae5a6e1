// A consumer that bills usage, with no dependencies, so that it builds in any folder.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
)

const guard = `"ConditionExpression":"attribute_not_exists(id)",`

func bill(body string) error {
	var usage struct {
		UsageID string
		Amount  int
	}
	if json.Unmarshal([]byte(body), &usage) != nil || usage.UsageID == "" {
		return errors.New("not a usage report")
	}
	transaction := fmt.Sprintf(`{"TransactItems":[
		{"Put":{%s"TableName":%[2]q,"Item":{"id":{"S":%q}}}},
		{"Update":{"TableName":%[2]q,"Key":{"id":{"S":"total"}},"UpdateExpression":"ADD billed :n","ExpressionAttributeValues":{":n":{"N":"%[4]d"}}}}]}`,
		guard, os.Getenv("TABLE"), usage.UsageID, usage.Amount)
	request, _ := http.NewRequest(http.MethodPost, "https://dynamodb.us-east-1.amazonaws.com/", strings.NewReader(transaction))
	request.Header.Set("X-Amz-Target", "DynamoDB_20120810.TransactWriteItems")
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK && !strings.Contains(string(answer), "ConditionalCheckFailed") {
		return errors.New(string(answer))
	}
	return nil
}

func main() {
	api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
	for {
		next, err := http.Get(api + "next")
		if err != nil {
			panic(err)
		}
		var event struct {
			Records []struct{ MessageID, Body string }
		}
		_ = json.NewDecoder(next.Body).Decode(&event)
		next.Body.Close()
		var failures []string
		for _, record := range event.Records {
			if err := bill(record.Body); err != nil {
				fmt.Println(err)
				failures = append(failures, fmt.Sprintf(`{"itemIdentifier":%q}`, record.MessageID))
			}
		}
		answer := strings.NewReader(`{"batchItemFailures":[` + strings.Join(failures, ",") + `]}`)
		if done, err := http.Post(api+next.Header.Get("Lambda-Runtime-Aws-Request-Id")+"/response", "application/json", answer); err == nil {
			done.Body.Close()
		}
	}
}
