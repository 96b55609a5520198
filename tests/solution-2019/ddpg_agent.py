# ruff: noqa: NPY002
import random
from collections import deque

import numpy as np
import torch
import torch.nn.functional as F
import torch.optim as optim
from model import Actor, Critic

BUFFER_SIZE = int(1e5)
BATCH_SIZE = 128
GAMMA = 0.99
TAU = 1e-3
LR_ACTOR = 1e-4
LR_CRITIC = 1e-3
LEARN_EVERY = 20

device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")


class Agent:
    def __init__(self, state_size, action_size, num_agents, random_seed):
        self.actor_local = Actor(state_size, action_size, random_seed).to(device)
        self.actor_target = Actor(state_size, action_size, random_seed).to(device)
        self.actor_optimizer = optim.Adam(self.actor_local.parameters(), lr=LR_ACTOR)
        self.critic_local = Critic(state_size, action_size, random_seed).to(device)
        self.critic_target = Critic(state_size, action_size, random_seed).to(device)
        self.critic_optimizer = optim.Adam(self.critic_local.parameters(), lr=LR_CRITIC)
        self.noise = OUNoise((num_agents, action_size), random_seed)
        self.memory = ReplayBuffer(BUFFER_SIZE, BATCH_SIZE, random_seed)

    def act(self, states, add_noise=True):
        with torch.no_grad():
            actions = self.actor_local(torch.from_numpy(states).float().to(device)).cpu().numpy()
        if add_noise:
            actions += self.noise.sample()
        return np.clip(actions, -1, 1)

    def reset(self):
        self.noise.reset()

    def step(self, states, actions, rewards, next_states, dones, timestep):
        for i in range(len(states)):
            self.memory.add(states[i], actions[i], rewards[i], next_states[i], dones[i])
        if timestep % LEARN_EVERY == 0 and len(self.memory) > BATCH_SIZE:
            self.learn(self.memory.sample(), GAMMA)

    def learn(self, experiences, gamma):
        states, actions, rewards, next_states, dones = experiences
        future = self.critic_target(next_states, self.actor_target(next_states)).detach()
        targets = rewards + gamma * future * (1 - dones)
        self.critic_optimizer.zero_grad()
        F.mse_loss(self.critic_local(states, actions), targets).backward()
        self.critic_optimizer.step()

        self.actor_optimizer.zero_grad()
        (-self.critic_local(states, self.actor_local(states)).mean()).backward()
        self.actor_optimizer.step()

        self.soft_update(self.critic_local, self.critic_target, TAU)
        self.soft_update(self.actor_local, self.actor_target, TAU)

    def soft_update(self, local_model, target_model, tau):
        local = local_model.state_dict()
        for name, weights in target_model.state_dict().items():
            weights += tau * (local[name] - weights)


class OUNoise:
    def __init__(self, size, seed, mu=0.0, theta=0.15, sigma=0.2):
        np.random.seed(seed)
        self.size, self.mu, self.theta, self.sigma = size, mu, theta, sigma
        self.reset()

    def reset(self):
        self.state = np.full(self.size, self.mu)

    def sample(self):
        self.state += self.theta * (self.mu - self.state) + self.sigma * np.random.randn(*self.size)
        return self.state


class ReplayBuffer:
    def __init__(self, buffer_size, batch_size, seed):
        random.seed(seed)
        self.memory = deque(maxlen=buffer_size)
        self.batch_size = batch_size

    def add(self, state, action, reward, next_state, done):
        self.memory.append((state, action, reward, next_state, done))

    def sample(self):
        batch = random.sample(self.memory, self.batch_size)
        columns = [np.vstack([experience[i] for experience in batch]) for i in range(5)]
        return [torch.from_numpy(column).float().to(device) for column in columns]

    def __len__(self):
        return len(self.memory)
