package live

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/live/cloudwatch"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/stack"
)

// apiCall is one request to an AWS API.
type apiCall struct {
	*wire.Call
	request *http.Request
	body    []byte
}

func (s *Stage) route(w http.ResponseWriter, r *http.Request) {
	body, err := plain.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	c := apiCall{wire.Identify(r.Method, r.URL, r.Header, body), r, body}
	switch {
	case c.Call != nil:
		response := s.poll(c)
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.Status)
		_, _ = w.Write(response.Body) // A caller that has gone needs no answer.
	case s.game != nil:
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.page().ServeHTTP(w, r)
	case r.Method == http.MethodGet && r.RequestURI == "/":
		fmt.Fprintln(w, "Aftermath is serving. Point an AWS SDK or the aws CLI here, with any credentials.")
	default:
		http.Error(w, "This is not a signed AWS request. Any credentials will do.", http.StatusBadRequest)
	}
}

// poll makes a long poll of a backend that answers at once. The wait is in real seconds: at speed a
// simulated one would have the caller spin, and while paused it would never end.
func (s *Stage) poll(c apiCall) (response wire.Response) {
	var deadline time.Time
	for done := false; ; {
		s.with(func() {
			if s.failure != nil || s.over() {
				response, done = c.Error(http.StatusBadRequest, "ServiceStopped", "Aftermath is no longer running this stack."), true
				return
			}
			if verb := deletions[c.Operation]; verb != "" && s.game != nil {
				s.game.Deleting(context.WithoutCancel(s.life), c.who(), verb, func() { response = s.answer(c) })
			} else {
				response = s.answer(c)
			}
			empty := c.Operation == "ReceiveMessage" && response.Status == http.StatusOK && !bytes.Contains(response.Body, []byte("MessageId"))
			if empty && deadline.IsZero() {
				deadline = time.Now().Add(s.waitTime(c))
			}
			if done = !time.Now().Before(deadline) || !empty; done && s.game != nil {
				s.game.Saw(c.move(response))
			}
		})
		if done {
			return response
		}
		select {
		case <-c.request.Context().Done():
			return response
		case <-time.After(pulse):
		}
	}
}

func (s *Stage) waitTime(c apiCall) time.Duration {
	wait := c.Input()["WaitTimeSeconds"]
	if wait == nil {
		const attribute = "ReceiveMessageWaitTimeSeconds"
		header := http.Header{"X-Amz-Target": {"AmazonSQS.GetQueueAttributes"}, "Content-Type": {"application/x-amz-json-1.0"}}
		question := plain.Encode(plain.Object{"QueueUrl": c.Input()["QueueUrl"], "AttributeNames": []string{attribute}})
		answer := wire.Serve(s.run.Messaging(), http.MethodPost, c.request.URL, header, []byte(question))
		wait = plain.At(plain.DecodeObject(answer.Body), "Attributes."+attribute)
	}
	seconds, _ := strconv.Atoi(fmt.Sprint(wait)) // The backend has accepted it.
	return time.Duration(seconds) * time.Second
}

func (s *Stage) answer(c apiCall) wire.Response {
	switch c.Service {
	case "sqs", "sns", "events", "lambda", "kinesis":
		return s.messaging(c)
	case "dynamodb":
		if c.ToTableStream() {
			return s.messaging(c)
		}
		return c.passTo(s.run.TablesFor(c.who()))
	case "cloudwatch", "logs":
		journal := s.run.Journal()
		journal.Start = s.began
		return cloudwatch.Answer(c.Call, s.stack, journal)
	case "sts":
		if c.Operation == "GetCallerIdentity" {
			return c.Answer(plain.Object{"Account": stack.Account, "UserId": c.who(), "Arn": "arn:aws:iam::" + stack.Account + ":user/" + c.who()})
		}
	}
	return c.unsupported("it serves SQS, SNS, EventBridge, Lambda, DynamoDB and its streams, Kinesis, CloudWatch and CloudWatch Logs")
}

func (c apiCall) unsupported(why string) wire.Response {
	return c.Error(http.StatusBadRequest, "UnsupportedOperation", fmt.Sprintf("Aftermath does not support %s here: %s.", strings.TrimSuffix(c.Service+":"+c.Operation, ":"), why))
}

func (c apiCall) passTo(handler http.Handler) wire.Response {
	request, answer := c.request.Clone(context.WithoutCancel(c.request.Context())), httptest.NewRecorder()
	request.Body = io.NopCloser(bytes.NewReader(c.body))
	handler.ServeHTTP(answer, request)
	// Some SDKs send their calls to a queue URL's host (SDK-7), so none may name AWS's.
	body := answer.Body.Bytes()
	if c.Operation == "GetQueueUrl" || strings.HasSuffix(c.Operation, "Queues") {
		body = bytes.ReplaceAll(body, []byte(stack.Queue{}.URL()), []byte("http://"+c.request.Host+"/"+stack.Account+"/"))
	}
	return wire.Response{Status: answer.Code, Header: answer.Header(), Body: body}
}

// moves are the operations that move work, and change no resource.
var moves = []string{
	"SendMessage", "SendMessageBatch", "ReceiveMessage", "DeleteMessage", "DeleteMessageBatch", "ChangeMessageVisibility",
	"ChangeMessageVisibilityBatch", "PurgeQueue", "Publish", "PublishBatch", "PutEvents",
}

func (s *Stage) messaging(c apiCall) wire.Response {
	lack := s.engine.Lacks(backend.Management)
	reads := c.isRead() && c.Operation != "TestEventPattern"
	movesWork := slices.Contains(moves, c.Operation) || c.request.Header.Get("X-Amz-Invocation-Type") == "Event"
	switch {
	case c.Operation == "PutFunctionConcurrency" || c.Operation == "DeleteFunctionConcurrency":
		return s.setConcurrency(c, lack == "")
	case lack == "" || reads || movesWork:
		return c.passTo(s.run.Messaging())
	}
	return c.unsupported(lack)
}

// setConcurrency goes through the run, which must know of the change to judge it and to roll it back.
func (s *Stage) setConcurrency(c apiCall, managed bool) wire.Response {
	var input struct{ ReservedConcurrentExecutions *int }
	response := wire.Response{Status: http.StatusNoContent}
	if c.Operation == "PutFunctionConcurrency" {
		if json.Unmarshal(c.body, &input) != nil || input.ReservedConcurrentExecutions == nil || *input.ReservedConcurrentExecutions < 0 {
			return c.Error(http.StatusBadRequest, "ValidationException", "ReservedConcurrentExecutions must be a whole number, and at least 0.")
		}
		response = c.Answer(plain.Object{"ReservedConcurrentExecutions": *input.ReservedConcurrentExecutions})
	}
	if managed {
		if response = c.passTo(s.run.Messaging()); response.Status >= http.StatusMultipleChoices {
			return response
		}
	}
	name := functionName(plain.Text(c.Input(), "FunctionName"))
	i := slices.IndexFunc(s.stack.Functions, func(f stack.Function) bool { return f.Name == name })
	if i < 0 {
		return c.Error(http.StatusNotFound, "ResourceNotFoundException", "Function not found: "+name)
	}
	if err := s.run.SetConcurrency(context.WithoutCancel(s.life), s.stack.Functions[i].ID, input.ReservedConcurrentExecutions); err != nil {
		return c.unsupported(err.Error())
	}
	return response
}

// functionName takes a name or an ARN, with or without a qualifier.
func functionName(reference string) string {
	if _, after, ok := strings.Cut(reference, ":function:"); ok {
		reference = after
	}
	name, _, _ := strings.Cut(reference, ":")
	return name
}
