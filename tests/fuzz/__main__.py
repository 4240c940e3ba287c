"""Each file must be read or refused, soon and in one line. Anything else is reported."""

import os
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from multiprocessing import get_context
from pathlib import Path
from random import Random, SystemRandom

import click

from fuzz.hostile import HOSTILE
from fuzz.samples import SAMPLES
from suffice import SufficeError

HEADROOM = 2**30  # bytes, beyond what the libraries take once they are loaded
SECONDS = 10  # of the processor, for one file
FORK = get_context("fork")


def outcome(name, number, folder):
    path, read = folder / "file", HOSTILE[name].read if name in HOSTILE else SAMPLES[name].read
    if name in HOSTILE:
        path.write_bytes(HOSTILE[name].make())
    else:
        sample, random = SAMPLES[name], Random(f"{name} {number}")
        path.write_bytes(random.choice(sample.damages)(sample.make(), random))
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        read(path)
    except SufficeError as error:
        unclear = len(str(error)) > 1000 or re.search(r"\n|memory than|alloc", str(error))
        return f"unclear: {error!s:.300}" if unclear else "refused"
    except Exception:
        return traceback.format_exc(-3)[-1500:]
    return "accepted" if name in HOSTILE else "read"


def work(name, numbers, folder, pipe):
    taken = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (taken + HEADROOM, taken + HEADROOM))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in numbers:
        pipe.send(outcome(name, number, folder))


def outcomes(name, numbers, folder):
    """One for each number. A worker that dies is replaced."""
    while numbers:
        ours, theirs = FORK.Pipe(duplex=False)
        (worker := FORK.Process(target=work, args=(name, numbers, folder, theirs))).start()
        theirs.close()
        for number in numbers:
            numbers = numbers[1:]
            try:
                yield number, ours.recv()
            except EOFError:
                worker.join()
                slow = worker.exitcode == -signal.SIGPROF
                yield number, "too slow" if slow else f"crashed with status {worker.exitcode}"
                break
        worker.join()


@click.command()
@click.option("--files", default=1000, help="Damaged copies of each sample.")
@click.option("--only", multiple=True, type=click.Choice([*SAMPLES, *HOSTILE]))
@click.option("--seed", type=int, help="Of the first file; by default a fresh one.")
def main(files, only, seed):
    warnings.showwarning = lambda *_: None
    seed, failures = SystemRandom().randrange(10**9) if seed is None else seed, 0
    with tempfile.TemporaryDirectory() as folder:
        for name in only or [*(SAMPLES if files else ()), *HOSTILE]:
            if name in SAMPLES:  # It must be read as it is, which also loads its library.
                (path := Path(folder, "file")).write_bytes(SAMPLES[name].make())
                SAMPLES[name].read(path)
            numbers, tally = range(seed, seed + (files if name in SAMPLES else 1)), Counter()
            for number, own in outcomes(name, numbers, Path(folder)):
                if own not in ("read", "refused"):
                    print(f"FAILED: --only '{name}' --seed {number} --files 1\n{own}", flush=True)
                    own, failures = "failed", failures + 1
                tally[own] += 1
            print(f"{name}:", ", ".join(f"{n} {own}" for own, n in tally.items()), flush=True)
    sys.exit(bool(failures))


main()
