"""Makes the calls listed on stdin through boto3, and prints each answer or error code."""

import json
import os
import sys
from typing import Any

import boto3  # type: ignore[import-not-found,import-untyped,unused-ignore]

clients: dict[str, Any] = {}
answers: list[str] = []
for service, method, parameters in json.load(sys.stdin):
    if service not in clients:
        clients[service] = boto3.client(service, endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    try:
        answer = getattr(clients[service], method)(**parameters)
        del answer["ResponseMetadata"]
        answers.append(json.dumps(answer, default=str))
    except clients[service].exceptions.ClientError as error:
        answers.append(error.response["Error"]["Code"])
json.dump(answers, sys.stdout)
