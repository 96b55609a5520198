import json

import pytest

from unityagents import Curriculum, UnityEnvironment, UnityEnvironmentException

DEFAULTS = {"goal_size": 5.0, "goal_speed": 1.0}
LESSONS = {
    "measure": "reward",
    "thresholds": [10, 20],
    "min_lesson_length": 1,
    "signal_smoothing": False,
    "parameters": {"goal_size": [5, 4, 3]},
}


@pytest.fixture
def write(tmp_path):
    def write(text=None, encoding="utf-8", **changes):
        path = tmp_path / "lessons.json"
        path.write_bytes((text or json.dumps(LESSONS | changes)).encode(encoding))
        return path

    return write


def lessons_after(curriculum, reports):
    numbers = []
    for progress in reports:
        curriculum.increment_lesson(progress)
        numbers.append(curriculum.get_lesson_number)
    return numbers


def test_a_lesson_ends_when_it_is_learned_and_long_enough(write):
    curriculum = Curriculum(write(), DEFAULTS)
    assert curriculum.measure == "reward"
    assert lessons_after(curriculum, [99, None, 10, 11, 99, 99, 99, 99]) == [0, 0, 0, 1, 1, 2, 2, 2]
    assert [curriculum.get_config(n)["goal_size"] for n in (None, -1, 1, 9)] == [3, 5, 4, 3]
    curriculum.set_lesson_number(-4)
    assert curriculum.get_lesson_number == 0


def test_smoothing_weighs_the_new_value_three_quarters(write):
    curriculum = Curriculum(write(signal_smoothing=True, min_lesson_length=0), DEFAULTS)
    assert lessons_after(curriculum, [12, 10, 11]) == [0, 0, 1]  # 9, 9.75, 10.6875
    assert curriculum.smoothing_value == 10.6875


def test_no_file_sets_nothing():
    curriculum = Curriculum(None, DEFAULTS)
    assert lessons_after(curriculum, [99, 99]) == [0, 0]
    assert (curriculum.get_config(3), curriculum.measure) == ({}, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    text = json.dumps(LESSONS, indent="\t", sort_keys=True).replace("\n", "\r\n")
    assert Curriculum(write(text, encoding), DEFAULTS).get_config(1) == {"goal_size": 4}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"treshold": 1}, "treshold: Unexpected key"),
        ({"text": '{"measure": "reward"}'}, "thresholds: Field required"),
        ({"text": "{oops"}, "line 1 column 2"),
        ({"text": "[]"}, "top level"),
        ({"text": " " * 1_000_001}, "larger than"),
        ({"thresholds": [10, "high"]}, r"thresholds\.1"),
        ({"thresholds": [10, float("nan")]}, "finite"),
        ({"parameters": {"gravity": [1, 2, 3]}}, "no reset parameter 'gravity'"),
        ({"parameters": {"goal_size": [1, 2]}}, "'goal_size' needs 3 values"),
    ],
)
def test_a_fault_is_named(write, changes, cause):
    with pytest.raises(UnityEnvironmentException, match=cause):
        Curriculum(write(**changes), DEFAULTS)


def test_reset_follows_the_curriculum_and_a_snapshot_keeps_its_place(write):
    env = UnityEnvironment("sim:Reacher1", curriculum=write())
    env.reset(lesson=2)
    assert env.reset_parameters["goal_size"] == 3
    lessons_after(env.curriculum, [15, 15, 15])
    fresh = UnityEnvironment("sim:Reacher1", curriculum=write())
    fresh.restore(env.snapshot())
    fresh.reset()
    assert fresh.reset_parameters["goal_size"] == 4
    assert lessons_after(fresh.curriculum, [25]) == [2]
