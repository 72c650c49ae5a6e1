variable "name" { type = string }
variable "fifo" { type = bool }
variable "filters" { type = list(any) }
variable "timeout" { type = number }
variable "table" { type = object({ name = string, hash_key = string }) }

resource "aws_sqs_queue" "this" {
  name                       = join(".", compact([var.name, var.fifo ? "fifo" : ""]))
  fifo_queue                 = var.fifo
  visibility_timeout_seconds = 6 * aws_lambda_function.this.timeout
}

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = "arn:aws:iam::000000000000:role/${var.name}"
  runtime       = "python3.13"
  handler       = "app.handler"
  filename      = "${path.module}/app.zip"
  timeout       = var.fifo ? var.timeout : null

  environment {
    variables = { TABLE = var.table.name, KEY = var.table.hash_key }
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  event_source_arn        = aws_sqs_queue.this.arn
  function_name           = aws_lambda_function.this.function_name
  function_response_types = ["ReportBatchItemFailures"]

  dynamic "filter_criteria" {
    for_each = length(var.filters) > 0 ? [var.filters] : []
    content {
      dynamic "filter" {
        for_each = filter_criteria.value
        content { pattern = jsonencode(filter.value) }
      }
    }
  }
}

output "queue" { value = aws_sqs_queue.this }
