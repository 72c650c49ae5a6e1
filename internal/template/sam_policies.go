package template

import (
	"strings"
)

// A policyTemplate is what one of SAM's policy templates allows on the resource that its argument names.
type policyTemplate struct {
	argument, typ string
	// actions are without their service.
	actions string
	// prefix is set where it covers every name that starts with the argument.
	prefix bool
}

const (
	tableReads  = "GetItem Scan Query BatchGetItem DescribeTable"
	tableWrites = "PutItem UpdateItem BatchWriteItem"
	bucketReads = "GetObject ListBucket GetBucketLocation GetObjectVersion GetLifecycleConfiguration"
)

func onTable(actions string) policyTemplate {
	return policyTemplate{"TableName", typeTable, actions, false}
}
func onBucket(actions string) policyTemplate {
	return policyTemplate{"BucketName", typeBucket, actions, false}
}
func onStream(actions string) policyTemplate {
	return policyTemplate{"StreamName", typeStream, actions, false}
}

func onMachine(actions string) policyTemplate {
	return policyTemplate{"StateMachineName", typeStateMachine, actions, false}
}

// policyTemplates lists those for the resources that a stack holds. A test compares it with SAM's own.
var policyTemplates = map[string]policyTemplate{
	"DynamoDBCrudPolicy":              onTable(tableReads + " " + tableWrites + " DeleteItem ConditionCheckItem"),
	"DynamoDBReadPolicy":              onTable(tableReads),
	"DynamoDBWritePolicy":             onTable(tableWrites),
	"DynamoDBRestoreFromBackupPolicy": onTable(tableWrites + " DeleteItem GetItem Query Scan"),
	"S3CrudPolicy":                    onBucket(bucketReads + " PutObject PutObjectAcl PutLifecycleConfiguration DeleteObject"),
	"S3FullAccessPolicy":              onBucket(bucketReads + " GetObject* PutObject* DeleteObject* PutLifecycleConfiguration"),
	"S3ReadPolicy":                    onBucket(bucketReads),
	"S3WritePolicy":                   onBucket("PutObject PutObjectAcl PutLifecycleConfiguration"),
	"KinesisCrudPolicy":               onStream("*Stream* *Shard* PutRecord PutRecords"),
	"StepFunctionsCallbackPolicy":     onMachine("SendTask*"),
	"StepFunctionsExecutionPolicy":    onMachine("StartExecution"),
	"StepFunctionsExecutionPolicy_v2": onMachine("StartExecution StartSyncExecution"),

	"EventBridgePutEventsPolicy": {"EventBusName", typeBus, "PutEvents", false},
	"FirehoseCrudPolicy":         {"DeliveryStreamName", typeFirehose, "*", false},
	"FirehoseWritePolicy":        {"DeliveryStreamName", typeFirehose, "PutRecord PutRecordBatch", false},
	"LambdaInvokePolicy":         {"FunctionName", typeFunction, "InvokeFunction", true},
	"SNSCrudPolicy":              {"TopicName", typeTopic, "ListSubscriptionsByTopic CreateTopic SetTopicAttributes Subscribe Publish", true},
	"SNSPublishMessagePolicy":    {"TopicName", typeTopic, "Publish", false},
	"SQSPollerPolicy":            {"QueueName", typeQueue, "ChangeMessageVisibility* DeleteMessage* GetQueueAttributes ReceiveMessage", false},
	"SQSSendMessagePolicy":       {"QueueName", typeQueue, "SendMessage*", false},
}

// otherTemplates gives, by how a template's name starts, the most that it may allow.
var otherTemplates = map[string]string{
	"Athena": "athena:*", "Ecs": "ecs:*", "KMS": "kms:*", "SES": "ses:*", "SSM": "ssm:*", "Textract": "textract:*",
}

// samTemplate reads one entry of a function's Policies that names one of SAM's policy templates.
func (p props) samTemplate() []statement {
	var all []statement
	for _, given := range p.node.Fields {
		for start, actions := range otherTemplates {
			if strings.HasPrefix(given.Key, start) {
				all = append(all, statement{actions: []string{actions}})
			}
		}
		template, known := policyTemplates[given.Key]
		if !known {
			continue
		}
		name := p.get(given.Key).Get(template.argument).Scalar()
		if template.prefix {
			name += "*"
		}
		s := statement{resources: []string{arnOf(template.typ, name)}}
		for action := range strings.FieldsSeq(template.actions) {
			s.actions = append(s.actions, arnForms[template.typ].service+":"+action)
		}
		all = append(all, s)
	}
	return all
}
