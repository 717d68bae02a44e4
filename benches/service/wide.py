"""Times every route, as a Lambda event and over HTTP, and every command."""

import hashlib
import http.client
import io
import json
import os
import random
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlsplit

from deployment import (
    CLI,
    LAMBDA,
    SPECIMEN,
    Deployment,
    instant_engine,
    padded_specimen,
    print_table,
    scan_body,
)
from loopback import Function, StoreProxy, bucket
from PIL import Image
from pillow_heif import register_heif_opener

ROUNDS = 15
FORMATS: dict[str, tuple[str, dict[str, object]]] = {
    "PNG": ("PNG", {}),
    "WebP": ("WEBP", {}),
    "HEIC": ("HEIF", {"enc_params": {"preset": "ultrafast"}}),
    "TIFF": ("TIFF", {"compression": "tiff_lzw"}),
    "PDF": ("PDF", {"resolution": 300}),
}
OPERATOR_COMMANDS = [
    "table create",
    "account create NAME",
    "account list",
    "account show NAME",
    "account set NAME --retain-hours 1",
    "account statement NAME",
    "credits add NAME 5",
    "credits list NAME",
    "key create NAME",
    "key list NAME",
    "key revoke NAME KEY",
    "idempotency show NAME order-1",
    "account erase NAME --reference guest-7 --yes",
    "account close NAME --yes",
]


class Request(NamedTuple):
    method: str
    target: str
    body: str = ""
    key: str | None = None


def photo(width: int, height: int) -> bytes:
    """The specimen, askew on a grainy desk."""
    grain = random.Random(1).randbytes(width * height // 16)
    desk = Image.frombytes("L", (width // 4, height // 4), grain)
    desk = desk.point(lambda v: 90 + v // 5).resize((width, height)).convert("RGB")
    page = Image.open(SPECIMEN).convert("RGBA")
    page = page.resize((width // 2, width // 2 * page.height // page.width))
    page = page.rotate(17, Image.Resampling.BICUBIC, expand=True)
    desk.paste(page, (width // 5, height // 6), page)
    file = io.BytesIO()
    desk.save(file, "JPEG", quality=88 if width < 5000 else 60)
    return file.getvalue()


def saved_as(name: str, jpeg: bytes) -> bytes:
    file, (encoder, options) = io.BytesIO(), FORMATS[name]
    Image.open(io.BytesIO(jpeg)).save(file, encoder, **options)
    return file.getvalue()


@contextmanager
def serving(settings: dict[str, str]) -> Iterator[str]:
    command = [str(CLI), "serve", "--port", "0", "--json"]
    environment = {**os.environ, **settings}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as server,
    ):
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.kill()


def send(deployment: Deployment, url: str, request: Request) -> tuple[float, bytes]:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    headers, body = deployment.headers(request.key), request.body.encode()
    began = time.perf_counter()
    connection.request(request.method, request.target, body, headers)
    reply = connection.getresponse()
    answer = reply.read()
    assert reply.status == 200, answer
    return (time.perf_counter() - began) * 1000, answer


def upload(permit: str | bytes, file: bytes) -> float:
    """Makes the PUT that this answer of `POST /v1/uploads` allows."""
    allowed = json.loads(permit)
    url = urlsplit(allowed["url"])
    connection = http.client.HTTPConnection(url.netloc)
    target = f"{url.path}?{url.query}".rstrip("?")
    began = time.perf_counter()
    connection.request("PUT", target, file, allowed["headers"])
    assert connection.getresponse().status < 300
    return (time.perf_counter() - began) * 1000


def routes(
    deployment: Deployment, photos: dict[str, bytes], uploads: dict[str, bytes]
) -> Iterator[list[str]]:
    engine = instant_engine()
    settings = {
        **deployment.settings,
        "SCANONCE_AUDIT_URL": engine,
        "SCANONCE_BUCKET": "uploads",
        "AWS_ENDPOINT_URL_S3": bucket(),
    }
    slow = {**settings, "AWS_ENDPOINT_URL_DYNAMODB": StoreProxy(delay=0.005).url}
    tiny = Request("POST", "/v1/scans", scan_body(padded_specimen(64)))
    with (
        serving(settings) as url,
        serving({**settings, "SCANONCE_ENGINE_URL": engine}) as filler,
        Function([LAMBDA], settings) as signer,
    ):

        def new_scan() -> str:
            scan = json.loads(send(deployment, filler, tiny)[1])
            return f"/v1/scans/{scan['meta']['id']}"

        def fill(scans: int) -> None:
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda _: new_scan(), range(scans)))

        def row(name: str, request: Request | Callable[[], Request]) -> list[str]:
            make = (lambda: request) if isinstance(request, Request) else request
            samples = []
            with Function([LAMBDA], settings) as near, Function([LAMBDA], slow) as far:
                for _ in range(ROUNDS):
                    calls = []
                    for function in (near, far):
                        method, target, body, key = make()
                        event = deployment.event(body, key, method, target)
                        calls.append(function.invoke(event))
                        assert calls[-1].status == 200, calls[-1]
                    walls = [call.wall_ms for call in calls]
                    over_http = send(deployment, url, make())[0]
                    samples.append([calls[0].cpu_ms, *walls, over_http])
                peak = near.peak_megabytes()
            medians = (f"{median(column):.1f}" for column in zip(*samples, strict=True))
            return [name, *medians, f"{peak:.0f}"]

        def upload_rows(name: str, file: bytes) -> Iterator[list[str]]:
            declared = {"bytes": len(file), "sha256": hashlib.sha256(file).hexdigest()}
            ask = Request("POST", "/v1/uploads", json.dumps(declared))
            puts = []

            def uploaded() -> Request:
                """To both the bucket and `serve`, since each scan removes its file."""
                event = deployment.event(ask.body, target=ask.target)
                upload(signer.invoke(event).body, file)
                permit = send(deployment, url, ask)[1]
                puts.append(upload(permit, file))
                scan = {"upload_id": json.loads(permit)["upload_id"]}
                return Request("POST", "/v1/scans", json.dumps(scan))

            yield row(f"Permit to upload, {name} ({len(file) / 1e6:.2f} MB)", ask)
            scan = row("The scan of that upload", uploaded)
            yield ["Its PUT, to `serve`", "", "", "", f"{median(puts):.1f}", ""]
            yield scan

        fill(100)
        for history in (100, 10_000):
            fill(history - 100)
            for limit in (20, 100):
                name = f"List {limit} of {history:,} scans"
                yield row(name, Request("GET", f"/v1/scans?limit={limit}"))
        for name, image in photos.items():
            scan = Request("POST", "/v1/scans", scan_body(image))
            yield row(f"Scan, {name} ({len(image) / 1e6:.2f} MB)", scan)
            send(deployment, url, scan._replace(key=name))
            yield row("Its replay", scan._replace(key=name))
            zone = json.dumps(json.loads(scan.body) | {"options": {"mode": "zone"}})
            yield row("The scan in zone mode", scan._replace(body=zone))
        for name, file in uploads.items():
            yield from upload_rows(name, file)
        yield row("Get a scan", Request("GET", new_scan()))
        yield row("Delete a scan", lambda: Request("DELETE", new_scan()))
        yield row("Usage", Request("GET", "/v1/usage"))
        yield row("A past month's usage", Request("GET", "/v1/usage?month=2026-01"))
        yield row("List 20 by reference", Request("GET", "/v1/scans?reference=bench"))
        yield row("Client token", Request("POST", "/v1/client-tokens", "{}"))
        yield row("Balance", Request("GET", "/api/v1/balance"))
        for pages in (1, 50_000):
            audit = [{"url": f"https://example.com/{n}", "n": n} for n in range(pages)]
            body = json.dumps({"pages": audit})
            name = f"Audit, {len(body):,} bytes"
            yield row(name, Request("POST", "/api/v1/audit", body))
        for path in ("/", "/page/sample.txt", "/openapi.json", "/healthz"):
            yield row(f"`GET {path}`", Request("GET", path))


def commands(deployment: Deployment, files: dict[str, bytes]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder, serving(deployment.settings) as url:
        numbers = count()

        def run(line: str, settings: dict[str, str]) -> tuple[float, bytes]:
            client = {"SCANONCE_API_KEY": deployment.api_key, "SCANONCE_URL": url}
            environment = {**os.environ, **settings, **client, "XDG_STATE_HOME": folder}
            command = [str(CLI), *line.split()]
            began = time.perf_counter()
            output = subprocess.check_output(command, cwd=folder, env=environment)
            return (time.perf_counter() - began) * 1000, output

        def time_of(line: str) -> str:
            times = (run(line.format(n=next(numbers)), {})[0] for _ in range(5))
            return f"{median(times):.0f}"

        def life_of_an_account(settings: dict[str, str]) -> list[float]:
            name, key, times = f"a{next(numbers)}", "", []
            for line in OPERATOR_COMMANDS:
                line = line.replace("NAME", name).replace("KEY", key)
                milliseconds, output = run(f"{line} --json", settings)
                times.append(milliseconds)
                if line.startswith("key create"):
                    key = json.loads(output)["key_id"]
            return times

        embedded, table = (
            map(median, zip(*(life_of_an_account(it) for _ in range(5)), strict=True))
            for it in ({"SCANONCE_DATA": folder}, deployment.settings)
        )
        for line, *times in zip(OPERATOR_COMMANDS, embedded, table, strict=True):
            yield [f"`{line}`", *(f"{it:.0f}" for it in times)]

        for name, image in files.items():
            Path(folder, "image").write_bytes(image)
            both = time_of("read image"), time_of("scan image --batch {n}")
            yield [f"`read`, or `scan`: {name}", *both]
        yield ["`scan` again, that last file", "", time_of("scan image")]
        Path(folder, "many").mkdir()
        for _ in range(100):
            unique = SPECIMEN.read_bytes() + uuid.uuid4().bytes
            Path(folder, "many", f"{uuid.uuid4()}.jpg").write_bytes(unique)
        yield ["`read`, 100 pages", time_of("read many"), ""]
        yield ["`scan` again, 100 pages", "", time_of("scan many")]
        sheets = time_of("scan many --csv {n}.csv --xlsx {n}.xlsx")
        yield ["The same with `--csv` and `--xlsx`", "", sheets]


def main() -> None:
    deployment = Deployment()
    photos = {
        "page": SPECIMEN.read_bytes(),
        "12 MP photo": photo(4000, 3000),
        "50 MP photo": photo(8160, 6120),
    }
    register_heif_opener()
    others = {
        f"{size} {name}": saved_as(name, photos[source])
        for name in FORMATS
        for size, source in (("page as", "page"), ("12 MP", "12 MP photo"))
    }
    uploads = {"page": photos["page"], "12 MP PNG": others["12 MP PNG"]}
    heading = ["Lambda CPU", "Lambda", "Lambda, store 5 ms away", "HTTP", "Peak MB"]
    print_table(["Milliseconds", *heading], routes(deployment, photos, uploads))
    heading = ["Milliseconds", "No table", "On DynamoDB Local"]
    print_table(heading, commands(Deployment(), photos | others))


if __name__ == "__main__":
    main()
