"""The Lambda runtime that Aftermath gives to Python handlers."""
