import json
from pathlib import Path

import gymnasium
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics, TransformObservation, TransformReward

import drlnd
from ddpg_agent import Agent, Config
from unityagents import UnityEnvironment, UnityEnvironmentException

QUICK = Config(view="reacher", hidden_sizes=(16,), batch_size=16, update_every=200)


def with_lessons(measure="reward", thresholds=(30,)):
    lessons = {"measure": measure, "thresholds": thresholds, "min_lesson_length": 1}
    lessons |= {"signal_smoothing": False, "parameters": {"goal_size": [99, 0.001]}}
    Path("lessons.json").write_text(json.dumps(lessons))
    return UnityEnvironment("sim:Reacher1", curriculum="lessons.json")


def test_reset_parameters_do_not_outlast_their_call():
    with UnityEnvironment("sim:Reacher1") as env:
        small = {"goal_size": 1}
        assert "with goal_size=1, not the standard" in str(
            drlnd.evaluate(env, "shipped:reacher1", 1, reset_parameters=small)
        )
        assert env.reset_parameters["goal_size"] == 5
        drlnd.train(env, Agent(33, 4, config=QUICK), steps=5, reset_parameters=small)
        assert drlnd.evaluate(env, "shipped:reacher1", 1).mean > 39


def test_reset_parameters_hold_against_a_curriculum():
    with with_lessons() as env:
        scores = drlnd.evaluate(
            env, "shipped:reacher1", 2, reset_parameters={"goal_size": 0}
        ).scores
    assert max(scores) < 20


@pytest.mark.parametrize(("measure", "threshold"), [("reward", 30), ("progress", 0.4)])
def test_training_advances_a_curriculum_and_resumes_it(measure, threshold):
    with with_lessons(measure, [threshold]) as env:
        run = drlnd.train(env, Agent(33, 4, config=QUICK), episodes=4)
    assert [score > 40 for score in run.scores] == [True, True, False, False]
    assert run.metrics["lesson"] == [0, 0, 1, 1] and "with a curriculum" in str(run)
    assert drlnd.load_run(run.folder).uncounted == 2  # towards solving
    with with_lessons(measure, [threshold]) as env:
        assert drlnd.resume(run.folder, env=env, episodes=5).metrics["lesson"][-1] == 1


def test_a_run_says_that_its_task_was_changed_and_that_it_missed_its_goal(train):
    run = train(reset_parameters={"goal_size": 99}, score=41, episodes=100, learning_starts=10**6)
    for each in run, drlnd.load_run(run.folder):
        assert "solved at episode 100, goal of 41 NOT reached" in str(each)
        assert "with goal_size=99, not the standard task" in str(each)
    legend = drlnd.plot_scores(run).legends[-1]
    assert "goal_size=99" in legend.get_texts()[0].get_text()


def test_a_run_does_not_resume_in_another_environment(train):
    run = train("cartpole-dqn", steps=10)
    for env in "gym:CartPole-v0", gymnasium.make("CartPole-v1", max_episode_steps=7):
        with pytest.raises(ValueError, match="it was trained on CartPole-v1, and its scores"):
            drlnd.resume(run.folder, env=env, steps=20)
    assert drlnd.resume(run.folder, env=gymnasium.make("CartPole-v1"), steps=20).agent.steps == 20


def test_a_wrapper_that_training_used_is_missed_unless_it_cannot_matter():
    def pendulum():
        return gymnasium.make("Pendulum-v1")

    def scaled():
        return TransformObservation(pendulum(), lambda seen: 10 * seen, None)

    env = RecordEpisodeStatistics(TransformReward(scaled(), lambda reward: reward / 10))
    run = drlnd.train(env, Agent(3, 1, action_bounds=(-2, 2)), steps=5)
    loaded = Agent(3, 1, action_bounds=(-2, 2))
    drlnd.load_weights(loaded, run.folder)
    for player in run.folder, run.agent, run.agent.actor_local, loaded:
        with pytest.raises(ValueError, match="learnt under TransformObservation, which"):
            drlnd.evaluate(pendulum(), player, 1)
        assert drlnd.evaluate(scaled(), player, 1).mean < 0
    assert drlnd.evaluate(pendulum(), run.folder, 1, ignore_wrappers=True).mean < 0


def test_the_variable_stands_in_only_for_a_build_of_its_own_task(monkeypatch):
    monkeypatch.setenv("UNITYAGENTS_SIMULATOR", "Reacher20")
    names = "sim:Reacher1", "sim:Tennis", "Banana/builds/Reacher.app", "/data/build.x86_64"
    opened = [UnityEnvironment(name).file_name for name in names]
    assert opened == ["sim:Reacher1", "sim:Tennis", "sim:Reacher20", "sim:Reacher20"]
    with pytest.raises(UnityEnvironmentException, match=r'fetch banana.*"sim:Banana"') as refusal:
        UnityEnvironment(r"Banana_Windows_x86_64\Banana.exe")
    assert "Reacher" not in str(refusal.value)
    with pytest.raises(UnityEnvironmentException, match='"sim:VisualBanana"'):
        UnityEnvironment("VisualBanana_Linux/Banana.x86_64")
