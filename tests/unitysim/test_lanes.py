from typing import Annotated, NamedTuple

import numpy as np
from numba import njit

from unitysim.algebra import Real, Vector
from unitysim.lanes import LANES, allocate, anywhere, fields, tables, where


class Thing(NamedTuple):
    size: Real
    place: Vector


class Layout(NamedTuple):
    things: Annotated[list[Thing], 2]
    results: Annotated[list[Real], 8]


@njit
def work(memory):
    block = tables(Layout, memory, 1)
    a, b, results = block.things[0].size, block.things[1].size, block.results
    results[0], results[1] = (2 - a) * b / 4 + -a, np.sqrt(abs(a))
    results[2], results[3] = min(a, b), max(0.5, b)
    results[4], results[5], results[6] = (a < b) & (a > 0), (a < b) | (a > 0), ~(a < b)
    block.things[1] = where(a < b, Thing(a, (1.0, b, 3.0)), block.things[1])
    return anywhere(a > 7.5), anywhere(a > 8)


def test_each_lane_is_computed_as_numpy_would_and_other_blocks_are_left_alone():
    memory = allocate(Layout, 2)
    a, b = np.linspace(-7, 8, LANES, dtype="f"), np.linspace(3, -1, LANES, dtype="f")
    block = fields(Layout, memory)[1]
    block["things"]["size"] = a, b
    assert work(memory) == (True, False)
    expected = [(2 - a) * b / 4 - a, np.sqrt(abs(a)), np.minimum(a, b), np.maximum(0.5, b)]
    expected += [(a < b) & (a > 0), (a < b) | (a > 0), a >= b, 0 * a]
    np.testing.assert_array_equal(block["results"], expected)
    np.testing.assert_array_equal(block["things"]["size"][1], np.minimum(a, b))
    np.testing.assert_array_equal(block["things"]["place"][1], (a < b) * [1 + 0 * b, b, 3 + 0 * b])
    assert not memory[0].any()
