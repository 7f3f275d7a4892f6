"""Progress of a long run, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
import rich.console
import rich.progress

_LOG_SECONDS = 30


@contextmanager
def progress_bar(task: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar on a terminal, or a line now and then in a log."""
    console = rich.console.Console(stderr=True)
    if not console.is_terminal:
        yield _logged_progress(task, total, unit)
        return
    with rich.progress.Progress(
        rich.progress.TextColumn(task),
        rich.progress.BarColumn(),
        rich.progress.TextColumn(f"{{task.completed:,}} of {total:,} {unit}"),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
    ) as bar:
        identifier = bar.add_task(task, total=total)
        yield lambda amount: bar.advance(identifier, amount)


def _logged_progress(task: str, total: int, unit: str) -> Callable[[int], None]:
    done, due = 0, 0.0

    def advance(amount: int) -> None:
        nonlocal done, due
        done += amount
        if time.monotonic() >= due:
            click.echo(f"crmt: {task.lower()}: {done:,} of {total:,} {unit}", err=True)
            due = time.monotonic() + _LOG_SECONDS

    advance(0)
    return advance


def show_summary(lines: dict[str, str]) -> None:
    for name, value in lines.items():
        click.echo(f"{name:<11}{value}", err=True)
