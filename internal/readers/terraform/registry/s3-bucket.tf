variable "create_bucket" { default = true }
variable "attach_policy" { default = false }
variable "versioning" { default = {} }

resource "aws_s3_bucket" "this" {
  count = var.create_bucket ? 1 : 0

  bucket        = var.bucket
  bucket_prefix = var.bucket_prefix
  policy        = var.attach_policy ? var.policy : null

  versioning { enabled = contains(["true", "enabled"], lower(try(var.versioning.enabled, var.versioning.status, false))) }
}

output "s3_bucket_id" { value = try(aws_s3_bucket.this[0].id, "") }
output "s3_bucket_arn" { value = try(aws_s3_bucket.this[0].arn, "") }
