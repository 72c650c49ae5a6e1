variable "create" { default = true }
variable "create_dlq" { default = false }
variable "create_queue_policy" { default = false }
variable "create_dlq_queue_policy" { default = false }
variable "fifo_queue" { default = false }
variable "use_name_prefix" { default = false }
variable "redrive_policy" { default = {} }

locals {
  ending   = var.fifo_queue ? ".fifo" : ""
  stem     = trimsuffix(coalesce(var.name, "queue"), ".fifo")
  dlq_stem = trimsuffix(coalesce(var.dlq_name, "${local.stem}-dlq"), ".fifo")
  with_dlq = var.create && var.create_dlq
}

resource "aws_sqs_queue" "this" {
  count = var.create ? 1 : 0

  name                        = var.use_name_prefix || var.name == null ? null : "${local.stem}${local.ending}"
  name_prefix                 = var.use_name_prefix ? "${local.stem}-" : null
  fifo_queue                  = var.fifo_queue
  content_based_deduplication = var.content_based_deduplication
  deduplication_scope         = var.deduplication_scope
  delay_seconds               = var.delay_seconds
  kms_master_key_id           = var.kms_master_key_id
  max_message_size            = var.max_message_size
  message_retention_seconds   = var.message_retention_seconds
  visibility_timeout_seconds  = var.visibility_timeout_seconds
}

# What is not set for the dead-letter queue is as for its source.
resource "aws_sqs_queue" "dlq" {
  count = local.with_dlq ? 1 : 0

  name             = var.use_name_prefix ? null : "${local.dlq_stem}${local.ending}"
  name_prefix      = var.use_name_prefix ? "${local.dlq_stem}-" : null
  fifo_queue       = var.fifo_queue
  max_message_size = var.max_message_size

  content_based_deduplication = var.dlq_content_based_deduplication == null ? var.content_based_deduplication : var.dlq_content_based_deduplication
  deduplication_scope         = var.dlq_deduplication_scope == null ? var.deduplication_scope : var.dlq_deduplication_scope
  delay_seconds               = var.dlq_delay_seconds == null ? var.delay_seconds : var.dlq_delay_seconds
  kms_master_key_id           = var.dlq_kms_master_key_id == null ? var.kms_master_key_id : var.dlq_kms_master_key_id
  message_retention_seconds   = var.dlq_message_retention_seconds == null ? var.message_retention_seconds : var.dlq_message_retention_seconds
  visibility_timeout_seconds  = var.dlq_visibility_timeout_seconds == null ? var.visibility_timeout_seconds : var.dlq_visibility_timeout_seconds
}

resource "aws_sqs_queue_redrive_policy" "dlq" {
  count = local.with_dlq ? 1 : 0

  queue_url      = aws_sqs_queue.this[0].url
  redrive_policy = jsonencode(merge({ maxReceiveCount = 5, deadLetterTargetArn = aws_sqs_queue.dlq[0].arn }, var.redrive_policy))
}

resource "aws_sqs_queue_redrive_policy" "this" {
  count = var.create && !var.create_dlq && length(var.redrive_policy) > 0 ? 1 : 0

  queue_url      = aws_sqs_queue.this[0].url
  redrive_policy = jsonencode(var.redrive_policy)
}

resource "aws_sqs_queue_policy" "this" {
  count = var.create && var.create_queue_policy ? 1 : 0

  queue_url = aws_sqs_queue.this[0].url
  policy    = data.aws_iam_policy_document.this.json
}

data "aws_iam_policy_document" "this" {
  source_policy_documents   = var.source_queue_policy_documents
  override_policy_documents = var.override_queue_policy_documents
  statement                 = [for s in coalesce(var.queue_policy_statements, {}) : merge({ condition = try(s.conditions, null) }, s)]
}

resource "aws_sqs_queue_policy" "dlq" {
  count = local.with_dlq && var.create_dlq_queue_policy ? 1 : 0

  queue_url = aws_sqs_queue.dlq[0].url
  policy    = data.aws_iam_policy_document.dlq.json
}

data "aws_iam_policy_document" "dlq" {
  source_policy_documents   = var.source_dlq_queue_policy_documents
  override_policy_documents = var.override_dlq_queue_policy_documents
  statement                 = [for s in coalesce(var.dlq_queue_policy_statements, {}) : merge({ condition = try(s.conditions, null) }, s)]
}

output "queue_id" { value = one(aws_sqs_queue.this[*].id) }
output "queue_url" { value = one(aws_sqs_queue.this[*].url) }
output "queue_name" { value = one(aws_sqs_queue.this[*].name) }
output "queue_arn" { value = one(aws_sqs_queue.this[*].arn) }
output "queue_arn_static" { value = one(aws_sqs_queue.this[*].arn) }
output "dead_letter_queue_id" { value = one(aws_sqs_queue.dlq[*].id) }
output "dead_letter_queue_url" { value = one(aws_sqs_queue.dlq[*].url) }
output "dead_letter_queue_name" { value = one(aws_sqs_queue.dlq[*].name) }
output "dead_letter_queue_arn" { value = one(aws_sqs_queue.dlq[*].arn) }
output "dead_letter_queue_arn_static" { value = one(aws_sqs_queue.dlq[*].arn) }
