"""Annotating in a child process, to find a document that kills whatever reads it."""

import multiprocessing
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import pyarrow as pa

from crmt.bulk.worker import Annotate


class CrashError(Exception):
    """The annotating process died."""


class IsolatedAnnotator:
    """`annotate_table`, with a crash or a kill for lack of memory turned into an exception."""

    def __init__(self, load: Callable[[], Annotate]) -> None:
        self._load = load
        self._child: tuple[BaseProcess, Connection] | None = None

    def __call__(self, texts: Sequence[str]) -> pa.Table:
        try:
            return self._ask(texts)
        except CrashError:
            if len(texts) > 1:
                raise
            # One death may be bad luck, and a failure is recorded for good.
            return self._ask(texts)

    def _ask(self, texts: Sequence[str]) -> pa.Table:
        process, pipe = self._child = self._child or self._start()
        try:
            pipe.send(texts)
            answer = pipe.recv()
        except (EOFError, OSError):
            process.join()
            self._child = None
            raise CrashError(f"it ends the annotating process (exit {process.exitcode})") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._load, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _serve(load: Callable[[], Annotate], pipe: Connection) -> None:
    annotate = None
    while True:
        try:
            texts = pipe.recv()
        except EOFError:
            return
        try:
            annotate = annotate or load()
            answer = annotate(texts)
        except Exception as error:
            answer = error
        pipe.send(answer)
