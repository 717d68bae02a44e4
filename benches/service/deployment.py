"""A table with one rich account, and the events to send it."""

import base64
import json
import os
import random
import ssl
import subprocess
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from loopback import listen

ROOT = Path(__file__).parents[2]
CLI = ROOT / "target/release/scanonce"
LAMBDA = ROOT / "target/lambda/scanonce-lambda/bootstrap"
SPECIMEN = ROOT / "events/specimen.jpg"


class Deployment:
    def __init__(self) -> None:
        self.settings = {"SCANONCE_TABLE": f"bench-{uuid.uuid4()}"}
        self.operate("table", "create")
        account = self.operate("account", "create", "bench", "--credits", "1000000")
        self.api_key: str = account["api_key"]

    def operate(self, *arguments: str) -> Any:
        environment = {**os.environ, **self.settings}
        command = [str(CLI), *arguments, "--json"]
        return json.loads(subprocess.check_output(command, env=environment))

    def headers(self, key: str | None) -> dict[str, str]:
        return {
            "authorization": f"Bearer {self.api_key}",
            "content-type": "application/json",
            "idempotency-key": key or str(uuid.uuid4()),
        }

    def event(
        self,
        body: str,
        key: str | None = None,
        method: str = "POST",
        target: str = "/v1/scans",
    ) -> bytes:
        event = json.loads((ROOT / "events/first-scan.json").read_text())
        event["rawPath"], _, event["rawQueryString"] = target.partition("?")
        event["requestContext"]["http"]["method"] = method
        event["headers"].update(self.headers(key))
        return json.dumps({**event, "body": body}).encode()


def scan_body(image: bytes) -> str:
    return json.dumps({"image": base64.b64encode(image).decode(), "reference": "bench"})


def padded_specimen(size: int) -> bytes:
    """For an engine that does not look at it."""
    start = SPECIMEN.read_bytes()[:size]
    return start + random.Random(size).randbytes(size - len(start))


def instant_engine(tls: ssl.SSLContext | None = None) -> str:
    """The URL of an engine that answers at once, with a result of the usual size."""
    result = json.loads(
        subprocess.check_output([CLI, "read", "--json", "--mode=zone", SPECIMEN])
    )
    result["meta"] = {"status": result["status"], "billed": True, "confidence": "high"}
    reply = json.dumps(result, separators=(",", ":")).encode()
    host = listen(lambda *_: (200, {"content-type": "application/json"}, reply), tls)
    return f"{'https' if tls else 'http'}://{host}/"


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    print("| " + " | ".join(heading) + " |\n" + "|---" * len(heading) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
    print()
