variable "create" { default = true }
variable "create_function" { default = true }
variable "create_layer" { default = false }
variable "create_role" { default = true }
variable "create_async_event_config" { default = false }
variable "create_current_version_async_event_config" { default = true }
variable "create_unqualified_alias_async_event_config" { default = true }
variable "create_current_version_allowed_triggers" { default = true }
variable "create_unqualified_alias_allowed_triggers" { default = true }
variable "allowed_triggers" { default = {} }
variable "event_source_mapping" { default = {} }
variable "attach_async_event_policy" { default = false }
variable "attach_dead_letter_policy" { default = false }
variable "attach_policy" { default = false }
variable "attach_policies" { default = false }
variable "attach_policy_json" { default = false }
variable "attach_policy_jsons" { default = false }
variable "attach_policy_statements" { default = false }
variable "number_of_policies" { default = 0 }
variable "number_of_policy_jsons" { default = 0 }

locals {
  function = var.create && var.create_function && !var.create_layer
  role     = local.function && var.create_role
  async = {
    current_version   = var.create_current_version_async_event_config
    unqualified_alias = var.create_unqualified_alias_async_event_config
  }
}

resource "aws_lambda_function" "this" {
  count = local.function ? 1 : 0

  function_name                  = var.function_name
  handler                        = var.handler
  runtime                        = var.runtime
  timeout                        = var.timeout
  memory_size                    = var.memory_size
  reserved_concurrent_executions = var.reserved_concurrent_executions
  package_type                   = var.package_type
  layers                         = var.layers
  publish                        = var.publish

  role      = var.create_role ? aws_iam_role.lambda[0].arn : var.lambda_role
  filename  = var.local_existing_package
  s3_bucket = try(var.s3_existing_package.bucket, null)
  s3_key    = try(var.s3_existing_package.key, null)

  environment { variables = var.environment_variables }
  dead_letter_config { target_arn = var.dead_letter_target_arn }
  vpc_config { subnet_ids = var.vpc_security_group_ids == null ? null : var.vpc_subnet_ids }

  durable_config           = var.durable_config_execution_timeout == null ? null : { execution_timeout = var.durable_config_execution_timeout }
  capacity_provider_config = var.managed_instances_capacity_provider_arn == null ? null : {}
}

resource "aws_lambda_layer_version" "this" {
  count = var.create && var.create_layer ? 1 : 0

  layer_name = var.layer_name
  filename   = var.local_existing_package
}

resource "aws_lambda_function_event_invoke_config" "this" {
  for_each = { for name, wanted in local.async : name => true if local.function && var.create_async_event_config && wanted }

  function_name = aws_lambda_function.this[0].function_name
  qualifier     = each.key == "current_version" ? aws_lambda_function.this[0].version : null

  maximum_event_age_in_seconds = var.maximum_event_age_in_seconds
  maximum_retry_attempts       = var.maximum_retry_attempts

  destination_config {
    on_failure { destination = var.destination_on_failure }
    on_success { destination = var.destination_on_success }
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  for_each = local.function && var.create_unqualified_alias_allowed_triggers ? var.event_source_mapping : {}

  function_name = aws_lambda_function.this[0].arn

  event_source_arn                   = try(each.value.event_source_arn, null)
  enabled                            = try(each.value.enabled, null)
  batch_size                         = try(each.value.batch_size, null)
  maximum_batching_window_in_seconds = try(each.value.maximum_batching_window_in_seconds, null)
  function_response_types            = try(each.value.function_response_types, null)
  starting_position                  = try(each.value.starting_position, null)
  maximum_retry_attempts             = try(each.value.maximum_retry_attempts, null)
  maximum_record_age_in_seconds      = try(each.value.maximum_record_age_in_seconds, null)
  bisect_batch_on_function_error     = try(each.value.bisect_batch_on_function_error, null)
  parallelization_factor             = try(each.value.parallelization_factor, null)
  tumbling_window_in_seconds         = try(each.value.tumbling_window_in_seconds, null)
  scaling_config                     = try(each.value.scaling_config, null)
  provisioned_poller_config          = try(each.value.provisioned_poller_config, null)
  self_managed_event_source          = try(each.value.self_managed_event_source, null)

  filter_criteria {
    filter = try(flatten([each.value.filter_criteria]), null)
  }

  destination_config {
    on_failure { destination_arn = try(each.value.destination_arn_on_failure, null) }
  }
}

resource "aws_lambda_permission" "unqualified_alias_triggers" {
  for_each = local.function && (var.create_unqualified_alias_allowed_triggers || var.create_current_version_allowed_triggers) ? var.allowed_triggers : {}

  function_name = aws_lambda_function.this[0].function_name
  principal     = try(each.value.principal, "${each.value.service}.amazonaws.com")
  source_arn    = try(each.value.source_arn, null)
}

resource "aws_iam_role" "lambda" {
  count = local.role ? 1 : 0

  name = coalesce(var.role_name, aws_lambda_function.this[0].function_name)
  managed_policy_arns = concat(
    var.attach_policy ? [var.policy] : [],
    var.attach_policies ? [for i in range(var.number_of_policies) : var.policies[i]] : [],
  )

  inline_policy { policy = data.aws_iam_policy_document.all.json }
  inline_policy { policy = var.attach_policy_json ? var.policy_json : null }
  dynamic "inline_policy" {
    for_each = var.attach_policy_jsons ? range(var.number_of_policy_jsons) : []
    content { policy = var.policy_jsons[inline_policy.value] }
  }
}

data "aws_iam_policy_document" "all" {
  statement = concat(
    [{ actions = ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"], resources = ["*"] }],
    var.attach_policy_statements ? [for s in coalesce(var.policy_statements, {}) : s] : [],
    var.attach_dead_letter_policy ? [{ actions = ["sqs:SendMessage", "sns:Publish"], resources = [var.dead_letter_target_arn] }] : [],
    var.attach_async_event_policy ? [{
      actions   = ["sqs:SendMessage", "sns:Publish", "events:PutEvents", "lambda:InvokeFunction"]
      resources = compact([var.destination_on_failure, var.destination_on_success])
    }] : [],
  )
}

output "lambda_function_arn" { value = try(aws_lambda_function.this[0].arn, "") }
output "lambda_function_arn_static" { value = try(aws_lambda_function.this[0].arn, "") }
output "lambda_function_name" { value = try(aws_lambda_function.this[0].function_name, "") }
output "lambda_function_qualified_arn" { value = try(aws_lambda_function.this[0].qualified_arn, "") }
output "lambda_function_version" { value = try(aws_lambda_function.this[0].version, "") }
output "lambda_layer_arn" { value = try(aws_lambda_layer_version.this[0].arn, "") }
output "lambda_role_arn" { value = try(aws_iam_role.lambda[0].arn, "") }
output "lambda_role_name" { value = try(aws_iam_role.lambda[0].name, "") }

# The real one is a zip file that the module's script builds from these sources.
output "local_filename" { value = try(coalesce(var.local_existing_package, tostring(var.source_path)), null) }
