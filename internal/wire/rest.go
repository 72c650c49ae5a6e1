package wire

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

var versionedPath = regexp.MustCompile(`^/\d{4}-\d\d-\d\d/`)

// A route is a method, a path and an operation. In the path, {Name} takes one segment and {Name+} the rest.
type route struct{ method, path, operation string }

// routes names the REST operations that handlers commonly call. Any other goes by its HTTP method.
var routes = map[string][]route{
	"lambda": {
		{"POST", "/2015-03-31/functions/{FunctionName}/invocations", "Invoke"},
		{"POST", "/2014-11-13/functions/{FunctionName}/invoke-async", "InvokeAsync"},
		{"GET", "/2015-03-31/functions/{FunctionName}", "GetFunction"},
		{"GET", "/2015-03-31/functions/{FunctionName}/configuration", "GetFunctionConfiguration"},
		{"GET", "/2019-09-30/functions/{FunctionName}/concurrency", "GetFunctionConcurrency"},
		{"PUT", "/2017-10-31/functions/{FunctionName}/concurrency", "PutFunctionConcurrency"},
		{"DELETE", "/2017-10-31/functions/{FunctionName}/concurrency", "DeleteFunctionConcurrency"},
		{"GET", "/2015-03-31/functions", "ListFunctions"},
		{"POST", "/2015-03-31/functions", "CreateFunction"},
		{"DELETE", "/2015-03-31/functions/{FunctionName}", "DeleteFunction"},
		{"PUT", "/2015-03-31/functions/{FunctionName}/code", "UpdateFunctionCode"},
		{"PUT", "/2015-03-31/functions/{FunctionName}/configuration", "UpdateFunctionConfiguration"},
		{"GET", "/2019-09-25/functions/{FunctionName}/event-invoke-config", "GetFunctionEventInvokeConfig"},
		{"PUT", "/2019-09-25/functions/{FunctionName}/event-invoke-config", "PutFunctionEventInvokeConfig"},
		{"POST", "/2019-09-25/functions/{FunctionName}/event-invoke-config", "UpdateFunctionEventInvokeConfig"},
		{"DELETE", "/2019-09-25/functions/{FunctionName}/event-invoke-config", "DeleteFunctionEventInvokeConfig"},
		{"GET", "/2015-03-31/event-source-mappings", "ListEventSourceMappings"},
		{"POST", "/2015-03-31/event-source-mappings", "CreateEventSourceMapping"},
		{"GET", "/2015-03-31/event-source-mappings/{UUID}", "GetEventSourceMapping"},
		{"PUT", "/2015-03-31/event-source-mappings/{UUID}", "UpdateEventSourceMapping"},
		{"DELETE", "/2015-03-31/event-source-mappings/{UUID}", "DeleteEventSourceMapping"},
	},
	"ses": {
		{"POST", "/v2/email/outbound-emails", "SendEmail"},
		{"POST", "/v2/email/outbound-bulk-emails", "SendBulkEmail"},
		{"PUT", "/v2/email/suppression/addresses", "PutSuppressedDestination"},
	},
	"scheduler": {
		{"POST", "/schedules/{Name}", "CreateSchedule"},
		{"PUT", "/schedules/{Name}", "UpdateSchedule"},
		{"DELETE", "/schedules/{Name}", "DeleteSchedule"},
		{"GET", "/schedules/{Name}", "GetSchedule"},
	},
	"batch": {
		{"POST", "/v1/submitjob", "SubmitJob"},
		{"POST", "/v1/describejobs", "DescribeJobs"},
		{"POST", "/v1/listjobs", "ListJobs"},
	},
	"bedrock": {
		{"POST", "/model/{modelId}/invoke", "InvokeModel"},
		{"POST", "/model/{modelId}/converse", "Converse"},
		{"POST", "/knowledgebases/{knowledgeBaseId}/retrieve", "Retrieve"},
		{"POST", "/retrieveAndGenerate", "RetrieveAndGenerate"},
	},
	"sagemaker": {{"POST", "/endpoints/{EndpointName}/invocations", "InvokeEndpoint"}},
	"polly":     {{"POST", "/v1/speech", "SynthesizeSpeech"}},
	"appconfig": {
		{"POST", "/configurationsessions", "StartConfigurationSession"},
		{"GET", "/configuration", "GetLatestConfiguration"},
	},
	"iot": {
		{"POST", "/topics/{topic+}", "Publish"},
		{"GET", "/things/{thingName}/shadow", "GetThingShadow"},
		{"POST", "/things/{thingName}/shadow", "UpdateThingShadow"},
	},
	"mobiletargeting": {{"POST", "/v1/apps/{ApplicationId}/messages", "SendMessages"}},
	"rds-data": {
		{"POST", "/Execute", "ExecuteStatement"},
		{"POST", "/BatchExecute", "BatchExecuteStatement"},
		{"POST", "/BeginTransaction", "BeginTransaction"},
		{"POST", "/CommitTransaction", "CommitTransaction"},
		{"POST", "/RollbackTransaction", "RollbackTransaction"},
	},
	"xray":         {{"POST", "/TraceSegments", "PutTraceSegments"}},
	"mediaconvert": {{"POST", "/2017-08-29/jobs", "CreateJob"}, {"POST", "/2017-08-29/endpoints", "DescribeEndpoints"}},
	"cloudfront":   {{"POST", "/2020-05-31/distribution/{DistributionId}/invalidation", "CreateInvalidation"}},
	"route53":      {{"POST", "/2013-04-01/hostedzone/{HostedZoneId}/rrset", "ChangeResourceRecordSets"}},
}

func (c *Call) identifyREST(method string) {
	c.Protocol = RESTJSON
	if c.Service == "cloudfront" || c.Service == "route53" {
		c.Protocol = RESTXML
	}
	segments := strings.Split(strings.TrimSuffix(c.url.EscapedPath(), "/"), "/")
	for _, r := range routes[c.Service] {
		if r.method != method {
			continue
		}
		if labels, ok := matchPath(r.path, segments); ok {
			c.Operation, c.labels = r.operation, labels
			return
		}
	}
	c.Operation, c.labels = method, plain.Object{"path": c.url.Path}
}

func matchPath(pattern string, segments []string) (plain.Object, bool) {
	parts := strings.Split(pattern, "/")
	if n := len(parts); strings.HasSuffix(pattern, "+}") && len(segments) > n {
		segments = append(segments[:n-1:n-1], strings.Join(segments[n-1:], "/"))
	}
	if len(parts) != len(segments) {
		return nil, false
	}
	labels := plain.Object{}
	for i, part := range parts {
		if strings.HasPrefix(part, "{") {
			labels[strings.Trim(part, "{+}")], _ = url.PathUnescape(segments[i])
		} else if part != segments[i] {
			return nil, false
		}
	}
	return labels, true
}
