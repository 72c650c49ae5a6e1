terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

provider "aws" {
  region                      = "eu-west-2"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true

  default_tags {
    tags = { team = "shop" }
  }
}

variable "consumers" {
  type = map(object({ fifo = optional(bool, false), filters = optional(list(object({ body = map(list(string)) })), []) }))
  default = {
    orders  = { fifo = true }
    refunds = { filters = [{ body = { kind = ["full"] } }, { body = { kind = ["part"] } }] }
  }
}

data "aws_region" "current" {}

data "aws_default_tags" "current" {}

locals {
  prefix  = "${data.aws_default_tags.current.tags.team}-${terraform.workspace}"
  timeout = { eu-west-2 = 20, us-east-1 = 3 }[data.aws_region.current.region]
  indexes = { by_customer = "customer", by_day = "day" }
}

module "consumer" {
  source   = "./modules/consumer"
  for_each = var.consumers

  name    = "${local.prefix}-${each.key}"
  fifo    = each.value.fifo
  filters = each.value.filters
  timeout = local.timeout
  table   = aws_dynamodb_table.ledger
}

resource "aws_dynamodb_table" "ledger" {
  name             = "${local.prefix}-ledger"
  billing_mode     = "PAY_PER_REQUEST"
  hash_key         = "id"
  stream_enabled   = true
  stream_view_type = "NEW_IMAGE"

  dynamic "attribute" {
    for_each = toset(concat(["id"], values(local.indexes)))
    content {
      name = attribute.key
      type = "S"
    }
  }

  dynamic "global_secondary_index" {
    for_each = local.indexes
    iterator = index
    content {
      name            = index.key
      hash_key        = index.value
      projection_type = "ALL"
    }
  }
}

resource "aws_sqs_queue" "shard" {
  count = length(var.consumers)
  name  = format("%s-shard-%02d", local.prefix, count.index)
}

resource "aws_sqs_queue" "unused" {
  count = terraform.workspace == "prod" ? 1 : 0
}

resource "aws_cloudwatch_metric_alarm" "backlog" {
  for_each = merge({ for q in aws_sqs_queue.shard : q.name => q.name }, { for name, c in module.consumer : name => c.queue.name })

  alarm_name          = "${each.key}-backlog"
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateAgeOfOldestMessage"
  dimensions          = { QueueName = each.value }
  statistic           = "Maximum"
  comparison_operator = "GreaterThanThreshold"
  period              = 60
  evaluation_periods  = 1
  threshold           = aws_sqs_queue.shard[0].visibility_timeout_seconds / 4
}

resource "aws_cloudwatch_event_rule" "paid" {
  name          = "paid"
  event_pattern = jsonencode({ source = keys(var.consumers) })
}

data "aws_iam_policy_document" "base" {
  statement {
    sid       = "Send"
    actions   = ["sqs:SendMessage"]
    resources = ["*"]
  }

  statement {
    effect      = "Deny"
    not_actions = ["sqs:*"]
    resources   = ["arn:aws:sqs:*:*:a"]
  }
}

data "aws_iam_policy_document" "merged" {
  source_policy_documents = [data.aws_iam_policy_document.base.json]

  statement {
    sid       = "Send"
    actions   = ["sqs:SendMessage"]
    resources = ["arn:aws:sqs:*:*:b"]

    principals {
      type        = "Service"
      identifiers = ["sns.amazonaws.com"]
    }

    condition {
      test     = "ArnEquals"
      variable = "aws:SourceArn"
      values   = ["arn:aws:sns:*:*:c"]
    }
  }
}

resource "aws_iam_policy" "merged" {
  name   = "merged"
  policy = data.aws_iam_policy_document.merged.json
}
