"""Keeps the fuzzing in `fuzz/` in working order. This needs no atheris."""

from random import Random

import pytest

from fuzz.mutations import mutate
from fuzz.run import keep
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_accepts_some_seeds_and_survives_their_mutants(name):
    target, gather = TARGETS[name]
    seeds, random = gather(), Random(0)
    some = seeds[:: len(seeds) // 25]
    assert {target(seed) for seed in some} == {True, False}
    for seed in some:
        target(mutate(seed, random.choice(some), random))


def test_the_shortest_input_of_a_kind_of_finding_is_kept(tmp_path):
    for data in (b"long", b"x", b"longer"):
        with pytest.raises(ValueError, match="invalid literal") as caught:
            int(data)
        keep(tmp_path, data, caught.value)
    assert [path.read_bytes() for path in tmp_path.glob("ValueError-*.input")] == [b"x"]
