"""A handler that does what its event says. Its Go and Node twins do the same."""

import asyncio
import http.client
import os
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
import urllib.request
import uuid
from datetime import datetime, timezone

import boto3
import requests

born = str(uuid.uuid4())
count = 0


def handler(event, context):
    global count
    do, url = event["Do"], event["URL"]
    if do == "state":
        count += 1
        marked = os.path.exists(os.path.join(tempfile.gettempdir(), "aftermath-test-mark"))
        open("/tmp/aftermath-test-mark", "w").close()
        return {"born": born, "count": count, "marked": marked}
    if do == "time":
        return [int(time.time() * 1000), int(datetime.now(timezone.utc).timestamp() * 1000), context.get_remaining_time_in_millis()]
    if do in ("sleep", "async sleep"):
        start = time.monotonic()
        time.sleep(60) if do == "sleep" else asyncio.run(asyncio.sleep(60))
        return time.monotonic() - start
    if do == "ticker":
        threading.Thread(target=tick, daemon=True).start()
        return requests.get(url, timeout=30).text
    if do == "env":
        return [f"{name}={value}" for name, value in os.environ.items()]
    if do == "fail":
        print("about to fail")
        raise ValueError("broken")
    if do == "exit":
        sys.exit(3)
    if do == "big":
        return "x" * (7 << 20)
    if do == "flood":
        print(("x" * 99 + "\n") * 100_000 + "the end")
    if do == "child":
        return [os.getpid(), subprocess.Popen(["sleep", "600"], start_new_session=sys.platform == "linux").pid]
    while do == "spin":
        pass
    if do == "default":
        return requests.get(url).text
    if do == "no proxy":
        session = requests.Session()
        session.trust_env = False
        return session.get(url).text
    if do == "urllib":
        return urllib.request.urlopen(url).read().decode()
    if do == "http.client":
        parts = urllib.parse.urlsplit(url)
        connection = (http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection)(parts.netloc)
        connection.request("GET", parts.path)
        return connection.getresponse().read().decode()
    if do in ("sdk", "sdk endpoint"):
        boto3.client("sqs", endpoint_url=url if do == "sdk endpoint" else None).delete_message(QueueUrl=url, ReceiptHandle="r")
        return "{}"


def tick():
    while True:
        time.sleep(0.001)
