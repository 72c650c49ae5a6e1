package tap

import (
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// An operation is what the tap knows of an AWS call that no store or backend serves. The list below is reviewed:
// it holds what the service models do not say, and describe fills in the rest.
type operation struct {
	class ledger.Class
	// statement is a field of SQL: a SELECT makes the call a read.
	statement string
	// resource lists the fields that name the resource, before the usual ones.
	resource []string
	// omit lists fields that are left out of the content, and hide those that hold a secret.
	omit, hide []string

	// key lists the fields that identify what a State operation sets. Operations of one kind set the same things.
	key     []string
	kind    string
	deletes bool
	// derived is set where the key is not listed, but taken from the input.
	derived bool
	// taken is the error for creating a thing that exists, and mismatch that for a known token with other content.
	taken, mismatch errorCode
	// ends is set where the thing is gone afterwards, and missing is the error for naming one that is gone.
	ends    bool
	missing errorCode

	// token lists the fields that deduplicate the call, before the usual ones. A lapse of 0 is never.
	token []string
	lapse time.Duration

	// decode amends the call once it is decoded as any other.
	decode func(*Call)
	// split returns the content of each entry, when that is not the whole input.
	split func(input plain.Object) []any
	// results words the answer of a batch whose entries fail singly. A failed entry has no receipt.
	results func([]*receipt) plain.Object
	answer  func(*Call, *receipt) plain.Object
	respond func(*Call) Response
	// modelled is set when the answer is all that the real service would say, so that no stub is called for.
	modelled bool
}

// serviceClasses gives the class of a service's writes.
var serviceClasses = map[string]ledger.Class{
	"xray": ledger.Telemetry, "logs": ledger.Telemetry, "rum": ledger.Telemetry, "codeguru-profiler": ledger.Telemetry,
	"sts": ledger.Read,
}

const day = 24 * time.Hour

var (
	pure       = operation{class: ledger.Read}
	email      = operation{class: ledger.Message, answer: idAt("MessageId"), modelled: true}
	taskGone   = errorCode{400, "TaskTimedOut"}
	taskResult = operation{class: ledger.State, kind: "task", key: []string{"taskToken"}, ends: true, missing: taskGone}
)

// reads lists the operations that change nothing, though neither their name nor their model says so.
var reads = []string{
	"bedrock:InvokeModel*", "bedrock:Converse*", "bedrock:Retrieve*", "bedrock:Rerank", "bedrock:ApplyGuardrail",
	"bedrock:InvokeGuardrailChecks", "bedrock:GenerateQuery", "bedrock-agentcore:RetrieveMemoryRecords",
	"sagemaker:InvokeEndpoint", "sagemaker:InvokeEndpointWithResponseStream", "machinelearning:Predict", "kendra:Retrieve",
	"translate:Translate*", "polly:SynthesizeSpeech", "textract:Analyze*", "rekognition:CompareFaces", "rekognition:Recognize*",
	"comprehend:ClassifyDocument", "comprehend:ContainsPiiEntities", "comprehendmedical:Infer*",
	"kms:Generate*", "payment-cryptography:Generate*", "payment-cryptography:Verify*", "payment-cryptography:Translate*",
	"payment-cryptography:*cryptData", "quicksight:GenerateEmbedUrl*", "servicediscovery:Discover*", "swf:Count*",
	"aws-marketplace:ResolveCustomer", "mobiletargeting:PhoneNumberValidate", "geo:VerifyDevicePosition",
	"ses:TestRender*", "events:TestEventPattern", "appsync:Evaluate*",
	"logs:FilterLogEvents", "logs:StartQuery", "appconfig:StartConfigurationSession",
}

// actions lists the operations that add something each time, though their name or their model says that they read or set.
var actions = []string{
	"*:Put*Event", "*:Put*Events", "*:Put*RequestBatch", "*:Put*Interactions", "connect:BatchPutContact",
	"appmonetization:Put*", "assurance:PutEvidence", "context:PutTrace", "ivs:PutMetadata", "ivs:*StartViewerSessionRevocation",
	"codecommit:PutFile", "codepipeline:PutActionRevision", "profile:*PutProfileObject", "s3tables:PutRows",
	"cloudwatch:SetAlarmState", "ecs:UpdateService", "cloudformation:Update*",
	"backup:UpdateBackupPlan", "quicksight:UpdateDashboard", "m2:UpdateApplication", "gamelift:UpdateContainerGroupDefinition",
}

// forgiving lists the deletes that succeed a second time, though their model has an error for what is not there.
var forgiving = []string{
	"sns:*", "events:DeleteRule", "events:DeleteEventBus", "lambda:DeleteAlias", "lambda:DeleteLayerVersion",
	"lambda:DeleteFunctionConcurrency", "lambda:DeleteProvisionedConcurrencyConfig", "secretsmanager:*", "iot:DeleteThing",
}

// idAt answers with a new id.
func idAt(path string) func(*Call, *receipt) plain.Object {
	return func(_ *Call, r *receipt) plain.Object { return nested(path, r.id) }
}

// sets describes an operation that leaves the same state however often it is called.
func sets(kind string, key ...string) operation {
	return operation{class: ledger.State, kind: kind, key: key}
}

func deletes(kind string, key ...string) operation {
	return operation{class: ledger.State, kind: kind, key: key, deletes: true}
}

// creates describes an operation that the service refuses for a name that is taken.
func creates(status int, code, kind string, key ...string) operation {
	return operation{class: ledger.State, kind: kind, key: key, taken: errorCode{status, code}}
}

func (op operation) answering(answer func(*Call, *receipt) plain.Object) operation {
	op.answer = answer
	return op
}

var operations = map[string]operation{
	"cloudwatch:PutMetricData": {class: ledger.Telemetry},

	"sqs:GetQueueUrl":        {answer: answerQueueURL, modelled: true},
	"sqs:GetQueueAttributes": {answer: answerQueueAttributes},
	"sqs:CreateQueue":        sets("queue", "QueueName").answering(answerQueueURL),
	"sqs:SetQueueAttributes": sets("attributes"),
	"sns:CreateTopic":        sets("topic", "Name").answering(arnAt("TopicArn", "", "Name")),
	"sns:Subscribe":          sets("subscription", "Protocol", "Endpoint").answering(arnAt("SubscriptionArn", "subscription:", "Endpoint")),
	"sns:Unsubscribe":        deletes("subscription", "SubscriptionArn"),
	"events:PutRule":         sets("rule", "Name").answering(arnAt("RuleArn", "rule/", "Name")),
	"events:DeleteRule":      deletes("rule", "Name"),
	"events:PutTargets":      sets("targets", "Rule").answering(noFailedEntries),
	"events:RemoveTargets":   deletes("targets", "Rule").answering(noFailedEntries),

	"lambda:PutFunctionConcurrency":    sets("concurrency"),
	"lambda:DeleteFunctionConcurrency": deletes("concurrency"),

	"ses:SendEmail":                {class: ledger.Message, split: readableEmail, answer: idAt("MessageId"), modelled: true},
	"ses:SendRawEmail":             {class: ledger.Message, split: readableEmail, answer: idAt("MessageId"), modelled: true},
	"ses:SendTemplatedEmail":       email,
	"ses:SendBulkEmail":            bulkEmail("BulkEmailEntries", "BulkEmailEntryResults", "SUCCESS", "TRANSIENT_FAILURE"),
	"ses:SendBulkTemplatedEmail":   bulkEmail("Destinations", "Status", "Success", "TransientFailure"),
	"ses:PutSuppressedDestination": sets("suppression", "EmailAddress"),
	"sms-voice:SendTextMessage":    email,
	"mobiletargeting:SendMessages": {class: ledger.Message},
	"iot:Publish":                  {class: ledger.Message, modelled: true},

	"kinesis:PutRecord":       {class: ledger.Message, split: oneRecord(""), answer: answerKinesisRecord, modelled: true},
	"kinesis:PutRecords":      {class: ledger.Message, split: eachRecord, results: kinesisResults, modelled: true},
	"firehose:PutRecord":      {class: ledger.Message, split: oneRecord("Record"), answer: idAt("RecordId"), modelled: true},
	"firehose:PutRecordBatch": {class: ledger.Message, split: eachRecord, results: firehoseResults, modelled: true},

	"states:StartExecution": {
		class: ledger.Action, token: []string{"name"}, lapse: 90 * day, omit: []string{"traceHeader"},
		decode: (*Call).decodeExecution, answer: answerExecution, modelled: true,
	},
	"states:StartSyncExecution": {omit: []string{"traceHeader", "name"}, answer: answerSyncExecution},
	"states:SendTaskSuccess":    taskResult,
	"states:SendTaskFailure":    taskResult,
	"states:SendTaskHeartbeat":  {class: ledger.Bookkeeping, kind: "task", key: []string{"taskToken"}, missing: taskGone, modelled: true},
	"states:StopExecution":      sets("stop", "executionArn"),

	"scheduler:CreateSchedule": creates(409, "ConflictException", "schedule", "Name").answering(arnAt("ScheduleArn", "schedule/default/", "Name")),
	"scheduler:UpdateSchedule": sets("schedule", "Name").answering(arnAt("ScheduleArn", "schedule/default/", "Name")),
	"scheduler:DeleteSchedule": deletes("schedule", "Name"),

	"ecs:RunTask":                         {lapse: day, answer: answerTask},
	"athena:StartQueryExecution":          {statement: "QueryString"},
	"redshift-data:ExecuteStatement":      {statement: "Sql", lapse: 8 * time.Hour},
	"textract:StartDocumentAnalysis":      {lapse: 7 * day},
	"textract:StartDocumentTextDetection": {lapse: 7 * day},
	"textract:StartExpenseAnalysis":       {lapse: 7 * day},
	"cloudfront:CreateInvalidation":       sets("invalidation", "Paths"),
	"ec2:CreateTags":                      {class: ledger.State, derived: true},
	"transcribe:StartTranscriptionJob":    creates(400, "ConflictException", "job", "TranscriptionJobName"),

	"rds-data:ExecuteStatement":      {statement: "sql", omit: []string{"transactionId"}, decode: (*Call).decodeStatement},
	"rds-data:BatchExecuteStatement": {omit: []string{"transactionId"}, decode: (*Call).decodeStatement},
	"rds-data:BeginTransaction":      {class: ledger.Bookkeeping, decode: (*Call).decodeBegin, modelled: true},
	"rds-data:CommitTransaction":     {class: ledger.Bookkeeping, omit: []string{"transactionId"}, decode: (*Call).decodeCommit},
	"rds-data:RollbackTransaction":   {class: ledger.Bookkeeping, omit: []string{"transactionId"}, decode: (*Call).decodeRollback},

	"cognito-idp:AdminCreateUser":           creates(400, "UsernameExistsException", "user", "Username").answering(answerUser),
	"cognito-idp:AdminDeleteUser":           deletes("user", "Username"),
	"cognito-idp:AdminAddUserToGroup":       sets("membership", "Username", "GroupName"),
	"cognito-idp:AdminRemoveUserFromGroup":  deletes("membership", "Username", "GroupName"),
	"cognito-idp:AdminEnableUser":           deletes("disabled", "Username"),
	"cognito-idp:AdminDisableUser":          sets("disabled", "Username"),
	"cognito-idp:AdminSetUserPassword":      sets("password", "Username"),
	"cognito-idp:AdminUpdateUserAttributes": {class: ledger.State, key: []string{"Username", "UserAttributes[].Name"}},
	"cognito-idp:InitiateAuth":              {class: ledger.Read, omit: []string{"AuthParameters"}},
	"cognito-idp:AdminInitiateAuth":         {class: ledger.Read, omit: []string{"AuthParameters"}},

	"appconfig:GetLatestConfiguration": {omit: []string{"configuration_token"}, respond: respondConfiguration},

	"ssm:GetParameter":        {resource: []string{"Name"}, answer: answerParameter},
	"ssm:GetParameters":       {answer: answerParameters},
	"ssm:GetParametersByPath": {resource: []string{"Path"}, answer: answerParametersByPath},
	"ssm:PutParameter": {
		class: ledger.State, kind: "parameter", key: []string{"Name"}, taken: errorCode{400, "ParameterAlreadyExists"},
		split: hideSecureString, answer: putParameter, modelled: true,
	},
	"ssm:DeleteParameter": deletes("parameter", "Name").answering(deleteParameter),

	"secretsmanager:GetSecretValue":      {answer: answerSecret},
	"secretsmanager:BatchGetSecretValue": {answer: answerSecrets},
	"secretsmanager:CreateSecret":        creates(400, "ResourceExistsException", "secret", "Name").answering(putSecret),
	"secretsmanager:PutSecretValue":      sets("secret").answering(putSecret),
	"secretsmanager:UpdateSecret":        sets("secret").answering(putSecret),
	"secretsmanager:DeleteSecret":        deletes("secret"),

	"kms:Encrypt":                         {class: ledger.Read, hide: []string{"Plaintext"}, answer: answerEncrypt, modelled: true},
	"kms:Decrypt":                         {class: ledger.Read, hide: []string{"CiphertextBlob"}, respond: respondDecrypt, modelled: true},
	"kms:GenerateDataKey":                 {class: ledger.Read, answer: answerDataKey, modelled: true},
	"kms:GenerateDataKeyWithoutPlaintext": {class: ledger.Read, answer: answerDataKey, modelled: true},
	"kms:GenerateRandom":                  {class: ledger.Read, answer: answerRandom, modelled: true},
	"kms:Sign":                            pure.answering(digestAt("Signature")),
	"kms:GenerateMac":                     pure.answering(digestAt("Mac")),
	"kms:Verify":                          pure.answering(verified("Signature")),
	"kms:VerifyMac":                       pure.answering(verified("Mac")),
	"kms:ReEncrypt":                       {class: ledger.Read, hide: []string{"CiphertextBlob"}},

	"sts:GetCallerIdentity":         {answer: answerIdentity, modelled: true},
	"sts:AssumeRole":                {omit: []string{"ExternalId"}, answer: answerCredentials, modelled: true},
	"sts:AssumeRoleWithWebIdentity": {omit: []string{"WebIdentityToken"}, answer: answerCredentials, modelled: true},
	"sts:GetSessionToken":           {answer: answerCredentials, modelled: true},
}
