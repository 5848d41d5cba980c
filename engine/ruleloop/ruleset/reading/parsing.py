"""Text to drafts. After a slip whose cause is plain, the line is mended and parsing starts again."""

from __future__ import annotations

import re
from dataclasses import replace

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import ScalarEvent

from ruleloop.diagnostics import Problem
from ruleloop.ruleset.reading import causes
from ruleloop.ruleset.reading.building import Builder, Refusal
from ruleloop.ruleset.reading.causes import Slip
from ruleloop.ruleset.reading.drafts import Draft, Source

# Each attempt reads the whole file again, so a long file gets fewer.
_ATTEMPTS = 30
_CHARACTERS_OF_ALL_ATTEMPTS = 3_000_000

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def parse(source: Source) -> Draft | None:
    """The file's one document, or None if it can't be read."""
    if control := _CONTROL.search(source.text):
        _report_control_character(source, control)
        return None
    spoilt: set[tuple[int, int]] = set()
    for _ in range(min(_ATTEMPTS, 1 + _CHARACTERS_OF_ALL_ATTEMPTS // (len(source.text) + 1))):
        attempt = replace(source, faults=[])
        builder = Builder(attempt, spoilt)
        try:
            draft = builder.document()
        except Refusal as refusal:
            source.fault(*refusal.args)
            return None
        except MarkedYAMLError as error:
            lines = source.text.split("\n")
            number, slip = _diagnose(error, builder, lines)
            source.fault(slip.problem, (number + 1, slip.offset + 1, 1))
            if slip.spoilt:
                spoilt.add((number + 1, slip.offset + 1))
            mended = f'{lines[number][: slip.offset]}""' if slip.spoilt else slip.mended
            if mended is None:
                return None
            source.text = "\n".join([*lines[:number], mended, *lines[number + 1 :]])
        else:
            source.faults += attempt.faults
            return draft
    return None


def _diagnose(error: MarkedYAMLError, builder: Builder, lines: list[str]) -> tuple[int, Slip]:
    """The line at fault, from 0, and what is wrong with it. The parser often notices only on a later one."""
    stop, context, last = error.problem_mark, error.context or "", builder.last_event
    general = causes.general_cause(context, error.problem or "")
    if general is causes.BAD_ESCAPE:
        return stop.line, Slip(general, max(0, stop.column - 1))
    # A block's beginning is innocent, unlike that of an unfinished quote, bracket or key.
    blamed = error.context_mark if error.context_mark and "block" not in context else stop
    suspects = [blamed.line, stop.line]
    can_run_on = isinstance(last, ScalarEvent) and last.style not in ("|", ">")
    if can_run_on and last.start_mark.line < last.end_mark.line == stop.line:
        # Text that ran on into this line was probably meant to end on its own.
        suspects.insert(0, last.start_mark.line)
    for number in suspects:
        if slip := causes.slip_in(lines[number], stop.column if number == stop.line else None):
            return number, slip
    misaligned = general.code == "bad-indentation"
    line = lines[blamed.line]
    return blamed.line, Slip(general, len(line) - len(line.lstrip()) if misaligned else blamed.column)


def _report_control_character(source: Source, control: re.Match[str]) -> None:
    at = control.start()
    message = f"There is an invisible control character here (U+{ord(control[0]):04X})."
    hint = "Delete it, or type the line again. If there are many, save the file as UTF-8 text."
    span = (source.text.count("\n", 0, at) + 1, at - source.text.rfind("\n", 0, at), 1)
    source.fault(Problem("control-character", message, hint), span)
