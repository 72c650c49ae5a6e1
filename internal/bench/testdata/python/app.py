"""A correct consumer that makes three calls for each payment."""

import json
import os

import boto3

dynamodb = boto3.client("dynamodb")
sns = boto3.client("sns")
LEDGER = os.environ["LEDGER"]


def record(payment):
    quote = dynamodb.get_item(TableName=LEDGER, Key={"id": {"S": "quote#" + payment["paymentId"]}}).get("Item", {})
    entry = {"id": {"S": payment["paymentId"]}, "amount": {"N": str(payment["amount"])}}
    dynamodb.put_item(TableName=LEDGER, Item=entry | {"currency": quote.get("currency", {"S": "EUR"})})
    sns.publish(TopicArn=os.environ["RECEIPTS"], Message=payment["paymentId"])


def handler(event, _context):
    failures = []
    for message in event["Records"]:
        try:
            record(json.loads(message["body"]))
        except Exception as error:
            print(error)
            failures.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": failures}
