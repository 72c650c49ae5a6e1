package embedded_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

func TestQueuesAreManaged(t *testing.T) {
	r := withDLQ(t)
	create := func(name string, attributes settings) string {
		return refusal(r.sqs.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes}))
	}
	r.Expect(create("q", redriveTo("dlq", 1))).To(Equal(accepted))
	r.Expect(create("q", redriveTo("dlq", 2))).To(Equal("400 QueueAlreadyExists"))
	r.Expect([]string{create("a b", nil), create("plain.fifo", nil)}).To(HaveEach(invalidValue))
	r.Expect(r.set("q", settings{"DelaySeconds": "5", "Unheard": "1"})).To(Equal("400 InvalidAttributeName"))
	r.Expect(r.attributes("q")).To(HaveKeyWithValue("DelaySeconds", "0"))

	firstPage := must(r.sqs.ListQueues(ctx, &sqs.ListQueuesInput{MaxResults: new(int32(1))}))
	r.Expect(firstPage.QueueUrls).To(ConsistOf(*url("dlq")))
	r.Expect(r.sqs.ListQueues(ctx, &sqs.ListQueuesInput{NextToken: firstPage.NextToken})).To(And(HaveField("QueueUrls", ConsistOf(*url("q"))), HaveField("NextToken", BeNil())))
	r.Expect(r.sqs.ListDeadLetterSourceQueues(ctx, &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: url("dlq")})).To(HaveField("QueueUrls", ConsistOf(*url("q"))))

	must(r.sqs.TagQueue(ctx, &sqs.TagQueueInput{QueueUrl: url("q"), Tags: settings{"a": "1", "b": "2"}}))
	must(r.sqs.UntagQueue(ctx, &sqs.UntagQueueInput{QueueUrl: url("q"), TagKeys: []string{"a"}}))
	r.Expect(r.sqs.ListQueueTags(ctx, &sqs.ListQueueTagsInput{QueueUrl: url("q")})).To(HaveField("Tags", settings{"b": "2"}))

	r.mapQueue("q", nil)
	r.send("q", "lost")
	must(r.sqs.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: url("q")}))
	r.Expect(r.told(ledger.Dropped)).To(HaveLen(1))
	r.queue("q", nil)
	r.send("q", "new")
	r.Expect(bodiesOf(r.next())).To(ConsistOf("new"))
}

func TestTopicsAreManaged(t *testing.T) {
	r := withTopic(t)
	arn := r.subscribe("q", nil)
	r.Expect(r.subscribe("q", nil)).To(Equal(arn))
	must(r.sns.SetSubscriptionAttributes(ctx, &sns.SetSubscriptionAttributesInput{SubscriptionArn: arn, AttributeName: new("RawMessageDelivery"), AttributeValue: new("true")}))
	r.Expect(r.sns.GetSubscriptionAttributes(ctx, &sns.GetSubscriptionAttributesInput{SubscriptionArn: arn})).To(HaveField("Attributes", HaveKeyWithValue("RawMessageDelivery", "true")))
	must(r.sns.SetTopicAttributes(ctx, &sns.SetTopicAttributesInput{TopicArn: topicARN, AttributeName: new("DisplayName"), AttributeValue: new("<Shop>")}))
	r.Expect(r.sns.GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: topicARN})).To(HaveField("Attributes", HaveKeyWithValue("DisplayName", "<Shop>")))
	r.Expect(r.sns.ListTopics(ctx, nil)).To(HaveField("Topics", ConsistOf(HaveField("TopicArn", topicARN))))
	r.Expect(r.sns.ListSubscriptions(ctx, nil)).To(HaveField("Subscriptions", ConsistOf(HaveField("Endpoint", new(queueARN("q"))))))

	must(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: topicARN, MessageStructure: new("json"), Message: new(`{"default":"any","sqs":"queue"}`)}))
	must(r.sns.Unsubscribe(ctx, &sns.UnsubscribeInput{SubscriptionArn: arn}))
	r.publish("unheard", "1")
	r.Expect(r.bodies("q")).To(ConsistOf("queue"))
	must(r.sns.DeleteTopic(ctx, &sns.DeleteTopicInput{TopicArn: topicARN}))
	r.Expect(refusal(r.sns.Publish(ctx, &sns.PublishInput{TopicArn: topicARN, Message: new("m")}))).To(Equal("404 NotFound"))
}

func TestBusesAndRulesAreManaged(t *testing.T) {
	r := withArchive(t)
	bus := new("orders")
	arn := must(r.events.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: bus})).EventBusArn
	must(r.events.UpdateEventBus(ctx, &eventbridge.UpdateEventBusInput{Name: bus, Description: new("changed")}))
	r.Expect(r.events.DescribeEventBus(ctx, &eventbridge.DescribeEventBusInput{Name: bus})).To(HaveField("Description", new("changed")))
	r.Expect(r.events.ListEventBuses(ctx, &eventbridge.ListEventBusesInput{NamePrefix: new("ord")})).To(HaveField("EventBuses", HaveLen(1)))
	must(r.events.PutRule(ctx, &eventbridge.PutRuleInput{Name: new("r"), EventBusName: bus, EventPattern: new(everything)}))
	put := &eventbridge.PutTargetsInput{Rule: new("r"), EventBusName: arn}
	put.Targets = append(put.Targets, transformed("<id>"))
	must(r.events.PutTargets(ctx, put))
	r.Expect(r.events.ListTargetsByRule(ctx, &eventbridge.ListTargetsByRuleInput{Rule: new("r"), EventBusName: bus})).To(HaveField("Targets", put.Targets))
	r.Expect(r.events.ListRuleNamesByTarget(ctx, &eventbridge.ListRuleNamesByTargetInput{EventBusName: bus, TargetArn: new(queueARN("q"))})).To(HaveField("RuleNames", ConsistOf("r")))
	r.Expect(r.events.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: new("r"), EventBusName: bus})).To(HaveField("Arn", HaveValue(HaveSuffix(":rule/orders/r"))))

	r.rule("forward", everything, target(*arn))
	r.put(`{"id":7}`)
	r.Expect(r.bodies("q")).To(ConsistOf("7"))

	deleteRule := &eventbridge.DeleteRuleInput{Name: new("r"), EventBusName: bus}
	r.Expect(refusal(r.events.DeleteRule(ctx, deleteRule))).To(Equal(invalidForEvents))
	must(r.events.RemoveTargets(ctx, &eventbridge.RemoveTargetsInput{Rule: new("r"), EventBusName: bus, Ids: []string{"q"}}))
	must(r.events.DeleteRule(ctx, deleteRule))
	must(r.events.DeleteEventBus(ctx, &eventbridge.DeleteEventBusInput{Name: bus}))
	r.Expect(refusal(r.events.ListRules(ctx, &eventbridge.ListRulesInput{EventBusName: bus}))).To(Equal("400 ResourceNotFoundException"))
	r.Expect(r.events.ListRules(ctx, nil)).To(HaveField("Rules", ConsistOf(
		HaveField("Name", new("forward")), HaveField("Name", new("Events-Archive-archive")),
	)))
	r.Expect(r.events.ListArchives(ctx, nil)).To(HaveField("Archives", HaveLen(1)))
	must(r.events.DeleteArchive(ctx, &eventbridge.DeleteArchiveInput{ArchiveName: new("archive")}))
	r.Expect(r.events.ListArchives(ctx, nil)).To(HaveField("Archives", BeEmpty()))
}

func TestFunctionsAndMappingsAreManaged(t *testing.T) {
	r := withQueue(t, nil)
	uuid := r.mapQueue("q", partial)
	r.reserve("fn", 1)
	r.Expect(r.lambda.ListFunctions(ctx, &lambda.ListFunctionsInput{MaxItems: new(int32(1))})).To(And(HaveField("Functions", HaveLen(1)), HaveField("NextMarker", Not(BeNil()))))
	r.Expect(r.lambda.GetFunction(ctx, &lambda.GetFunctionInput{FunctionName: new(function("fn").ARN() + ":live")})).To(And(
		HaveField("Configuration.Timeout", new(int32(3))), HaveField("Concurrency.ReservedConcurrentExecutions", new(int32(1)))))
	r.Expect(r.lambda.GetFunctionConcurrency(ctx, &lambda.GetFunctionConcurrencyInput{FunctionName: new("other")})).To(HaveField("ReservedConcurrentExecutions", BeNil()))
	r.Expect(r.lambda.ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{FunctionName: new("fn")})).To(HaveField("EventSourceMappings", ConsistOf(HaveField("UUID", uuid))))

	r.send("q", "m")
	running := r.next()
	must(r.lambda.UpdateEventSourceMapping(ctx, &lambda.UpdateEventSourceMappingInput{UUID: uuid, FunctionName: new("other")}))
	r.Expect(r.lambda.GetEventSourceMapping(ctx, &lambda.GetEventSourceMappingInput{UUID: uuid})).To(HaveField("FunctionResponseTypes", partial.FunctionResponseTypes))
	r.fail(running)
	r.invoke("{}")
	r.Expect(r.nextWithin(0).Function).To(Equal("fn"), "its one slot is free again")
	r.Expect(r.next().Function).To(Equal("other"))
	must(r.lambda.DeleteEventSourceMapping(ctx, &lambda.DeleteEventSourceMappingInput{UUID: uuid}))
	r.Expect(r.next()).To(BeNil())
}

func TestWhatIsLackingIsRefusedByName(t *testing.T) {
	r := withTopic(t)
	naming := func(name string) OmegaMatcher {
		return MatchError(And(ContainSubstring("AftermathUnsupported"), ContainSubstring(name)))
	}
	r.Expect(r.sqs.RemovePermission(ctx, &sqs.RemovePermissionInput{QueueUrl: url("q"), Label: new("l")})).Error().To(naming("sqs:RemovePermission"))
	r.Expect(r.sns.ListPlatformApplications(ctx, nil)).Error().To(naming("sns:ListPlatformApplications"))
	r.Expect(r.lambda.DeleteFunction(ctx, &lambda.DeleteFunctionInput{FunctionName: new("fn")})).Error().To(naming("lambda:DeleteFunction"))
	r.Expect(r.lambda.ListLayers(ctx, nil)).Error().To(naming("lambda:ListLayers"))
	r.Expect(r.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: new("fn")})).Error().To(naming("synchronous"))
	r.Expect(r.events.PutRule(ctx, &eventbridge.PutRuleInput{Name: new("r"), ScheduleExpression: new("rate(1 day)")})).Error().To(naming("ScheduleExpression"))
	r.Expect(r.tryMapping("q", &mappingInput{KMSKeyArn: new("key")})).Error().To(naming("KMSKeyArn"))
	r.Expect(r.Choose(backend.Choices{Alternatives: []string{"SQS-1"}})).To(MatchError(ContainSubstring("no other reading")))
}

// query speaks SQS as the SDKs did until late 2023.
func (r *rig) query(form string) (status int, answer plain.Object) {
	request := httptest.NewRequest(http.MethodPost, *url("q"), strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20300102/us-east-1/sqs/aws4_request")
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, request)
	return recorder.Code, wire.DecodeXML(recorder.Body.Bytes())
}

func TestSQSQueryProtocol(t *testing.T) {
	r := withQueue(t, nil)
	const e = "&SendMessageBatchRequestEntry.1."
	_, sent := r.query("Action=SendMessageBatch" + e + "Id=a" + e + "MessageBody=%3Cm%3E" + e + "DelaySeconds=1" +
		e + "MessageAttribute.1.Name=Foo" + e + "MessageAttribute.1.Value.DataType=String" + e + "MessageAttribute.1.Value.StringValue=Bar")
	r.Expect(plain.Text(sent, "SendMessageBatchResult.SendMessageBatchResultEntry.MD5OfMessageAttributes")).To(Equal("ae7155c6026991b6d54b11589678bf9c"))
	r.wait(time.Second)
	_, received := r.query("Action=ReceiveMessage&MaxNumberOfMessages=10&MessageAttributeName.1=All")
	r.Expect(plain.Text(received, "ReceiveMessageResult.Message.Body")).To(Equal("<m>"))
	r.Expect(plain.Text(received, "ReceiveMessageResult.Message.MessageAttribute.Value.StringValue")).To(Equal("Bar"))
	_, attributes := r.query("Action=GetQueueAttributes&AttributeName.1=ApproximateNumberOfMessagesNotVisible")
	r.Expect(plain.Text(attributes, "GetQueueAttributesResult.Attribute.Value")).To(Equal("1"))
	status, refused := r.query("Action=GetQueueUrl&QueueName=missing")
	r.Expect(status).To(Equal(http.StatusBadRequest))
	r.Expect(plain.Text(refused, "Error.Code")).To(Equal("AWS.SimpleQueueService.NonExistentQueue"))
}

func TestMET6AgeSkipsMessagesReceivedThreeTimes(t *testing.T) {
	r := withDLQ(t)
	r.set("q", redriveTo("dlq", 3))
	r.send("q", "m")
	for range 3 {
		r.wait(time.Minute)
		r.receiveOne("q")
	}
	r.wait(time.Minute)
	r.receive("q")
	r.wait(time.Minute)
	r.attributes("q")
	r.Expect(r.measured("ApproximateAgeOfOldestMessage", "q")).To(Equal([]float64{0, 60, 120, 180, 0, 0}))
	r.Expect(r.measured("ApproximateAgeOfOldestMessage", "dlq")).To(Equal([]float64{0, 60}))
	r.Expect(r.measured("ApproximateNumberOfMessagesVisible", "q")).To(Equal([]float64{1, 1, 1, 1, 1, 0}))
	r.Expect(r.measured("NumberOfMessagesReceived", "q")).To(HaveLen(3))
}
