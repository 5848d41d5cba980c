"""From a file's bytes to its front matter and its passages."""

from __future__ import annotations

import io
import logging
import re
from typing import Any

from msgspec import json
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent

import ruleloop
from ruleloop import Problem, ProblemError
from ruleloop_plugins.documents.cutting import Passage, cut
from ruleloop_plugins.documents.finding import MARKDOWN, check_kind
from ruleloop_plugins.documents.words import name_of

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_DATE_IN_NAME = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


def cut_document(content: bytes, path: str) -> ruleloop.Document:
    """A file as it is indexed. Raises `ProblemError`."""
    doc, passages = read_document(content, path)
    worded = ({"heading": " > ".join(headings), "text": text} for headings, text in passages)
    return ruleloop.Document(path, doc, [ruleloop.Passage(name_of(words), **words) for words in worded])


def read_document(content: bytes, path: str) -> tuple[dict[str, Any], list[Passage]]:
    """The front matter's values are left as text, for the ruleset to type. Raises `ProblemError`."""
    text = _pdf_text(content, path) if path.lower().endswith(".pdf") else ruleloop.decode(content, path)
    text = re.sub(r"\r\n?|\f", "\n", text)
    doc: dict[str, Any] = {"date": dates[-1]} if (dates := _DATE_IN_NAME.findall(path)) else {}
    if front := _FRONT_MATTER.match(text):
        doc, text = doc | _front_matter(front[1], path), text[front.end() :]
    return doc, cut(text, markdown=path.lower().endswith(MARKDOWN))


def _front_matter(text: str, path: str) -> dict[str, Any]:
    try:
        if not any(isinstance(event, AliasEvent) for event in YAML(typ="base", pure=True).parse(text)):
            doc = YAML(typ="base", pure=True).load(text) or {}
            if isinstance(doc, dict):
                json.encode(doc)  # YAML can also spell half a character, or a list as a key.
                return {str(key).lower() if str(key).lower() == "date" else str(key): doc[key] for key in doc}
    except (YAMLError, RecursionError, TypeError, ValueError):
        pass
    message = f'The front matter of "{path}", between the two lines of dashes, cannot be read.'
    hint = 'Write each entry on its own line, such as "date: 2027-03-02", and quote a value that has a colon or a *.'
    raise ProblemError(Problem("bad-front-matter", message, hint))


def _pdf_text(content: bytes, path: str) -> str:
    check_kind(path)
    import pypdf

    logging.getLogger("pypdf").addHandler(_SILENCE)
    try:
        text = "\n".join(page.extract_text().strip("\n") for page in pypdf.PdfReader(io.BytesIO(content)).pages)
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError):
        hint = "Open it, and save or print a copy without protection."
        raise ProblemError(Problem("encrypted-pdf", f'"{path}" is protected with a password.', hint)) from None
    except Exception:  # A damaged file can make pypdf raise anything.
        hint = "Check that it opens, and export it again."
        raise ProblemError(Problem("bad-pdf", f'"{path}" cannot be read as a PDF.', hint)) from None
    if not text.strip():
        hint = "Run text recognition (OCR) on it, or export it again from the original."
        raise ProblemError(Problem("scanned-pdf", f'"{path}" holds no text: it may be a scan.', hint))
    return text.encode(errors="replace").decode()


# pypdf logs each flaw that it gets past, which would otherwise be printed in the middle of a chat.
_SILENCE = logging.NullHandler()
