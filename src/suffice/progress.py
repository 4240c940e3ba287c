"""Progress bars on standard error, for work that takes long enough to need one."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def progress_bar(total: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances it. By default the bar shows only on a terminal."""
    if not (total > 1 and sys.stderr.isatty() if show is None else show):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True, soft_wrap=True)
    # Answers that go to the same terminal are printed above the bar; piped ones are left alone.
    with Progress(*columns, console=console, redirect_stdout=sys.stdout.isatty()) as bar:
        yield partial(bar.advance, bar.add_task("Explaining", total=total))


@contextmanager
def searching(seconds: float, noun: str, show: bool | None) -> Iterator[Callable[[int], None]]:
    """A bar for the time limit, beside the size of the best circuit, which the search tells it."""
    if not (sys.stderr.isatty() if show is None else show):
        yield lambda size: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    class Clock(BarColumn):
        def render(self, task: Any) -> Any:
            task.completed = min(task.elapsed or 0.0, 0.999 * seconds)
            return super().render(task)

    columns = "{task.description}", Clock(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Searching", total=seconds if seconds < math.inf else None)
        yield lambda size: bar.update(task, description=f"Best so far: {size:,} {noun}s")
