"""A record as text."""

from __future__ import annotations

import json
from typing import Any

from suffice.errors import BadInput
from suffice.records import LARGEST_RECORD


def line(record: dict[str, Any]) -> str:
    """With its newline. A record that could not be opened again is not written."""
    text = json.dumps(record, allow_nan=False, separators=(",", ":"))
    if len(text) >= LARGEST_RECORD:
        raise BadInput(
            f"This record would take {len(text) >> 20} MiB, and the limit is "
            f"{LARGEST_RECORD >> 20} MiB. Save it without a proof, ask about fewer inputs, or use "
            "to_dict()."
        )
    return text + "\n"
