"""The Python consumer, under Powertools' Tracer and a Logger that samples, which draws a random number as it is imported."""

import json
import os

import boto3
from aws_lambda_powertools import Logger, Tracer
from aws_xray_sdk.core import xray_recorder

logger = Logger(service="payments", sampling_rate=0.01)
tracer = Tracer(service="payments")
dynamodb = boto3.client("dynamodb")
sns = boto3.client("sns")
LEDGER = os.environ["LEDGER"]


@xray_recorder.capture("record")
def record(payment):
    quote = dynamodb.get_item(TableName=LEDGER, Key={"id": {"S": "quote#" + payment["paymentId"]}}).get("Item", {})
    entry = {"id": {"S": payment["paymentId"]}, "amount": {"N": str(payment["amount"])}}
    dynamodb.put_item(TableName=LEDGER, Item=entry | {"currency": quote.get("currency", {"S": "EUR"})})
    sns.publish(TopicArn=os.environ["RECEIPTS"], Message=payment["paymentId"])


@tracer.capture_lambda_handler
def handler(event, _context):
    failures = []
    for message in event["Records"]:
        try:
            record(json.loads(message["body"]))
        except Exception as error:
            logger.warning(str(error))
            failures.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": failures}
