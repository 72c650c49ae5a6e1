package tap

import (
	"maps"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The answers here hold the fields that handlers go on to read.

func arn(service, resource string) string {
	return "arn:aws:" + service + ":" + stack.Region + ":" + stack.Account + ":" + resource
}

// arnAt answers with the ARN of the thing that a field names.
func arnAt(path, prefix, field string) func(*Call, *receipt) plain.Object {
	return func(c *Call, _ *receipt) plain.Object {
		return nested(path, arn(c.aws.Service, prefix+plain.Text(c.aws.Input(), field)))
	}
}

func noFailedEntries(*Call, *receipt) plain.Object {
	return plain.Object{"FailedEntryCount": 0, "FailedEntries": []any{}}
}

func answerTask(_ *Call, r *receipt) plain.Object {
	return plain.Object{"failures": []any{}, "tasks": []any{plain.Object{"taskArn": arn("ecs", "task/"+r.id), "lastStatus": "PROVISIONING"}}}
}

func answerUser(c *Call, _ *receipt) plain.Object {
	input := c.aws.Input()
	return nested("User", plain.Object{"Username": input["Username"], "Attributes": input["UserAttributes"], "Enabled": true})
}

func respondConfiguration(c *Call) Response {
	response := c.aws.Answer(plain.Object{})
	response.Header.Set("Next-Poll-Configuration-Token", "next")
	response.Header.Set("Next-Poll-Interval-In-Seconds", "60")
	return response
}

func record(r any) any {
	content := plain.Object{"body": plain.Bytes(blob(r, "Data"))}
	if key := plain.Text(r, "PartitionKey"); key != "" {
		content["partitionKey"] = key
	}
	return content
}

// oneRecord finds a stream record in a field, or in the input itself.
func oneRecord(field string) func(plain.Object) []any {
	return func(input plain.Object) []any {
		if field == "" {
			return []any{record(input)}
		}
		return []any{record(input[field])}
	}
}

func eachRecord(input plain.Object) []any {
	var contents []any
	for _, r := range plain.List(input, "Records") {
		contents = append(contents, record(r))
	}
	return contents
}

func answerKinesisRecord(_ *Call, r *receipt) plain.Object {
	digits := strings.Map(func(c rune) rune { return '0' + c%10 }, r.id)
	return plain.Object{"ShardId": "shardId-000000000000", "SequenceNumber": plain.Encode(r.at.UnixNano()) + digits}
}

// batchResults lists a result for each entry, and counts the failures.
func batchResults(receipts []*receipt, success func(*receipt) plain.Object, failure plain.Object) (results []any, failures int) {
	for _, r := range receipts {
		if r == nil {
			results, failures = append(results, failure), failures+1
		} else {
			results = append(results, success(r))
		}
	}
	return results, failures
}

func kinesisResults(receipts []*receipt) plain.Object {
	results, failures := batchResults(receipts, func(r *receipt) plain.Object { return answerKinesisRecord(nil, r) },
		eventError("InternalFailure", "Aftermath failed this entry."))
	return plain.Object{"Records": results, "FailedRecordCount": failures}
}

func firehoseResults(receipts []*receipt) plain.Object {
	results, failures := batchResults(receipts, func(r *receipt) plain.Object { return plain.Object{"RecordId": r.id} },
		eventError("ServiceUnavailableException", "Aftermath failed this entry."))
	return plain.Object{"RequestResponses": results, "FailedPutCount": failures}
}

// bulkEmail describes a call that sends one e-mail for each member of a list.
func bulkEmail(list, resultList, succeeded, failed string) operation {
	return operation{
		class: ledger.Message, modelled: true,
		split: func(input plain.Object) []any {
			var contents []any
			for _, member := range plain.List(input, list) {
				content := maps.Clone(input)
				content[list] = member
				contents = append(contents, content)
			}
			return contents
		},
		results: func(receipts []*receipt) plain.Object {
			results, _ := batchResults(receipts, func(r *receipt) plain.Object { return plain.Object{"Status": succeeded, "MessageId": r.id} },
				plain.Object{"Status": failed, "Error": "Aftermath failed this entry."})
			return plain.Object{resultList: results}
		},
	}
}

var (
	mimeBoundary = regexp.MustCompile(`(?i)\bboundary="?([^";\s]+)`)
	mimeStamp    = regexp.MustCompile(`(?im)^(Date|Message-ID):.*\n`)
)

// readableEmail opens a raw e-mail, and takes out what differs each time that it is composed.
func readableEmail(input plain.Object) []any {
	for _, field := range []string{"RawMessage", "Content.Raw"} {
		if raw := string(blob(input, field+".Data")); raw != "" {
			for _, match := range mimeBoundary.FindAllStringSubmatch(raw, -1) {
				raw = strings.ReplaceAll(raw, match[1], "boundary")
			}
			top, _, _ := strings.Cut(field, ".")
			delete(input, top)
			input["body"] = plain.Bytes([]byte(mimeStamp.ReplaceAllString(raw, "")))
		}
	}
	return []any{input}
}
