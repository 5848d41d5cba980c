"""Documents, memory, entities and models."""

from __future__ import annotations

from ruleloop.ruleset.reading.vocabulary import (
    DURATION,
    JSON,
    at_least,
    map_of,
    record,
    some,
)
from ruleloop.ruleset.schema.knowledge import SPREADSHEET
from ruleloop.ruleset.schema.words import CONDITION, DESCRIPTION, NAME, PATH, PATTERN

DOCUMENTS = record(
    "a set of documents",
    {
        "files": (some(PATH, 1), "Markdown, text and PDF files, folders, or patterns such as policy/*.md."),
        "extract": (map_of(PATTERN, "names with their patterns"), "More keys of `doc`, read from each passage."),
        "max_age": (DURATION, "A passage that is older than this, or has no date, is withheld."),
        "requires": (some(CONDITION), "What must be true of a passage's `doc`, or else it is withheld."),
        "fallback": (NAME, "Other documents to search when these cannot be."),
        "model": (NAME, "An embedding model, to search by meaning as well as by words."),
        "alert": (NAME, "A route to run when these documents cannot be searched."),
        **DESCRIPTION,
    },
    "files",
)
MEMORY = record(
    "the memory settings",
    {
        "conversations": (DURATION, "How far back to recall."),
        "model": (NAME, "An embedding model, to search by meaning as well as by words."),
    },
    "conversations",
)
ENTITIES = record(
    "a kind of entity",
    {
        "file": (PATH, "A CSV, TSV or Excel file in which each row is one thing."),
        "id": (NAME, "The column that holds its id."),
        "names": (some(NAME, 1), "The column of its name, and then those of its aliases."),
        "sheet": SPREADSHEET["sheet"],
        "encoding": SPREADSHEET["encoding"],
        **DESCRIPTION,
    },
    *("file", "id", "names"),
)
MODEL = record(
    "a model",
    {
        "provider": (NAME, "The plugin that runs it, such as openai or onnx."),
        "model": (NAME, "What the provider calls it."),
        "config": (map_of(JSON, "the provider's settings"), "Constant settings. \"{secret('name')}\" reads a secret."),
        "budget": (at_least(200), "About how many tokens a prompt may hold. The default is 8000."),
        "max_tokens": (at_least(1), "The most tokens in one answer."),
        **DESCRIPTION,
    },
    *("provider", "model"),
)
