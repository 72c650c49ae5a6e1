variable "create_table" { default = true }
variable "autoscaling_enabled" { default = false }
variable "ignore_changes_global_secondary_index" { default = false }

# The module has the same table at three addresses, of which one is made.
locals {
  which = !var.autoscaling_enabled ? "this" : var.ignore_changes_global_secondary_index ? "autoscaled_gsi_ignore" : "autoscaled"
  table = concat(aws_dynamodb_table.this, aws_dynamodb_table.autoscaled, aws_dynamodb_table.autoscaled_gsi_ignore)
}

resource "aws_dynamodb_table" "this" {
  count = var.create_table && local.which == "this" ? 1 : 0

  name                   = var.name
  hash_key               = var.hash_key
  range_key              = var.range_key
  attribute              = var.attributes
  global_secondary_index = var.global_secondary_indexes
  local_secondary_index  = var.local_secondary_indexes
  stream_enabled         = var.stream_enabled
  stream_view_type       = var.stream_view_type
  ttl                    = { enabled = var.ttl_enabled, attribute_name = var.ttl_attribute_name }
}

resource "aws_dynamodb_table" "autoscaled" {
  count = var.create_table && local.which == "autoscaled" ? 1 : 0

  name                   = var.name
  hash_key               = var.hash_key
  range_key              = var.range_key
  attribute              = var.attributes
  global_secondary_index = var.global_secondary_indexes
  local_secondary_index  = var.local_secondary_indexes
  stream_enabled         = var.stream_enabled
  stream_view_type       = var.stream_view_type
  ttl                    = { enabled = var.ttl_enabled, attribute_name = var.ttl_attribute_name }
}

resource "aws_dynamodb_table" "autoscaled_gsi_ignore" {
  count = var.create_table && local.which == "autoscaled_gsi_ignore" ? 1 : 0

  name                   = var.name
  hash_key               = var.hash_key
  range_key              = var.range_key
  attribute              = var.attributes
  global_secondary_index = var.global_secondary_indexes
  local_secondary_index  = var.local_secondary_indexes
  stream_enabled         = var.stream_enabled
  stream_view_type       = var.stream_view_type
  ttl                    = { enabled = var.ttl_enabled, attribute_name = var.ttl_attribute_name }
}

output "dynamodb_table_id" { value = try(local.table[0].id, "") }
output "dynamodb_table_arn" { value = try(local.table[0].arn, "") }
output "dynamodb_table_stream_arn" { value = try(local.table[0].stream_arn, "") }
