"""Joins the pieces of times in a text into phrases, lists and ranges, and drops what it only half understands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from ruleloop_plugins.times.calendars import Span, candidates, is_settled, place, place_beside
from ruleloop_plugins.times.patterns import Patterns, patterns_for
from ruleloop_plugins.times.phrases import FUTURE, PAST, UNREADABLE, Phrase, date, inherit, levels, lies_within, merge
from ruleloop_plugins.times.sieve import Ending

# How far the words that bear on a phrase are looked for. The bounds keep reading linear.
_BESIDE, _SENTENCE = 32, 80
_MOST_PIECES = 2_000
_SENTENCE_END = re.compile(r"[!?;。\n]|\. ")
_DAY_FIRST_ZONES = ("Europe/", "Africa/", "Australia/", "Pacific/Auckland", "Asia/Kolkata", "Asia/Singapore")
_MONTH_FIRST_ZONES = ("America/", "US/")


class Mention(NamedTuple):
    start: int
    end: int
    phrase: Phrase
    opening: Phrase  # its first piece


class Reading(NamedTuple):
    start: int
    end: int
    span: Span


def read(text: str, languages: tuple[str, ...], now: datetime) -> list[Reading]:
    reader = _Reader(text, now, patterns_for(languages), "english" in languages)
    pieces = reader.pieces()
    readings = list(reader.readings(pieces))
    if len(pieces) > _MOST_PIECES:  # what lies close to the cut may be half of a time
        readings = [each for each in readings if each.end <= pieces[_MOST_PIECES].start - _SENTENCE]
    if len(readings) > 1:  # beside another time, "now" is small talk
        moment = now.replace(microsecond=0)
        return [each for each in readings if (each.span.grain, each.span.start) != ("second", moment)] or readings
    return readings


@dataclass(slots=True)
class _Reader:
    text: str
    now: datetime
    patterns: Patterns
    has_english: bool

    @property
    def in_english(self) -> bool:
        return self.has_english and bool(re.search("[a-z]", self.text))

    def readings(self, pieces: list[Mention]) -> Iterator[Reading]:
        mentions = self.mentions(pieces)
        if len(mentions) > 1:
            mentions = self.completed(mentions)
        position = 0
        while position < len(mentions):
            first, second = mentions[position], mentions[position + 1 : position + 2]
            if second and self.is_range(first, second[0]):
                yield from self.range(first, second[0])
                position += 2
                continue
            if second and (link := self.patterns.also.fullmatch(self.text, first.end, second[0].start)):
                first, mentions[position + 1] = _share(first, second[0])
                if link[0].strip() != "," and self.before(self.patterns.spoiler_before, first.start):
                    mentions[position + 1] = second[0]._replace(phrase=UNREADABLE)  # "every Monday and Friday"
            yield from self.single(first)
            position += 1

    def pieces(self) -> list[Mention]:
        pieces: list[Mention] = []
        end = 0
        for opening in self.patterns.opening.finditer(self.text):
            start = opening.start()
            if start < end or not (found := self.patterns.piece(self.text, start)):
                continue
            end, phrase = found
            piece = phrase and Mention(start, end, self.ordered(phrase) if phrase.swappable else phrase, phrase)
            while piece:
                pieces.append(piece)
                if len(pieces) > _MOST_PIECES:
                    return pieces
                end, piece = piece.end, self.bare_number(piece)
        return pieces

    def ordered(self, phrase: Phrase) -> Phrase:
        """3/4 is read as the user's zone writes it, or else month first. 3/4/2026 needs more evidence."""
        assert phrase.months
        zone = str(self.now.tzinfo)
        if zone.startswith(_DAY_FIRST_ZONES):
            return date(phrase.day, phrase.months[0], phrase.year)._replace(weak=phrase.weak)
        return (
            phrase._replace(swappable=None)
            if self.in_english or not phrase.year or zone.startswith(_MONTH_FIRST_ZONES)
            else UNREADABLE
        )

    def bare_number(self, piece: Mention) -> Mention | None:
        """The 5 of "3 to 5", which is an hour after an hour and a day after a day."""
        if not (piece.phrase.clock or piece.phrase.day):
            return None
        link = self.patterns.to.match(self.text, piece.end) or self.patterns.also.match(self.text, piece.end)
        if not link or link[0].strip() in (",", "/", ", the", ", at", ", on"):
            return None
        other = self.patterns.piece(self.text, link.end())
        for pattern, make in self.patterns.bare_numbers:
            match = pattern.match(self.text, link.end())
            if match and not (other and other[0] > match.end()):
                phrase = make(*match.groups())._replace(weak=piece.phrase.weak)
                if piece.phrase.clock and phrase.day:
                    if not match[0].isdigit():
                        return None
                    phrase = Phrase(clock=(phrase.day,), weak=phrase.weak)
                elif phrase.year:  # "March 3-5, 2027"
                    phrase = phrase._replace(months=piece.phrase.months)
                return Mention(*match.span(), phrase, phrase)
        return None

    def mentions(self, pieces: list[Mention]) -> list[Mention]:
        mentions: list[Mention] = []
        for piece in pieces:
            if mentions and (phrase := self.joined(last := mentions[-1], piece)):
                mentions[-1] = Mention(last.start, piece.end, phrase, last.opening)
            else:
                mentions.append(piece)
        return mentions

    def completed(self, mentions: list[Mention]) -> list[Mention]:
        """In "tomorrow I will be back at 5pm", the 5pm is tomorrow's, though other words stand between them."""
        result = list(mentions)
        for position, (first, second) in enumerate(pairwise(mentions)):
            gap = self.text[first.end : second.start]
            linked = self.patterns.to.fullmatch(gap) or self.patterns.also.fullmatch(gap)
            if linked or len(gap) > _SENTENCE:
                continue
            for at, part, whole in ((position, first, second), (position + 1, second, first)):
                if lies_within(part.phrase, whole.phrase):
                    result[at] = result[at]._replace(phrase=self.within(result[at], whole, gap))
        return result

    def within(self, part: Mention, whole: Mention, gap: str) -> Phrase:
        """Across a clause, the two may or may not go together. Then only a reading that holds either way is given."""
        if part.phrase.weak or whole.phrase.weak:
            return part.phrase
        merged, apart = merge(whole.phrase, part.phrase), _SENTENCE_END.search(gap)
        if apart and not (part.phrase.clock and whole.start < part.start):
            return part.phrase
        if merged and not (apart or self.patterns.clause.search(gap) or self.spoilt(whole.start, whole.end)):
            return merged
        tense = self.tense(part.start, part.end)
        alone, frame = place(part.phrase, self.now, tense), place(whole.phrase, self.now, tense)
        if not (alone and frame):
            return UNREADABLE
        # "I ordered last week, and will collect on Friday"
        moved_on = frame.end <= self.now and (tense == FUTURE or (apart and tense != PAST))
        return part.phrase if moved_on or frame.start <= alone.start < frame.end else UNREADABLE

    def joined(self, last: Mention, piece: Mention) -> Phrase | None:
        """What they say together, or None if they are two times."""
        gap = self.text[last.end : piece.start]
        glued = gap in ("", " ") or self.patterns.glue.fullmatch(self.text, last.end, piece.start)
        if not (glued or (gap.strip(" )") == "-" and _is_no_range(last.phrase, piece.phrase))):
            return None
        if piece.phrase.offset and "," in gap:
            return None  # "March 5, two days after me"
        if piece.phrase.offset and last.phrase.weekday is not None:
            return UNREADABLE  # in "Friday 2 weeks after May 1", the Friday is not May 1
        merged = merge(last.phrase, piece.phrase)
        if not merged:
            return None if "," in gap or piece.phrase.weak or last.phrase.weak else UNREADABLE
        new_clause = "," in gap and piece.phrase.relative and not candidates(merged, self.now, self.now)
        return None if new_clause else merged

    def before(self, pattern: re.Pattern[str] | Ending, position: int, reach: int = _BESIDE) -> re.Match[str] | None:
        return pattern.search(self.text, max(0, position - reach), position)

    def spoilt(self, start: int, end: int) -> bool:
        return bool(
            self.before(self.patterns.spoiler_before, start) or self.patterns.spoiler_after.match(self.text, end)
        )

    def tense(self, start: int, end: int) -> int:
        """That of the sentence's last cue before the words, or else of its first after them."""
        before = _SENTENCE_END.split(self.text[max(0, start - _SENTENCE) : start])[-1]
        after = _SENTENCE_END.split(self.text[end : end + _SENTENCE])[0]
        cues = list(self.patterns.cue.finditer(before))
        cue = cues[-1] if cues else self.patterns.cue.search(after)
        if not cue or (cue.lastindex and before.endswith((" for ", " for the "))):  # "I booked it for Friday"
            return 0
        return PAST if cue.lastindex else FUTURE

    def single(self, mention: Mention) -> Iterator[Reading]:
        start, end, phrase, opening = mention
        if phrase.weak:
            return
        since_before = self.before(self.patterns.since_before, start)
        since_after = self.patterns.since_after.match(self.text, end)
        start, end = since_before.start() if since_before else start, since_after.end() if since_after else end
        if self.spoilt(start, end):
            return
        since = since_before or since_after
        tense = PAST if since else 0 if is_settled(phrase) else self.tense(start, end)
        if tense == PAST and self.in_english and phrase.shift and max(phrase.shift) > 0:  # "it came in 2 days"
            return
        span = place(phrase, self.now, tense)
        if span and not since:
            if opening.holiday and phrase.clock:
                yield from self.holiday(start, span)
            yield Reading(start, end, span)
        elif span and span.start < self.now:
            yield Reading(start, end, Span(span.start, self.now, "range"))

    def holiday(self, start: int, moment: Span) -> Iterator[Reading]:
        """The holiday in "Christmas Eve at 6pm" is a time of its own, as if the two were said apart."""
        if (name := self.patterns.piece(self.text, start)) and name[1]:
            day = place(name[1], moment.start)
            if day and day.start <= moment.start < day.end:
                yield Reading(start, name[0], day)

    def is_range(self, first: Mention, last: Mention) -> bool:
        if self.patterns.to.fullmatch(self.text, first.end, last.start):
            return not self.before(self.patterns.moving, first.start, _SENTENCE)
        return bool(
            self.patterns.also.fullmatch(self.text, first.end, last.start)
            and (
                self.before(self.patterns.between_before, first.end, first.end - first.start + len("between the "))
                or self.patterns.between_after.match(self.text, last.end)
            )
        )

    def range(self, first: Mention, last: Mention) -> Iterator[Reading]:
        """The end that says more is placed first, and the other as close to it as it can be."""
        opening, closing = first.phrase, last.phrase
        if (opening.weak and closing.weak and not (opening.months and closing.months)) or self.spoilt(
            first.start, last.end
        ):
            return
        tense = self.tense(first.start, last.end)
        under_way = levels(opening)[0] == levels(closing)[0] == 1 and tense != PAST  # "August to October", in September
        if under_way or levels(closing)[0] < levels(opening)[0]:
            end = place(closing, self.now, tense)
            start = end and place_beside(opening, self.now, end, PAST)
        else:
            start = place(opening, self.now, tense)
            end = start and place_beside(closing, self.now, start, FUTURE)
            if end and opening.clock and levels(closing)[0] > 2:  # "8 to 10pm" starts in the evening
                start = place_beside(opening, self.now, end, PAST)
        if start and end and (closing.clock or closing.period or levels(opening)[0] < 3):
            stop = end.end if end.grain in ("day", "week", "month", "year", "range") else end.start
            if start.start < stop:  # "from now to 8", said at ten past
                yield Reading(first.start, last.end, Span(start.start, stop, "range"))


def _is_no_range(first: Phrase, second: Phrase) -> bool:
    """A dash between unlike things only sets them apart: "Friday - 3pm", "Friday - March 13"."""
    only_a_weekday = first.weekday is not None and first.day is None
    return bool(first.clock) != bool(second.clock) or bool(only_a_weekday and second.months and second.day)


def _share(first: Mention, second: Mention) -> tuple[Mention, Mention]:
    """Let neighbours in a list fill in each other's gaps: "next Monday or Tuesday", "3 or 4pm tomorrow"."""
    if levels(second.opening)[0] == levels(first.phrase)[0]:
        first = first._replace(phrase=inherit(first.phrase, second.phrase))
    return first, second._replace(phrase=inherit(second.phrase, first.phrase))
