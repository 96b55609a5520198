"""Each agent with a bare `Config()`, and so with no view.

python benchmarks/learning.py bare:DDPG --seeds 1000-1002
python benchmarks/learning.py bare:SAC --env gym:Pendulum-v1 --steps 20000 --evaluate 20
"""

from drlnd import Recipe

DDPG = Recipe(agent="ddpg_agent:Agent", env="sim:Reacher20")
SAC = Recipe(agent="sac_agent:Agent", env="sim:Reacher20")
PPO = Recipe(agent="ppo_agent:Agent", env="sim:Reacher20")
DQN = Recipe(agent="dqn_agent:Agent", env="sim:Banana")
