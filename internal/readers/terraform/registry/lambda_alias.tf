variable "create" { default = true }
variable "create_async_event_config" { default = false }
variable "create_qualified_alias_async_event_config" { default = true }
variable "allowed_triggers" { default = {} }
variable "event_source_mapping" { default = {} }

data "aws_lambda_alias" "this" {
  name          = var.name
  function_name = var.function_name
}

resource "aws_lambda_function_event_invoke_config" "this" {
  for_each = var.create && var.create_async_event_config && var.create_qualified_alias_async_event_config ? ["qualified_alias"] : []

  function_name = var.function_name
  qualifier     = var.name

  maximum_event_age_in_seconds = var.maximum_event_age_in_seconds
  maximum_retry_attempts       = var.maximum_retry_attempts

  destination_config {
    on_failure { destination = var.destination_on_failure }
    on_success { destination = var.destination_on_success }
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  for_each = var.create ? var.event_source_mapping : {}

  function_name = data.aws_lambda_alias.this.arn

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

resource "aws_lambda_permission" "qualified_alias_triggers" {
  for_each = var.create ? var.allowed_triggers : {}

  function_name = var.function_name
  principal     = try(each.value.principal, "${each.value.service}.amazonaws.com")
  source_arn    = try(each.value.source_arn, null)
}

output "lambda_alias_arn" { value = data.aws_lambda_alias.this.arn }
output "lambda_alias_name" { value = var.name }
