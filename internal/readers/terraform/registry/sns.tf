variable "create" { default = true }
variable "create_subscription" { default = true }
variable "create_topic_policy" { default = true }
variable "enable_default_topic_policy" { default = true }
variable "fifo_topic" { default = false }
variable "use_name_prefix" { default = false }
variable "subscriptions" { default = {} }

resource "aws_sns_topic" "this" {
  count = var.create ? 1 : 0

  name                        = var.name == null || var.use_name_prefix ? null : "${trimsuffix(var.name, ".fifo")}${var.fifo_topic ? ".fifo" : ""}"
  name_prefix                 = var.use_name_prefix ? "${trimsuffix(var.name, ".fifo")}-" : null
  fifo_topic                  = var.fifo_topic
  content_based_deduplication = var.content_based_deduplication
  fifo_throughput_scope       = var.fifo_throughput_scope
  kms_master_key_id           = var.kms_master_key_id
  policy                      = var.create_topic_policy ? data.aws_iam_policy_document.this.json : var.topic_policy
}

data "aws_iam_policy_document" "this" {
  source_policy_documents   = var.source_topic_policy_documents
  override_policy_documents = var.override_topic_policy_documents
  statement = concat(
    var.enable_default_topic_policy ? [{ actions = ["sns:Publish"], principals = { type = "AWS", identifiers = ["*"] } }] : [],
    [for s in coalesce(var.topic_policy_statements, {}) : merge({ condition = try(s.conditions, null) }, s)],
  )
}

resource "aws_sns_topic_subscription" "this" {
  for_each = var.create && var.create_subscription ? var.subscriptions : {}

  topic_arn            = aws_sns_topic.this[0].arn
  protocol             = try(each.value.protocol, null)
  endpoint             = try(each.value.endpoint, null)
  raw_message_delivery = try(each.value.raw_message_delivery, null)
  filter_policy        = try(each.value.filter_policy, null)
  filter_policy_scope  = try(each.value.filter_policy_scope, null)
  redrive_policy       = try(each.value.redrive_policy, null)
}

output "topic_id" { value = one(aws_sns_topic.this[*].id) }
output "topic_arn" { value = one(aws_sns_topic.this[*].arn) }
output "topic_name" { value = one(aws_sns_topic.this[*].name) }
