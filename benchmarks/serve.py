#!/usr/bin/env python
"""Measure `crmt serve` on loopback: throughput, latency, and recovery from a killed replica.

Starts its own server. Each client sends one document at a time, the next as soon as it has the
answer. In the mixed load every hundredth request is 1.5 MB of abstracts, and the figures are those
of the others. The empty load asks for `/health`, which shows what Ray Serve itself can pass. Prints
the figures as JSON, and exits with 1 if the steady load loses a request.
"""

import asyncio
import itertools
import json
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
import click
import psutil

from crmt.formats.reading import read_documents

MOST_TEXTS = 20_000
MOST_REQUESTS = 200_000
REQUEST_SECONDS = 60
LARGE_BYTES = 1_500_000
SMALL_FOR_EACH_LARGE = 99
RECOVERY_SECONDS = 60


class Exchange(NamedTuple):
    sent: float
    answered: float
    problem: str | None
    is_large: bool


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("documents", type=click.Path(exists=True, path_type=Path))
@click.option("--model", default="starter")
@click.option("--replicas", type=click.IntRange(1), default=1)
@click.option("--clients", type=click.IntRange(1, 256), default=32)
@click.option("--seconds", type=click.IntRange(1, 600), default=20, help="Of each load.")
def main(documents: Path, model: str, replicas: int, clients: int, seconds: int) -> None:
    texts = [d.text for d in itertools.islice(read_documents(documents), MOST_TEXTS) if d.text]
    with started_server(model, replicas) as (url, server):
        load = Load(url, itertools.cycle(texts), clients)
        load.run(until=after(min(3, seconds)))  # Warm up.
        before = cpu_seconds(server)
        steady = load.run(until=after(seconds))
        spent = cpu_seconds(server) - before
        mixed = Load(url, with_large_ones(texts), clients).run(until=after(seconds))
        empty = Load(url, itertools.repeat(""), clients).run(until=after(seconds / 2))
        figures = {
            "replicas": replicas,
            "clients": clients,
            "distinct_texts": len(set(texts)),
            "mean_characters": round(statistics.fmean(map(len, texts))),
            "steady": describe(steady) | {"cpu_ms_each": round(1000 * spent / len(steady), 2)},
            "empty": describe(empty),
            "mixed": describe([each for each in mixed if not each.is_large]),
            "mixed_large": describe([each for each in mixed if each.is_large]),
            "replica_killed": measure_recovery(load, server),
        }
    click.echo(json.dumps(figures, indent=2))
    sys.exit(any(exchange.problem for exchange in steady))


@contextmanager
def started_server(model: str, replicas: int) -> Iterator[tuple[str, psutil.Process]]:
    options = ["--port=0", f"--model={model}", f"--replicas={replicas}"]
    command = [sys.executable, "-m", "crmt", "serve", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert process.stderr is not None
            for line in process.stderr:
                click.echo(line, nl=False, err=True)
                if started := re.search(r"serving on (\S+)", line):
                    break
            else:
                raise click.ClickException("the server did not start")
            yield started[1], psutil.Process(process.pid)
        finally:
            process.terminate()
            process.communicate()


def cpu_seconds(server: psutil.Process) -> float:
    """Of all the server's processes so far."""
    processes = [server, *server.children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def with_large_ones(texts: list[str]) -> Iterator[str]:
    small = itertools.cycle(texts)
    while True:
        large, size = [], 0
        while size < LARGE_BYTES:
            large.append(next(small))
            size += len(json.dumps(large[-1])) + 2
        yield "\n\n".join(large)
        yield from itertools.islice(small, SMALL_FOR_EACH_LARGE)


def after(seconds: float) -> Callable[[], bool]:
    deadline = time.perf_counter() + seconds
    return lambda: time.perf_counter() > deadline


class Load(NamedTuple):
    url: str
    texts: Iterator[str]
    clients: int

    def run(self, *, until: Callable[[], bool]) -> list[Exchange]:
        exchanges: list[Exchange] = []

        async def client() -> None:
            timeout = aiohttp.ClientTimeout(REQUEST_SECONDS)
            async with aiohttp.ClientSession(self.url, timeout=timeout) as session:
                while not until() and len(exchanges) < MOST_REQUESTS:
                    text, sent = next(self.texts), time.perf_counter()
                    problem = await ask(session, text)
                    is_large = len(text) > LARGE_BYTES / 2
                    exchanges.append(Exchange(sent, time.perf_counter(), problem, is_large))

        async def all_clients() -> None:
            await asyncio.gather(*(client() for _ in range(self.clients)))

        asyncio.run(all_clients())
        return exchanges


async def ask(session: aiohttp.ClientSession, text: str) -> str | None:
    """What went wrong with one request, if anything."""
    try:
        if not text:
            async with session.get("/health", raise_for_status=True) as response:
                await response.read()
                return None
        async with session.post("/annotate", json={"text": text}) as response:
            if response.status != 200:
                return f"status {response.status}"
            return None if (await response.json())["text"] == text else "another text's answer"
    except (aiohttp.ClientError, TimeoutError) as error:
        return type(error).__name__


def describe(exchanges: list[Exchange]) -> dict[str, Any]:
    latencies = [1000 * (e.answered - e.sent) for e in exchanges if not e.problem]
    duration = exchanges[-1].answered - min(e.sent for e in exchanges)
    return {
        "requests": len(exchanges),
        "lost": Counter(e.problem for e in exchanges if e.problem),
        "per_second": round(len(latencies) / duration, 1),
        "median_ms": round(statistics.median(latencies), 1),
        "p99_ms": round(sorted(latencies)[len(latencies) * 99 // 100], 1),
    }


def measure_recovery(load: Load, server: psutil.Process) -> dict[str, Any]:
    """Kill a replica under load, and keep the load on until another has taken its place."""
    figures: dict[str, Any] = {"replaced_after_s": None}
    before = ready_replicas(server)

    def kill_and_watch() -> None:
        time.sleep(2)
        killed, timed_out = time.perf_counter(), after(RECOVERY_SECONDS)
        next(iter(before)).kill()
        while not timed_out():
            time.sleep(0.25)
            if ready_replicas(server) - before:
                figures["replaced_after_s"] = round(time.perf_counter() - killed, 1)
                break
        time.sleep(5)

    watcher = threading.Thread(target=kill_and_watch, daemon=True)
    watcher.start()
    exchanges = load.run(until=lambda: not watcher.is_alive())
    answers = [e.answered for e in exchanges if not e.problem]
    moments = [exchanges[0].sent, *answers, exchanges[-1].answered]
    silence = max(later - earlier for earlier, later in itertools.pairwise(moments))
    return figures | {"longest_silence_s": round(silence, 1)} | describe(exchanges)


def ready_replicas(server: psutil.Process) -> set[psutil.Process]:
    """A replica opens a port on all interfaces once it has loaded the model."""
    ready = set()
    for process in server.children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::ServeReplica") and any(
                connection.status == psutil.CONN_LISTEN and connection.laddr[0] in ("::", "0.0.0.0")
                for connection in process.net_connections("tcp")
            ):
                ready.add(process)
    return ready


if __name__ == "__main__":
    main()
