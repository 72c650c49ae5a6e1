locals {
  overridden = "second"
}
