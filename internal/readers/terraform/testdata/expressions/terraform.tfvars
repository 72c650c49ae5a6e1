size      = "3"
not_null  = null
from_auto = "terraform.tfvars"
sites = {
  leeds   = { timeout = "20", unused = true }
  bristol = { timeout = 10, retry = { limit = 2 } }
}
