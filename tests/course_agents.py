"""Agents as students of the course write them. They know nothing of drlnd."""

import random
from collections import deque

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn, optim


class QNetwork(nn.Module):
    def __init__(self, state_size, action_size):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(state_size, 32), nn.Linear(32, action_size)

    def forward(self, state):
        return self.fc2(F.relu(self.fc1(state)))


class DQN:
    """One transition in each call, `eps`, and no `reset`."""

    def __init__(self, state_size, action_size, seed):
        random.seed(seed)
        torch.manual_seed(seed)
        self.state_size, self.action_size = state_size, action_size
        self.qnetwork_local = QNetwork(state_size, action_size)
        self.qnetwork_target = QNetwork(state_size, action_size)
        self.optimizer = optim.Adam(self.qnetwork_local.parameters(), lr=1e-2)
        self.memory = deque(maxlen=10_000)

    def act(self, state, eps=0.0):
        self.qnetwork_local.eval()
        with torch.no_grad():
            values = self.qnetwork_local(torch.from_numpy(state).float().unsqueeze(0))
        self.qnetwork_local.train()
        return (
            np.argmax(values.numpy())
            if random.random() > eps
            else random.randrange(self.action_size)
        )

    def step(self, state, action, reward, next_state, done):
        self.memory.append((state, action, reward, next_state, done))
        if len(self.memory) < 32:
            return
        columns = zip(*random.sample(self.memory, 32), strict=True)
        states, actions, rewards, next_states, dones = (
            torch.tensor(np.vstack(it)).float() for it in columns
        )
        ahead = self.qnetwork_target(next_states).detach().max(1)[0].unsqueeze(1)
        expected = self.qnetwork_local(states).gather(1, actions.long())
        self.optimizer.zero_grad()
        F.mse_loss(expected, rewards + 0.9 * ahead * (1 - dones)).backward()
        self.optimizer.step()
        self.qnetwork_target.load_state_dict(self.qnetwork_local.state_dict())
