"""How a command ends: its exit status, and one message for whatever went wrong."""

from __future__ import annotations

import os
import sys
import traceback
import warnings
from enum import IntEnum
from typing import NoReturn

import click

from suffice.errors import SufficeError


class Status(IntEnum):
    ANSWERED = 0
    REFUTED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    FAULT = 70
    INTERRUPTED = 130  # These two are what a shell reports for SIGINT and SIGPIPE.
    PIPE_CLOSED = 141

    @staticmethod
    def of(refuted: bool, complete: bool) -> Status:
        return Status.REFUTED if refuted else Status.ANSWERED if complete else Status.INCOMPLETE


class ReportingGroup(click.Group):
    """Its commands return a `Status`, or nothing if they have answered.

    Left alone, click and Python end most failures with 1, which here means "refuted".
    """

    def invoke(self, ctx: click.Context) -> NoReturn:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = self._status(ctx)
        ctx.exit(int(status))

    def _status(self, ctx: click.Context) -> Status:
        try:
            return super().invoke(ctx) or Status.ANSWERED
        except (click.ClickException, click.exceptions.Exit):
            raise
        except SufficeError as error:
            say(f"Error: {error}")
            return Status.BAD_INPUT
        except KeyboardInterrupt:
            say("Interrupted.")
            return Status.INTERRUPTED
        except BrokenPipeError:
            _drop_unwritten_output()
            return Status.PIPE_CLOSED
        except OSError as error:  # such as a full disk
            _drop_unwritten_output()
            say(f"Error: {error}")
            return Status.BAD_INPUT
        except Exception:
            say(f"{traceback.format_exc()}This is a fault in suffice. Please report it.")
            return Status.FAULT


def say(message: str) -> None:
    print(message, file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"Warning: {' '.join(str(message).split())}")


def _drop_unwritten_output() -> None:
    """Python flushes standard output as it ends, and would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
