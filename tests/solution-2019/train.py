"""A solution with the habits of 2019. It knows nothing of drlnd, and never calls close()."""

import numpy as np
import torch

from ddpg_agent import Agent
from unityagents import UnityEnvironment

env = UnityEnvironment(file_name="Reacher.app")
brain_name = env.brain_names[0]
brain = env.brains[brain_name]

env_info = env.reset(train_mode=True)[brain_name]
num_agents = len(env_info.agents)
action_size = brain.vector_action_space_size
state_size = env_info.vector_observations.shape[1]
print("Number of agents:", num_agents)

agent = Agent(state_size, action_size, num_agents, 2)


def ddpg(n_episodes=2, max_t=1000):
    for i_episode in range(1, n_episodes + 1):
        states = env.reset(train_mode=True)[brain_name].vector_observations
        agent.reset()
        scores = np.zeros(num_agents)
        for t in range(max_t):
            actions = agent.act(states)
            env_info = env.step(actions)[brain_name]
            next_states, dones = env_info.vector_observations, env_info.local_done
            agent.step(states, actions, env_info.rewards, next_states, dones, t)
            scores += env_info.rewards
            states = next_states
            if np.any(dones):
                break
        print(f"Episode {i_episode}\tScore: {np.mean(scores):.2f}")
        torch.save(agent.actor_local.state_dict(), "checkpoint_actor.pth")
        torch.save(agent.critic_local.state_dict(), "checkpoint_critic.pth")


ddpg()
