# The stack of ../meter, in Terraform.
resource "aws_sqs_queue" "usage" {
  visibility_timeout_seconds = 125
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.failed.arn, maxReceiveCount = 3 })
}

resource "aws_sqs_queue" "failed" {
  message_retention_seconds = 1209600
}

resource "aws_dynamodb_table" "bills" {
  name     = "bills"
  hash_key = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

data "archive_file" "meter" {
  type        = "zip"
  source_dir  = path.module
  output_path = "meter.zip"
}

resource "aws_lambda_function" "meter" {
  function_name = "meter"
  role          = "arn:aws:iam::123456789012:role/meter"
  runtime       = "provided.al2023"
  handler       = "bootstrap"
  filename      = data.archive_file.meter.output_path
  timeout       = 20
  environment {
    variables = { TABLE = aws_dynamodb_table.bills.name }
  }
}

resource "aws_lambda_event_source_mapping" "usage" {
  event_source_arn        = aws_sqs_queue.usage.arn
  function_name           = aws_lambda_function.meter.arn
  function_response_types = ["ReportBatchItemFailures"]
}
