"""Changes to a text by its words and lines. Changes to bytes alone seldom get past a parser."""

import re

_TOKEN = re.compile(r"[A-Za-z_]+|[0-9]+|.", re.DOTALL)
_YAML_VALUE = re.compile(r'(?<=: )(?:"[^"\n]*"|\[[^][\n]*\]|[^][{},\n]+)')
_NUMBERS = "0 -1 00 13 24 31 60 366 0001 9999 0.0000001 1e308 1e-308 1e999999999999999999999 NaN inf ² ٣ １ 〇 万"
_EDGES = (
    *_NUMBERS.split(),
    *("9" * digits for digits in (10, 20, 308, 5000)),
    *("0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "2024-02-29", "999999999999d", "0s"),
    *("", '""', "[]", "{}", "null", "true", "\0", "\r", "\x85", "\u2028", "\u200b", "\u0301", "İ", "ß", "\\ud800"),
)


def mutate(text, other, random):
    """`other` is a text to borrow from."""
    values = list(_YAML_VALUE.finditer(text))
    if values and random.random() < 0.5:
        start, end = random.choice(values).span()
        choices = random.choice((_EDGES, _YAML_VALUE.findall(text), _YAML_VALUE.findall(other) or _EDGES))
        return text[:start] + random.choice(choices) + text[end:]
    by_lines = "\n" in text and random.random() < 0.3
    parts, spare = ((each.splitlines(keepends=True) if by_lines else _TOKEN.findall(each)) for each in (text, other))
    ours = _stretch(parts, random)
    match random.choice(("borrow", "borrow", "insert", "own", "own", "edge", "edge", "drop", "repeat")):
        case "borrow":
            parts[ours] = spare[_stretch(spare, random)]
        case "insert":
            parts[ours] += spare[_stretch(spare, random)]
        case "own":
            parts[ours] = parts[_stretch(parts, random)]
        case "edge":
            parts[ours] = [random.choice(_EDGES)]
        case "drop":
            del parts[ours]
        case "repeat":
            parts[ours] *= random.choices((2, 3, 70, 2000), (20, 10, 3, 1))[0]
    return "".join(parts)


def _stretch(parts, random):
    """It mostly begins at a word, since a change there leaves the syntax whole."""
    words = [position for position, part in enumerate(parts) if part.isalnum()]
    start = random.choice(words) if words and random.random() < 0.6 else random.randrange(len(parts) + 1)
    return slice(start, start + random.choice((1, 1, 1, 1, 2, 3, 5, 9)))
