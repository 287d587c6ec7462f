"""Load a server of its own on loopback, and fail on a wrong or crossed answer or growing memory.

python scripts/load_check.py [--clients 32] [--seconds 60]
"""

import argparse
import io
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median
from threading import Thread
from typing import NamedTuple
from urllib.request import urlopen

import httpx
import numpy as np
import psutil
from PIL import Image

import tumorsense
from tumorsense.readers.samples import sample_scans
from tumorsense.writers.overlay import grey_view

UPLOADS = 48
MOST_GROWTH = 0.05  # From the second quarter of the run to the last. The first is for warming up.


class Upload(NamedTuple):
    """A file, and its analysis through Python. None for a file that is cut off."""

    content: bytes
    expected: tumorsense.Analysis | None


class Reply(NamedTuple):
    seconds: float
    outcome: str


def uploads() -> list[Upload]:
    """Return JPEGs of about 512 pixels, each with a size and an angle of its own."""
    heads = [Image.fromarray(grey_view(scan.pixels)) for scan in sample_scans()]
    made = []
    for number in range(UPLOADS):
        side, file = 512 - UPLOADS // 2 + number, io.BytesIO()
        heads[number % 2].resize((side, side)).rotate(number / 2 - 12).save(file, "jpeg")
        made.append(Upload(file.getvalue(), tumorsense.analyze(file.getvalue())))
    return [*made, Upload(made[0].content[:3000], None)]


def is_right(response: httpx.Response, name: str, upload: Upload, with_mask: bool) -> bool:
    """Whether an answer is about this request, and agrees with Python's for its file."""
    if (expected := upload.expected) is None:
        return response.status_code == 422 and response.json()["detail"].startswith(f"{name} ")
    if response.status_code != 200:
        return False
    result = response.json()
    if (result["path"], result["label"]) != (name, expected.label):
        return False
    if any(abs(result["probabilities"][k] - p) > 1e-4 for k, p in expected.probabilities.items()):
        return False
    if not with_mask or expected.status == "refused":
        return not result["outputs"]
    mask = np.asarray(Image.open(urlopen(result["outputs"]["mask"]))) > 0
    # The number of threads changes the last digits, which can move a pixel of the edge.
    return mask.shape == expected.mask.shape and np.sum(mask != expected.mask) <= 4


def connect(url: str) -> httpx.Client:
    # There is no TLS here, and each client would otherwise spend a while loading certificates.
    return httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)


def call_until(end: float, number: int, url: str, files: list[Upload]) -> list[Reply]:
    """Be one client, which sends its next request as soon as it has an answer."""
    chance, replies = random.Random(number), []
    with connect(url) as client:
        while (start := time.monotonic()) < end:
            name, upload = f"{number}-{len(replies)}.jpg", chance.choice(files)
            with_mask = chance.random() < 0.25
            form = {"file": (name, upload.content)}
            response = client.post("/v1/analyze", files=form, params={"mask": with_mask})
            seconds = time.monotonic() - start
            if response.status_code == 503:
                replies.append(Reply(seconds, "busy"))
                time.sleep(int(response.headers["Retry-After"]))
            else:
                right = is_right(response, name, upload, with_mask)
                replies.append(Reply(seconds, "right" if right else "wrong"))
    return replies


def watch_until(end: float, url: str, server: psutil.Process) -> tuple[list[float], list[float]]:
    """Sample the seconds that /health takes, and the megabytes of the server and its workers."""
    health, memory = [], []
    with connect(url) as client:
        while time.monotonic() < end:
            health.append(client.get("/health").raise_for_status().elapsed.total_seconds())
            memory.append(sum(p.memory_info().rss for p in (server, *server.children())) / 1e6)
            time.sleep(0.2)
    return health, memory


@contextmanager
def started_server() -> Iterator[tuple[str, psutil.Process]]:
    """Run `tumorsense serve` with its defaults, on a free port."""
    main = "from tumorsense.cli.main import main; main()"
    command = [sys.executable, "-c", main, "serve", "--port", "0"]
    env = {key: value for key, value in os.environ.items() if key != "TUMORSENSE_TOKEN"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            line = server.stderr.readline()
            if not (url := re.search(r"http://127\.0\.0\.1:\d+", line)):
                sys.exit(f"The server did not start. {line}")
            Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
            yield url[0], psutil.Process(server.pid)
        finally:
            server.terminate()
            server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    files = uploads()
    with started_server() as (url, server), ThreadPoolExecutor(args.clients) as threads:
        start = time.monotonic()
        end = start + args.seconds
        clients = [threads.submit(call_until, end, n, url, files) for n in range(args.clients)]
        health, memory = watch_until(end, url, server)
        replies = [reply for client in clients for reply in client.result()]
        elapsed = time.monotonic() - start

    counts = Counter(reply.outcome for reply in replies)
    middle, slow = np.percentile([reply.seconds * 1000 for reply in replies], [50, 99])
    quarters = [median(part) for part in np.array_split(memory, 4)]
    growth = quarters[3] / quarters[1] - 1
    print(f"{args.clients} clients for {elapsed:.0f} s: {counts['right'] / elapsed:.0f} answers/s")
    print(f"{counts['right']} right, {counts['wrong']} wrong or crossed, {counts['busy']} busy")
    print(f"An answer: median {middle:.0f} ms, 99th percentile {slow:.0f} ms")
    print(f"/health: median {median(health) * 1000:.0f} ms, slowest {max(health) * 1000:.0f} ms")
    print(f"Memory by quarter: {', '.join(f'{mb:.0f}' for mb in quarters)} MB ({growth:+.1%})")
    if counts["wrong"] or not counts["right"] or growth > MOST_GROWTH:
        sys.exit("Failed.")


if __name__ == "__main__":
    main()
