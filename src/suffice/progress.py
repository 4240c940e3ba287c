"""A progress bar on standard error, for batches that take long enough to need one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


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
