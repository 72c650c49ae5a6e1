package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/aftermath/aftermath/stack"
)

type clients struct {
	sqs    *sqs.Client
	sns    *sns.Client
	lambda *lambda.Client
	events *eventbridge.Client
}

func newClients(d *deployment) clients {
	// Built by hand, so that nothing of the user's AWS configuration is read. LocalStack takes an access
	// key of twelve digits for the account.
	config := aws.Config{
		Region:       stack.Region,
		BaseEndpoint: &d.conn.Endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(d.names.account, "unused", ""),
		HTTPClient:   d,
		Retryer:      func() aws.Retryer { return aws.NopRetryer{} },
	}
	return clients{sqs.NewFromConfig(config), sns.NewFromConfig(config), lambda.NewFromConfig(config), eventbridge.NewFromConfig(config)}
}

// Do sends an AWS call to LocalStack, with the run's time.
func (d *deployment) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("X-Aftermath-Now", strconv.FormatInt(d.clock.Now().UnixMilli(), 10))
	d.stale = true
	return d.conn.Do(request)
}

// changes lists what a handler may do besides reading. The rest, such as subscribing a URL to a topic,
// could make LocalStack call out, or work where no run is watching.
var changes = []string{
	"SendMessage", "SendMessageBatch", "ReceiveMessage", "DeleteMessage", "DeleteMessageBatch",
	"ChangeMessageVisibility", "ChangeMessageVisibilityBatch", "PurgeQueue",
	"Publish", "PublishBatch", "PutEvents", "InvokeEvent",
}

func allowed(operation string) bool {
	reads := func(prefix string) bool { return strings.HasPrefix(operation, prefix) }
	return slices.Contains(changes, operation) || slices.ContainsFunc([]string{"Get", "List", "Describe"}, reads)
}

// classify names a request's service and operation (SDK-8).
func classify(r *http.Request, body []byte) (service, operation string) {
	switch target, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), "."); {
	case target == "AmazonSQS":
		return "sqs", operation
	case target == "AWSEvents":
		return "events", operation
	case r.URL.Path == "/" || r.URL.Path == "":
		form, _ := url.ParseQuery(string(body))
		return "sns", form.Get("Action")
	case !strings.HasPrefix(r.URL.Path, "/20"): // Lambda's paths start with a date.
		return "", r.Method + " " + r.URL.Path
	case r.Method == http.MethodGet:
		return "lambda", "Get"
	case strings.HasSuffix(r.URL.Path, "/invocations"):
		return "lambda", "Invoke" + r.Header.Get("X-Amz-Invocation-Type")
	}
	return "lambda", r.Method + " " + r.URL.Path
}

// ServeHTTP passes a handler's call to LocalStack. The plugin puts its addresses into the run's account.
func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := d.relay(w, r); err != nil {
		// The handler will fail for a reason that is not its own, so the run must not be judged.
		d.fail(err)
		w.Header().Set("Content-Type", "application/x-amz-json-1.0")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]string{"__type": "UnsupportedOperation", "message": err.Error()})
	}
}

func (d *deployment) relay(w http.ResponseWriter, r *http.Request) error {
	var body bytes.Buffer
	if r.Body != nil {
		if _, err := body.ReadFrom(r.Body); err != nil {
			return err
		}
	}
	service, operation := classify(r, body.Bytes())
	if !allowed(operation) {
		return unsupported("a handler called %s, which Aftermath does not pass to LocalStack", strings.TrimPrefix(service+":"+operation, ":"))
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, d.conn.Endpoint+r.URL.RequestURI(), &body)
	if err != nil {
		return err
	}
	for _, name := range []string{"Content-Type", "X-Amz-Target", "X-Amz-Invocation-Type", "X-Amzn-Query-Mode", "X-Amzn-Trace-Id"} {
		if value := r.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20000101/%s/%s/aws4_request, SignedHeaders=host, Signature=0",
		d.names.account, stack.Region, service))
	response, err := d.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return unsupported("LocalStack failed a handler's %s:%s: %s", service, operation, d.names.outward(string(answer)))
	}
	for _, name := range []string{"Content-Type", "X-Amzn-Requestid", "X-Amzn-Errortype", "X-Amzn-Query-Error"} {
		if value := response.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(response.StatusCode)
	_, _ = io.WriteString(w, d.names.outward(string(answer)))
	return nil
}
