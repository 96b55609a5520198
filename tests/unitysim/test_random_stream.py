import pytest

from unitysim.random_stream import MANTISSA, draw, seeded, uniform


def test_seeding_by_hand():
    assert seeded(0).tolist() == [0, 1, 1812433254, (1812433253 * 1812433254 + 1) % 2**32]


def test_a_seed_is_one_32_bit_word():
    assert seeded(-1).tolist() == seeded(2**32 - 1).tolist() == seeded(2**70 - 1).tolist()


def test_draws_are_marsaglias():
    stream = seeded(0)
    stream[:] = 123456789, 362436069, 521288629, 88675123  # the state that his paper starts from
    assert [draw(stream) for _ in range(3)] == [3701687786, 458299110, 2500872618]


def test_seed_0_gives_the_goals_of_the_real_reacher():
    stream = seeded(0)
    for angle, speed in (46, -0.16816485), (232, -0.53301406), (81, -0.2997533):
        assert draw(stream) % 360 == angle
        assert uniform(stream, -1.0, 1.0) == pytest.approx(speed, abs=1e-7)


def test_uniform_counts_down_from_high():
    stream, twin = seeded(7), seeded(7)
    for _ in range(100):
        share = (draw(twin) & MANTISSA) / MANTISSA
        assert uniform(stream, 2.0, 5.0) == pytest.approx(5 - 3 * share)
