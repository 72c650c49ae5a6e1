package live

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
)

var (
	accessKey = regexp.MustCompile(`Credential=([^/]{1,128})/`)
	// realKey is an access key id that AWS issued, which has no place in a report.
	realKey   = regexp.MustCompile(`^A[A-Z0-9]{15,}$`)
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// address is the part of an ARN or a queue URL that is the same for every resource of its kind.
	address = regexp.MustCompile(`arn:aws:[\w-]+:[\w-]*:\d*:(?:function:|archive/|event-bus/|rule/)?|https?://[^/"]+/\d{12}/`)

	readPrefixes = []string{"Get", "List", "Describe", "Filter", "Query", "Scan", "BatchGet", "TransactGet", "Test"}
	// looks are how people read a queue. They hide its messages for a while, so the timeline tells of them.
	looks = []string{"ReceiveMessage", "ChangeMessageVisibility", "ChangeMessageVisibilityBatch"}
	// deletions words the operations that may take an item's last copy.
	deletions = map[string]string{
		"PurgeQueue": "purged", "DeleteQueue": "deleted", "DeleteMessage": "deleted it from", "DeleteMessageBatch": "deleted it from",
	}
	// telling are the parameters that say what a call was aimed at. The rest may hold a message's content.
	telling = []string{
		"QueueUrl", "QueueName", "FunctionName", "UUID", "TableName", "Key", "TopicArn", "Name", "Rule", "SourceArn", "DestinationArn", "EventSourceArn",
		"ReservedConcurrentExecutions", "Enabled", "BatchSize", "ScalingConfig", "MaximumBatchingWindowInSeconds", "Attributes",
		"MaximumRetryAttempts", "MaximumEventAgeInSeconds", "DestinationConfig", "MaxNumberOfMessagesPerSecond",
		"StreamName", "BisectBatchOnFunctionError", "MaximumRecordAgeInSeconds", "StartingPosition",
		"ReplayName", "EventStartTime", "EventEndTime", "Destination",
	}
)

// who takes a player's name from the access key id, which can be any text.
func (c apiCall) who() string {
	match := accessKey.FindStringSubmatch(c.request.Header.Get("Authorization"))
	if match == nil || realKey.MatchString(match[1]) {
		return "a player"
	}
	return match[1]
}

func (c apiCall) isRead() bool {
	startsWith := func(prefix string) bool { return strings.HasPrefix(c.Operation, prefix) }
	return c.Operation == http.MethodGet || slices.ContainsFunc(readPrefixes, startsWith)
}

// sent returns the bodies that the call hands to the stack, in the shape of an app's samples.
func (c apiCall) sent() (bodies []any) {
	if c.Operation == "Invoke" {
		return []any{plain.Value(c.body)}
	}
	input := c.Input()
	for _, entry := range slices.Concat([]any{input}, plain.List(input, "Entries"), plain.List(input, "PublishBatchRequestEntries"),
		plain.List(input, "Records")) {
		if message := cmp.Or(plain.Text(entry, "MessageBody"), plain.Text(entry, "Message")); message != "" {
			bodies = append(bodies, plain.Value([]byte(message)))
		} else if detail := plain.Text(entry, "Detail"); detail != "" {
			bodies = append(bodies, plain.Object{"detail": plain.Value([]byte(detail))})
		} else if data, _ := base64.StdEncoding.DecodeString(plain.Text(entry, "Data")); len(data) > 0 {
			bodies = append(bodies, plain.Value(data))
		}
	}
	return bodies
}

// move words the call as the CLI's user would know it.
func (c apiCall) move(response wire.Response) drill.Move {
	m := drill.Move{Who: c.who(), Operation: c.Operation, Read: c.isRead() || slices.Contains(looks, c.Operation)}
	if c.isRead() {
		return m
	}
	m.Sent = c.sent()
	input := c.Input()
	if c.Operation == "Invoke" {
		input = plain.Object{"FunctionName": input["FunctionName"]} // The rest is the payload.
	}
	m.Text = c.Service + " " + kebab(c.Operation)
	mostTellingFirst := func(a, b string) int { return slices.Index(telling, a) - slices.Index(telling, b) }
	for _, name := range slices.SortedFunc(maps.Keys(input), mostTellingFirst) {
		if slices.Contains(telling, name) {
			m.Text += " --" + kebab(name) + " " + draw.Clip(address.ReplaceAllString(shown(name, input[name]), ""), 200)
		}
	}
	if response.Status >= http.StatusMultipleChoices {
		code, message := wire.ReadError(response)
		m.Refused = draw.Clip(cmp.Or(message, code, http.StatusText(response.Status)), 300)
	}
	return m
}

func shown(name string, value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	var epoch float64
	if _, err := fmt.Sscan(plain.Encode(value), &epoch); err == nil && strings.HasSuffix(name, "Time") {
		return time.Unix(int64(epoch), 0).UTC().Format(time.RFC3339)
	}
	return plain.Encode(value)
}

func kebab(name string) string { return strings.ToLower(wordStart.ReplaceAllString(name, "$1-$2")) }
