"""Fuzz one target with atheris, for a bounded time. Exits with 1 if anything was found.

A finding is an exception that is not documented, or an input that takes too long. Fuzzing goes on after one, and keeps
the shortest input of each kind, with its traceback, in FOLDER/TARGET/findings. A later run goes on from the corpus.
"""

import argparse
import logging
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from hashlib import sha1
from pathlib import Path
from random import Random

sys.path[0] = str(Path(__file__).parents[1])

# Counted while instrumented, which is several times slower than real use.
CPU_SECONDS = 6
LONGEST_INPUT = 20_000


class TooSlow(KeyboardInterrupt):
    """Of this class, so that neither `except Exception` nor asyncio swallows it."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=("condition", "sheet", "ruleset", "times"))
    parser.add_argument("--seconds", type=int, default=180)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "ruleloop-fuzz"))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder = options.folder / options.target
    if options.child:
        return fuzz(options.target, options.seconds, folder)
    for name in ("corpus", "findings"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for old in (folder / "findings").glob("*.input"):  # Tried again, and found again unless it has been fixed.
        old.replace(folder / "corpus" / sha1(old.read_bytes()).hexdigest())
        old.with_suffix(".traceback").unlink(missing_ok=True)
    # libFuzzer ends its process, so the summing-up needs another.
    environment = os.environ | {"RULELOOP_CACHE": str(folder / "cache")}
    status = subprocess.call([sys.executable, *sys.argv, "--child"], env=environment)
    findings = sorted((folder / "findings").iterdir())
    print(*findings or ["Nothing was found."], sep="\n")
    return 1 if findings or status else 0


def fuzz(name, seconds, folder):
    import atheris

    from fuzz.mutations import mutate

    # Without the context's end, modules that are imported lazily are instrumented too.
    atheris.instrument_imports(include=["ruleloop", "ruleloop_plugins"]).__enter__()
    from fuzz.targets import TARGETS

    target, gather = TARGETS[name]
    seeds = gather()
    usual = 100 + max(len(text.encode(errors="replace")) for text in seeds)
    for seed in (text.encode(errors="replace") for text in seeds):
        (folder / "corpus" / sha1(seed).hexdigest()).write_bytes(seed)

    def mutator(data, longest, seed):
        random = Random(seed)
        if len(data) <= usual and random.random() < 0.1:
            return atheris.Mutate(data, usual)
        # Long inputs are slow, and would crowd out all others if they bred.
        text = data.decode(errors="replace") if len(data) <= usual else random.choice(seeds)
        for _ in range(random.choice((1, 1, 2, 3))):
            text = mutate(text, random.choice(seeds), random)
        return text.encode(errors="replace")[:longest]

    def attempt(data):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            target(data.decode(errors="replace"))
        except (Exception, TooSlow) as error:
            keep(folder / "findings", data, error)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    logging.disable()
    signal.signal(signal.SIGPROF, _too_slow)
    flags = f"-max_total_time={seconds} -max_len={LONGEST_INPUT} -timeout=60 -verbosity=0 -print_final_stats=1"
    arguments = [sys.argv[0], *flags.split(), f"-artifact_prefix={folder}/findings/", str(folder / "corpus")]
    atheris.Setup(arguments, attempt, custom_mutator=mutator)
    atheris.Fuzz()


def keep(folder, data, error):
    """A kind of finding is an exception's class, and the last function of ours that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = [each for each in frames if each.filename != __file__ and "/lib/python" not in each.filename][-1]
    path = folder / f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.name.strip('<>')}.input"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".traceback").write_text("".join(traceback.format_exception(error)), errors="replace")


def _too_slow(number, frame):
    raise TooSlow


if __name__ == "__main__":
    sys.exit(main())
