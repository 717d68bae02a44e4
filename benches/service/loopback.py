"""Loopback stand-ins for what surrounds a function: Lambda, an engine, S3, the way to DynamoDB."""

import http.client
import json
import os
import queue
import ssl
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

Reply = tuple[int, dict[str, str], bytes]


def listen(
    answer: Callable[[str, Message, bytes], Reply], tls: ssl.SSLContext | None = None
) -> str:
    """Serves `answer(path, headers, body)` until the program ends. Gives host:port."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, reply = answer(self.path, self.headers, body)
            self.send_response_only(status)
            for name, value in {**headers, "content-length": str(len(reply))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_PUT = do_DELETE = do_POST

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *_: object) -> None:
            """Functions are killed with their connections open."""

    server = Server(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


def bucket() -> str:
    """The URL of an S3 that checks no signature. The SDK names each operation in the query."""
    objects: dict[str, bytes] = {}

    def answer(path: str, _: Message, body: bytes) -> Reply:
        name, query = path.split("?")
        if "x-id=PutObject" in query:
            objects[name] = body
            return 200, {}, b""
        if "x-id=GetObject" in query:
            return 200, {}, objects[name]
        del objects[name]
        return 204, {}, b""

    return "http://" + listen(answer)


@dataclass
class StoreCall:
    operation: str
    request: dict[str, Any]
    began: float
    ended: float
    status: int


class StoreProxy:
    """Passes requests on to DynamoDB Local after a delay, and keeps a list of them."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self.calls: list[StoreCall] = []
        self.local = threading.local()
        self.url = "http://" + listen(self.forward)

    def forward(self, path: str, headers: Message, body: bytes) -> Reply:
        began = time.perf_counter()
        time.sleep(self.delay)
        if not hasattr(self.local, "store"):
            host = os.environ["AWS_ENDPOINT_URL_DYNAMODB"].removeprefix("http://")
            self.local.store = http.client.HTTPConnection(host)
        self.local.store.request("POST", path, body, dict(headers.items()))
        reply = self.local.store.getresponse()
        answer = reply.read()
        operation = str(headers["x-amz-target"]).split(".")[1]
        ended = time.perf_counter()
        call = StoreCall(operation, json.loads(body), began, ended, reply.status)
        self.calls.append(call)
        return reply.status, {"content-type": "application/x-amz-json-1.0"}, answer


@dataclass
class Invocation:
    status: int
    headers: dict[str, str]
    body: str
    answered: float
    wall_ms: float
    cpu_ms: float


class Function:
    """A process under its own Runtime API."""

    def __init__(self, command: Sequence[str | Path], settings: dict[str, str]) -> None:
        self.events: queue.Queue[bytes] = queue.Queue()
        self.results: queue.Queue[bytes] = queue.Queue()
        self.idle = threading.Event()
        self.command = command
        self.environment = {
            **{k: v for k, v in os.environ.items() if k.startswith("AWS_")},
            "PATH": os.environ["PATH"],
            "AWS_LAMBDA_RUNTIME_API": listen(self.runtime_api),
            "AWS_LAMBDA_FUNCTION_NAME": "bench",
            "AWS_LAMBDA_FUNCTION_VERSION": "1",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "1769",
            **settings,
        }
        self.environment.pop("AWS_CA_BUNDLE", None)
        self.process: subprocess.Popen[bytes] | None = None

    def runtime_api(self, path: str, _: Message, body: bytes) -> Reply:
        if not path.endswith("/next"):
            self.results.put(body)
            return 202, {}, b""
        self.idle.set()
        event = self.events.get()
        self.idle.clear()
        headers = {
            "lambda-runtime-aws-request-id": str(uuid.uuid4()),
            "lambda-runtime-deadline-ms": str(int(time.time() * 1000) + 28_000),
            "lambda-runtime-invoked-function-arn": "arn:aws:lambda:us-east-1:1:function:f",
        }
        return 200, headers, event

    def invoke(self, event: bytes) -> Invocation:
        """The first invocation starts the process, and its figures include that."""
        cpu_before = self.cpu_ms() if self.process else 0.0
        began = time.perf_counter()
        self.events.put(event)
        if self.process is None:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=subprocess.DEVNULL
            )
        answer = self.results.get(timeout=30)
        answered = time.perf_counter()
        wall_ms = (answered - began) * 1000
        self.idle.wait(30)
        result = json.loads(answer)
        status, headers = result["statusCode"], result.get("headers", {})
        cpu_ms = self.cpu_ms() - cpu_before
        return Invocation(status, headers, result["body"], answered, wall_ms, cpu_ms)

    def cpu_ms(self) -> float:
        """Of all the process's threads. The id is Linux's for a process's CPU clock."""
        assert self.process
        return time.clock_gettime((~self.process.pid << 3) | 2) * 1000

    def peak_megabytes(self) -> float:
        assert self.process
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
