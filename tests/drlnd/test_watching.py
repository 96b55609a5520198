import pytest

import drlnd
from drlnd.showing import watching


@pytest.mark.parametrize(("name", "score"), [("reacher20", "mean"), ("tennis", "max")])
def test_the_last_frame_shows_the_score_that_evaluate_gives(name, score, monkeypatch):
    monkeypatch.setattr(watching, "animate", lambda recordings, drawing: recordings[""])
    recording = drlnd.watch(None, f"shipped:{name}", seed=1)
    assert len(recording.scores) == len(recording.observations)
    assert not recording.scores[0].any()
    expected = drlnd.evaluate(None, f"shipped:{name}", 1, seed=1).mean
    assert getattr(recording.scores[-1], score)() == pytest.approx(expected, abs=1e-9)
