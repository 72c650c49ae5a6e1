variable "size" { type = number }
variable "nothing" { default = null }
variable "from_auto" { default = "default" }

variable "names" {
  type    = list(string)
  default = ["b", "a"]
}

variable "not_null" {
  default  = "kept"
  nullable = false
}

variable "loose" {
  type    = map(any)
  default = { a = 1, b = "two" }
}

variable "sites" {
  type = map(object({
    tier    = optional(string, "small")
    timeout = number
    note    = optional(string)
    retry   = optional(object({ limit = optional(number, 5) }), {})
  }))
}

locals {
  overridden = "first"
  heredoc    = <<-TEXT
    one ${var.size}
      %{~if var.size > 1~} two %{~endif}
  TEXT
}
