package terraform

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/stack"
)

// otherAttributes is computed for the types that have no name of their own. Anything not here is an open value:
// no data source is run.
func (i *instance) otherAttributes() computedAttributes {
	is := func(text string) func() cty.Value { return func() cty.Value { return cty.StringVal(text) } }
	as := func(name string) func() cty.Value { return func() cty.Value { return i.attr(name) } }
	switch i.typ {
	case "data.aws_caller_identity":
		return computedAttributes{"id": as("account_id"), "account_id": func() cty.Value { return i.assumed("aws_account_id", stack.Account) }}
	case "data.aws_region":
		return computedAttributes{"name": i.region, "region": i.region, "id": i.region}
	case "data.aws_default_tags":
		return computedAttributes{"tags": i.defaultTags}
	case "data.aws_partition":
		return computedAttributes{"partition": is("aws"), "id": is("aws"), "dns_suffix": is("amazonaws.com")}
	case "data.aws_service_principal":
		return computedAttributes{"name": func() cty.Value { return i.joined(i.get("service_name"), ".", cty.StringVal("amazonaws.com")) }}
	case "data.aws_arn":
		c := computedAttributes{}
		for n, name := range []string{"partition", "service", "region", "account"} {
			c[name] = func() cty.Value {
				return i.derive(i.get("arn"), func(arn string) string { return strings.SplitN(arn+":::::", ":", 7)[n+1] })
			}
		}
		c["resource"] = func() cty.Value {
			return i.derive(i.get("arn"), func(arn string) string { parts := strings.SplitN(arn, ":", 6); return parts[len(parts)-1] })
		}
		return c
	case "data.aws_iam_policy_document":
		return computedAttributes{"json": i.policyDocument, "minified_json": as("json")}
	case "data.aws_iam_policy":
		return computedAttributes{"policy": i.managedPolicy}
	case "aws_lambda_alias", "data.aws_lambda_alias":
		return computedAttributes{"id": as("arn"), "arn": func() cty.Value {
			function := i.derive(i.get("function_name"), func(f string) string { return template.ARN(typeFunction, template.NameIn(f)) })
			return i.joined(function, ":", i.get("name"))
		}}
	case "aws_kinesis_stream_consumer":
		return computedAttributes{"id": as("arn"), "arn": func() cty.Value { return i.joined(i.get("stream_arn"), "/consumer/", i.get("name")) }}
	case "aws_s3_object", "aws_s3_bucket_object":
		return computedAttributes{"id": as("key")}
	case "aws_s3_bucket_versioning", "aws_s3_bucket_policy", "aws_s3_bucket_public_access_block":
		return computedAttributes{"id": as("bucket")}
	case "aws_ssm_parameter":
		return computedAttributes{"id": as("name"), "arn": func() cty.Value {
			return i.derive(i.get("name"), func(name string) string {
				return template.ARN("AWS::SSM::Parameter", "parameter/"+strings.TrimPrefix(name, "/"))
			})
		}}
	case "terraform_data":
		return computedAttributes{"output": as("input")}
	case "data.null_data_source":
		return computedAttributes{"outputs": as("inputs")}
	case "data.local_file":
		return computedAttributes{"content": func() cty.Value { return i.scope.callWith(i.at, "file", i.get("filename")) }}
	case "data.template_file":
		return computedAttributes{"rendered": func() cty.Value { return i.scope.callWith(i.at, "templatestring", i.get("template"), i.get("vars")) }}
	}
	return nil
}

// managedPolicy gives the text of one of AWS's policies that allow nothing that we judge. Modules copy those into roles.
func (i *instance) managedPolicy() cty.Value {
	if arn, _ := textOf(i.get("arn")); template.IsInertPolicy(template.NameIn(arn)) {
		return cty.StringVal(`{"Statement":[]}`)
	}
	return i.scope.open(i.at, i.address+".policy")
}
