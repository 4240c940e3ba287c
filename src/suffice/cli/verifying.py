"""The command that checks records."""

from __future__ import annotations

import json
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from suffice.budget import TIME_TO_VERIFY, Limits
from suffice.cli.exits import Status
from suffice.cli.options import PATH

if TYPE_CHECKING:
    from suffice.readers.reading import Reading


@click.command()
@click.argument("record", type=PATH)
@click.argument("model", type=PATH)
@click.option("--reference", type=PATH, metavar="TABLE", help="The table that it was made with.")
@click.option(
    "--trust-pickle", is_flag=True, help="Load a pickle or joblib MODEL, which runs its code."
)
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="S",
    help=f"Seconds a record; inf for no limit.  [default: {TIME_TO_VERIFY:g}]",
)
@click.option(
    "--effort", type=click.IntRange(min=0), metavar="N", help="Search steps, in place of seconds."
)
@click.option("--quiet", is_flag=True, help="Print only the records that are not verified.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a record.")
def verify(
    record: Path,
    model: Path,
    reference: Path | None,
    trust_pickle: bool,
    time_limit: float | None,
    effort: int | None,
    quiet: bool,
    as_json: bool,
) -> Status:
    """Check a record, or a record a line, against the model.

    Exit status: 0 every part holds, 1 a record is rejected, 2 bad input or usage, 3 some part could
    not be checked.
    """
    from suffice.verification.findings import totals
    from suffice.verification.subjects import Subjects
    from suffice.verification.verify import verify_each

    limits = Limits(TIME_TO_VERIFY if time_limit is None else time_limit, effort)
    table = None if reference is None else partial(_reference, reference)
    rulings = Counter[bool | None]()
    for findings in verify_each(record, Subjects(model, table, trust_pickle), limits):
        rulings[findings.holds] += 1
        if not (quiet and findings.holds):
            sys.stdout.write(f"{json.dumps(findings.to_dict()) if as_json else findings}\n")
            sys.stdout.flush()
    if not as_json and rulings.total() > 1:
        print(totals(rulings))
    return Status.of(bool(rulings[False]), not rulings[None])


def _reference(path: Path, reading: Reading) -> Any:
    """A text file does not say which columns were float32, but the record does."""
    from suffice.cli.reading import read_rows

    singles = [column.name for column in reading.columns if column.single]
    return read_rows(path, reading).astype(dict.fromkeys(singles, "float32"))
