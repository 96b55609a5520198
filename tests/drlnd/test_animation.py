import errno
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import unitysim
from drlnd.showing.animation import animate
from drlnd.tasks.drawing import Recording, reacher


def record(name, steps, seed=0):
    simulator, random = unitysim.make(name, seed), np.random.default_rng(seed)
    shape = (simulator.agents, 1 if simulator.brain.discrete else simulator.brain.action_size)
    simulator.reset()
    outcomes = [simulator.step(random.normal(size=shape).astype(np.float32)) for _ in range(steps)]
    return Recording(
        np.array([outcome.observations for outcome in outcomes]),
        np.cumsum([outcome.rewards for outcome in outcomes], axis=0),
    )


def pixels(image):
    return np.asarray(image.convert("RGB"), int)


@pytest.fixture(scope="module")
def short():
    return animate({"": record("Reacher1", 6)}, "reacher")


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".GIF"])
def test_a_saved_animation_plays_back_exactly(short, tmp_path, suffix):
    path = short.save(tmp_path / "new" / f"arm{suffix}")
    assert list(path.parent.iterdir()) == [path]
    with Image.open(path) as image:
        assert (image.format, image.info["loop"]) == (suffix[1:].upper(), 0)
        durations = []
        for frame, original in zip(ImageSequence.Iterator(image), short.frames, strict=True):
            assert np.array_equal(pixels(frame), pixels(original))
            durations.append(frame.info["duration"])
    assert durations == [80] * 5 + [1500]


@pytest.mark.parametrize("drawing", ["reacher", "tennis", "banana"])
def test_one_step_is_a_still_picture(drawing):
    animation = animate({"": record(f"{drawing}1", 1)}, drawing)
    image = Image.open(io.BytesIO(animation._repr_png_()))
    assert np.array_equal(pixels(image), pixels(animation.frames[0]))


def test_a_whole_episode_is_small_and_ends_on_its_last_step():
    recording = record("Reacher20", 1001)
    animation = animate({"": recording}, "reacher")
    data = animation._repr_png_()
    assert Image.open(io.BytesIO(data)).n_frames == 251
    assert len(data) < 1_300_000
    assert np.abs(pixels(animation.frames[-1]) - pixels(reacher.draw(recording, 1000))).max() < 50


def test_side_by_side_the_shorter_episode_waits_for_the_longer():
    recordings = {"short": record("Tennis", 3), "long\n" + 500 * "é": record("Tennis", 8, seed=1)}
    frames = [pixels(frame) for frame in animate(recordings, "tennis").frames]
    assert len(frames) == 8
    (left_early, right_early), (left_late, right_late) = (np.hsplit(frames[i], 2) for i in (2, 7))
    assert np.array_equal(left_early, left_late)
    assert not np.array_equal(right_early, right_late)
    # Each caption is there, and stays over its own picture.
    for panel in (left_late, right_late):
        lettering = np.flatnonzero((panel[:28].min(axis=2) > 150).any(axis=0))
        assert 2 < lettering[0] < panel.shape[1] / 2 < lettering[-1] < panel.shape[1] - 2


def test_paths_that_cannot_work_are_refused(short, tmp_path):
    (tmp_path / "folder.gif").mkdir()
    with pytest.raises(ValueError, match="is a folder"):
        short.save(tmp_path / "folder.gif")
    with pytest.raises(ValueError, match=r"must end in one of \.gif, \.png, \.webp"):
        short.save(tmp_path / "arm.mp4")


def test_a_failed_save_leaves_the_earlier_file(short, tmp_path, monkeypatch):
    def refuse(partial, path):
        raise PermissionError(errno.EACCES, "Access is denied")  # Windows, if a viewer holds it

    path = tmp_path / "arm.gif"
    path.write_text("earlier")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(OSError, match="Access is denied"):
        short.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_what_cannot_be_animated_is_refused():
    empty = Recording(np.zeros((0, 1, 33)), np.zeros((0, 1)))
    with pytest.raises(ValueError, match="no drawing of 'style'"):
        animate({"": empty}, "style")
    with pytest.raises(ValueError, match="no steps"):
        animate({"": empty}, "reacher")
    for count in (0, 7):
        with pytest.raises(ValueError, match=f"1 to 6 episodes, not {count}"):
            animate({str(index): empty for index in range(count)}, "reacher")


def test_animating_reacher_loads_no_heavy_library():
    code = (
        "import sys, drlnd.showing.animation, drlnd.tasks.drawing.reacher\n"
        "print({'torch', 'matplotlib', 'numba', 'drlnd.training'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
