"""The main notebook's cells, in a real kernel. Pictures are sent to its client, as in Jupyter."""

from IPython.display import display
from measuring import timed


def run() -> None:
    with timed("Import", "notebook", "`unityagents`, `drlnd`, `ddpg_agent`"):
        import drlnd
        from ddpg_agent import Agent, Config
        from unityagents import UnityEnvironment
    from training import SEED, progress_cost

    with progress_cost("notebook"), timed("Train DDPG", "notebook", "until solved") as notes:
        env = UnityEnvironment("sim:Reacher20", seed=SEED)
        agent = Agent(33, 4, num_agents=20, random_seed=SEED, config=Config(view="reacher"))
        trained = drlnd.train(env, agent)
        notes.append(f"{len(trained.scores)} episodes")
    with timed("Plot scores and metrics", "notebook", "one run"):
        display(drlnd.plot_scores(trained), drlnd.plot_metrics(trained))
    with timed("Evaluate", "notebook", "3 episodes of 20 arms"):
        drlnd.evaluate(env, trained.folder, 3)
    with timed("Animate Reacher", "notebook", "one episode"):
        display(drlnd.watch(env, trained.folder))
