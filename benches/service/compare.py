"""The Lambda binary beside AWS Powertools idempotency, taking turns in one run."""

import base64
import math
import ssl
import subprocess
import sys
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import boto3
from deployment import (
    LAMBDA,
    ROOT,
    Deployment,
    instant_engine,
    padded_specimen,
    print_table,
    scan_body,
)
from loopback import Function, Invocation, StoreCall, StoreProxy

CONTESTANTS: list[list[str | Path]] = [
    [LAMBDA],
    [sys.executable, ROOT / "benches/service/peers/handler.py"],
    ["node", "--no-warnings", ROOT / "target/tools/peer/handler.cjs"],
]
SMALL, LARGE = (scan_body(padded_specimen(size)) for size in (300_000, 4_000_000))
COLD_STARTS = 21


def row(name: str, figures: list[float]) -> list[str]:
    ratio = min(figures[1:]) / figures[0]
    return [name, *(f"{figure:.1f}" for figure in figures), f"{ratio:.1f}x"]


def succeed(function: Function, event: bytes) -> Invocation:
    invocation = function.invoke(event)
    assert invocation.status == 200 and "EXAMPLE" in invocation.body, invocation
    return invocation


def cold_starts(deployment: Deployment, settings: dict[str, str]) -> list[float]:
    def once(command: list[str | Path]) -> float:
        with Function(command, settings) as function:
            return succeed(function, deployment.event(SMALL)).wall_ms

    rounds = [[once(command) for command in CONTESTANTS] for _ in range(COLD_STARTS)]
    return [median(column) for column in zip(*rounds, strict=True)]


def warm(
    deployment: Deployment, settings: dict[str, str], body: str, rounds: int
) -> tuple[list[float], list[float], list[float]]:
    """CPU for first scans, CPU for replays, and peak memory."""
    firsts, replays = [], []
    with ExitStack() as stack:
        functions = [stack.enter_context(Function(c, settings)) for c in CONTESTANTS]
        for _ in range(2 * rounds):
            turns = [(function, deployment.event(body)) for function in functions]
            firsts.append([succeed(*turn).cpu_ms for turn in turns])
            replays.append([succeed(*turn).cpu_ms for turn in turns])
        peaks = [function.peak_megabytes() for function in functions]
    # The first half warms up the JIT compilers: Node's, and DynamoDB Local's.
    first, replay = (
        [median(column) for column in zip(*samples[rounds:], strict=True)]
        for samples in (firsts, replays)
    )
    return first, replay, peaks


def trusted_tls(folder: Path) -> tuple[ssl.SSLContext, dict[str, str]]:
    """A server's context, and settings that trust it as well as the system's roots."""
    new = "openssl req -x509 -newkey rsa:2048 -nodes -days 1"
    script = f"""{new} -subj /CN=ca -keyout ca.key -out ca.pem &&
        {new} -subj /CN=engine -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE &&
        cat /etc/ssl/certs/ca-certificates.crt ca.pem > roots.pem"""
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    roots, authority = str(folder / "roots.pem"), str(folder / "ca.pem")
    return context, {"SSL_CERT_FILE": roots, "NODE_EXTRA_CA_CERTS": authority}


def size_of(attribute: dict[str, Any]) -> int:
    """In bytes, as DynamoDB bills it."""
    [(kind, value)] = attribute.items()
    if kind == "M":
        return 3 + sum(1 + len(name) + size_of(inner) for name, inner in value.items())
    if kind == "B":
        return len(base64.b64decode(value))
    return len(value.encode()) if kind == "S" else len(str(value)) // 2 + 2


def write_units(call: StoreCall) -> int:
    """The updates here carry all that is large in their items."""
    if call.operation not in ("PutItem", "UpdateItem"):
        return 0
    written = call.request.get("Item") or call.request["ExpressionAttributeValues"]
    return math.ceil(size_of({"M": written}) / 1024)


def in_sequence(calls: list[StoreCall]) -> int:
    """Calls that overlap count as one."""
    trips, busy_until = 0, 0.0
    for call in sorted(calls, key=lambda call: call.began):
        trips += call.began >= busy_until
        busy_until = max(busy_until, call.ended)
    return trips


def store_work(deployment: Deployment, settings: dict[str, str]) -> Iterator[list[str]]:
    proxy = StoreProxy(delay=0.02)
    trips, units, replays = [], [], []
    for command in CONTESTANTS:
        routed = {**settings, "AWS_ENDPOINT_URL_DYNAMODB": proxy.url}
        with Function(command, routed) as function:
            event = deployment.event(SMALL, str(uuid.uuid4()))
            proxy.calls.clear()
            answered = succeed(function, event).answered
            awaited = [call for call in proxy.calls if call.began < answered]
            trips.append(str(in_sequence(awaited)))
            units.append(str(sum(map(write_units, proxy.calls))))
            proxy.calls.clear()
            succeed(function, event)
            refused = {200: "", 400: "refused "}
            work = (refused[call.status] + call.operation for call in proxy.calls)
            replays.append(", ".join(work))
    yield ["Store round trips that a first scan waits for", *trips, ""]
    yield ["Write units, first scan", *units, ""]
    yield ["Store work, replay", *replays, ""]


def latencies(deployment: Deployment, settings: dict[str, str]) -> list[float]:
    far = {**settings, "AWS_ENDPOINT_URL_DYNAMODB": StoreProxy(delay=0.005).url}
    with ExitStack() as stack:
        functions = [stack.enter_context(Function(c, far)) for c in CONTESTANTS]
        rounds = [
            [
                succeed(function, deployment.event(SMALL)).wall_ms
                for function in functions
            ]
            for _ in range(60)
        ]
    return [median(column) for column in zip(*rounds[20:], strict=True)]


def starts(deployment: Deployment, settings: dict[str, str]) -> list[float]:
    """From the start of the process to its first call to the store."""
    proxy = StoreProxy(delay=0)
    routed = {**settings, "AWS_ENDPOINT_URL_DYNAMODB": proxy.url}

    def once(command: list[str | Path]) -> float:
        proxy.calls.clear()
        with Function(command, routed) as function:
            invocation = succeed(function, deployment.event(SMALL))
        first_call = min(call.began for call in proxy.calls)
        return invocation.wall_ms - (invocation.answered - first_call) * 1000

    rounds = [[once(command) for command in CONTESTANTS] for _ in range(COLD_STARTS)]
    return [median(column) for column in zip(*rounds, strict=True)]


def rows() -> Iterator[list[str]]:
    deployment = Deployment()
    balance = {"pk": {"S": "peer"}, "sk": {"S": "account"}, "available": {"N": "99999"}}
    table = deployment.settings["SCANONCE_TABLE"]
    boto3.client("dynamodb").put_item(TableName=table, Item=balance)
    settings = {**deployment.settings, "SCANONCE_ENGINE_URL": instant_engine()}

    small = warm(deployment, settings, SMALL, rounds=200)
    large = warm(deployment, settings, LARGE, rounds=30)
    yield row("Process start to first store call, ms", starts(deployment, settings))
    yield row("Process start to first answer, ms", cold_starts(deployment, settings))
    with tempfile.TemporaryDirectory() as folder:
        context, trust = trusted_tls(Path(folder))
        secure = {**settings, **trust, "SCANONCE_ENGINE_URL": instant_engine(context)}
        yield row("The same with a TLS call, ms", cold_starts(deployment, secure))
    yield row("CPU, first scan, 300 KB image, ms", small[0])
    yield row("CPU, first scan, 4 MB image, ms", large[0])
    yield row("CPU, replay, 300 KB image, ms", small[1])
    yield row("CPU, replay, 4 MB image, ms", large[1])
    yield row("Peak memory at 4 MB, MB", large[2])
    far = latencies(deployment, settings)
    yield row("First scan with the store 5 ms away, ms", far)
    yield from store_work(deployment, settings)


if __name__ == "__main__":
    peers = ["Powertools Python", "Powertools TypeScript"]
    print_table(["", "scanonce", *peers, "Against the better peer"], rows())
    zipped = len(zlib.compress(LAMBDA.read_bytes()))
    print(f"The function's zip: {zipped / 1e6:.1f} MB")
