"""Which of many boxes hold a point or meet a box, and the search for a point that none of them holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, combinations, islice, zip_longest
from operator import or_, xor

from ruleloop.authoring.witnesses.space import Box
from ruleloop.authoring.witnesses.subjects import Subject, first_cell, last_cell

_GLANCES = 32


@dataclass(slots=True)
class Effort:
    """Work is counted and never timed, so that a ruleset gets the same answer on any machine."""

    left: int

    def spend(self, amount: int = 1) -> bool:
        self.left -= amount
        return self.left >= 0

    @property
    def exhausted(self) -> bool:
        return self.left < 0


class Cover:
    """A set of its boxes is a mask, with a bit for each position. A subject that a point leaves out is at `rest`."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self.boxes = boxes
        self.every = (1 << len(boxes)) - 1
        tested: dict[Subject, list[tuple[int, int]]] = defaultdict(list)
        for position, box in enumerate(boxes):
            for subject, cells in box.items():
                tested[subject].append((position, cells))
        self._columns = {subject: _Column(subject, tests, self.every) for subject, tests in tested.items()}
        self.rest = {subject: column.emptiest for subject, column in self._columns.items()}

        # A box that rejects a subject at rest can hold only points that name it. It is filed under the rarest such.
        self._needs = [[subject for subject in box if not box[subject] >> self.rest[subject] & 1] for box in boxes]
        self._filed: dict[Subject | None, int] = defaultdict(int)
        for position, needs in enumerate(self._needs):
            self._filed[min(needs, key=lambda subject: len(tested[subject]), default=None)] |= 1 << position

    def meeting(self, box: Box, among: int) -> int:
        """The boxes that share a point with this one."""
        for subject, cells in box.items():
            if among and subject in self._columns:
                among &= self._columns[subject].meeting(cells)
        return among

    def swallows(self, region: Box, among: int) -> bool:
        """Whether one box is seen to hold the whole region. It is quick however tangled the boxes are."""
        groups = (group for size in range(len(region), -1, -1) for group in combinations(region, size))
        alike = (self._by_subjects.get(frozenset(group), 0) for group in islice(groups, _GLANCES))
        near = self.meeting(region, among & reduce(or_, alike))
        boxes = (self.boxes[position] for position in islice(positions(near), _GLANCES))
        return any(all(region[subject] & ~cells == 0 for subject, cells in box.items()) for box in boxes)

    @cached_property
    def _by_subjects(self) -> dict[frozenset[Subject], int]:
        masks: dict[frozenset[Subject], int] = defaultdict(int)
        for position, box in enumerate(self.boxes):
            masks[frozenset(box)] |= 1 << position
        return masks

    def outside(self, region: Box, among: int, effort: Effort) -> Iterator[Box]:
        """Points of a region that none of these boxes holds. If there are none and effort is left, that is a proof."""
        regions = [region]
        while regions and effort.spend(2 + len(regions[-1])):
            region = regions.pop()
            corner = {subject: first_cell(cells) for subject, cells in region.items()}
            holder = self._holder(corner, region, among, effort)
            if holder is None:
                found = {subject: 1 << cell for subject, cell in corner.items()}
                yield found
                found = {subject: 1 << cell for subject, cell in self.rest.items()} | found
                if effort.spend(len(found) ** 2 // 16):
                    regions += _less(region, found)
            else:
                regions += _less(region, self.boxes[holder])

    def _holder(self, corner: dict[Subject, int], region: Box, among: int, effort: Effort) -> int | None:
        """A box that holds the corner. One that reaches the far corner too is likely to leave nothing to search."""
        near = self._filed[None]
        for subject in corner:
            near |= self._filed[subject]
        near &= among
        far = near
        for subject, cell in corner.items():
            if column := self._columns.get(subject):
                near &= column.holding[cell]
                far &= column.holding[last_cell(region[subject])]
        while near:
            # Rules tend to go from narrow to wide, so the latest leaves the least.
            position = (near & far or near).bit_length() - 1
            unmet = next((subject for subject in self._needs[position] if subject not in corner), None)
            if unmet is None:
                return position
            near &= self._columns[unmet].holding[self.rest[unmet]]
            effort.spend()
        return None


class _Column:
    """`holding` gives, for each cell of a subject, the boxes that allow it."""

    def __init__(self, subject: Subject, tests: list[tuple[int, int]], every: int) -> None:
        changes = [every, *[0] * (len(subject.ranks) + 1)]
        for position, cells in tests:
            box = 1 << position
            changes[0] ^= box
            for edge in _edges(cells):
                changes[edge] ^= box
        self.holding = list(accumulate(changes[:-1], xor))
        usual = range(first_cell(subject.usual), len(self.holding))
        self.emptiest = min(usual, key=lambda cell: self.holding[cell].bit_count())

    def meeting(self, cells: int) -> int:
        found, edges = 0, _edges(cells)
        for end, start in zip(edges, edges, strict=True):
            for level in self._levels:
                if start >= end:
                    break
                found |= (level[start] if start % 2 else 0) | (level[end - 1] if end % 2 else 0)
                start, end = (start + 1) // 2, end // 2
        return found

    @cached_property
    def _levels(self) -> list[list[int]]:
        """A segment tree: each level joins the one before it in pairs."""
        levels = [self.holding]
        while len(level := levels[-1]) > 1:
            levels.append([one | other for one, other in zip_longest(level[::2], level[1::2], fillvalue=0)])
        return levels


def positions(mask: int) -> Iterator[int]:
    """The bits that are set, from the highest."""
    while mask:
        yield (position := mask.bit_length() - 1)
        mask ^= 1 << position


def _edges(cells: int) -> Iterator[int]:
    """Where each run of cells ends and starts."""
    return positions(cells ^ cells << 1)


def _less(region: Box, box: Box) -> list[Box]:
    """What is left of a region without a box that meets it, in pieces that don't overlap."""
    pieces, within = [], dict(region)
    for subject, cells in box.items():
        own = within.get(subject) or subject.cells
        shared = own & cells
        if shared != own:
            pieces.append(within | {subject: own ^ shared})
            within[subject] = shared
    return pieces
