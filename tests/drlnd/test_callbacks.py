import math

import pytest

import drlnd

QUICK = {"hidden_sizes": (16,), "batch_size": 16, "update_every": 50, "progress": False}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Diary(drlnd.Callback):
    def __init__(self):
        self.entries, self.steps = [], 0

    def on_start(self, training):
        self.entries.append(("start", training.steps))

    def on_step(self, training):
        self.steps += 1

    def on_episode(self, training):
        self.entries.append((len(training.run.scores), training.steps))

    def on_end(self, training):
        self.entries.append(("end", len(drlnd.load_run(training.run.folder).scores)))


def test_a_callback_hears_of_each_step_and_episode_also_after_resuming():
    diary = Diary()
    run = drlnd.train_preset("banana", episodes=2, callbacks=[diary], **QUICK)
    drlnd.resume(run.folder, episodes=3, callbacks=[diary])
    first = [("start", 0), (1, 300), (2, 600), ("end", 2)]
    assert diary.entries == [*first, ("start", 600), (3, 900), ("end", 3)]
    assert diary.steps == 900


def test_a_function_is_called_after_each_episode_and_can_stop_the_run():
    run = drlnd.train_preset("banana", callbacks=[lambda it: it.steps > 300 and it.stop()], **QUICK)
    assert len(drlnd.load_run(run.folder).scores) == 2


def test_a_callback_that_raises_loses_no_scores_and_the_others_are_ended():
    diary = Diary()
    with pytest.raises(ZeroDivisionError):
        drlnd.train_preset("banana", callbacks=[diary, lambda it: 1 / (it.steps - 600)], **QUICK)
    assert diary.entries[-1] == ("end", 2)
    with pytest.raises(TypeError, match="A callback is"):
        drlnd.train_preset("banana", callbacks=[Diary])


def test_evaluating_now_and_then_is_without_noise_and_leaves_the_run_as_it_was():
    options = QUICK | {"episodes": 4, "reset_parameters": {"goal_size": 9}}
    plain = drlnd.train_preset("reacher1", **options)
    run = drlnd.train_preset("reacher1", callbacks=[drlnd.EvaluateEvery(2, 3, seed=7)], **options)
    assert run.scores == plain.scores
    evaluations = drlnd.load_run(run.folder).metrics["evaluation"]
    assert [math.isnan(value) for value in evaluations] == [True, False, True, False]
    last = drlnd.evaluate("sim:Reacher1", run.folder, 3, seed=7, reset_parameters={"goal_size": 9})
    assert 0 < evaluations[-1] == pytest.approx(last.mean, rel=1e-5)
