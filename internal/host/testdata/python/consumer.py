"""A typical consumer: clients made at import, and one call for each event."""

import logging

import boto3

logging.getLogger().setLevel(logging.INFO)
sqs = boto3.client("sqs")
table = boto3.resource("dynamodb").Table("Orders")


def handler(event, context):
    table.put_item(Item={"id": "o-1"})
