import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F


def init_weights(*layers):
    for layer in layers[:-1]:
        bound = 1.0 / np.sqrt(layer.in_features)
        layer.weight.data.uniform_(-bound, bound)
    layers[-1].weight.data.uniform_(-3e-3, 3e-3)


class Actor(nn.Module):
    def __init__(self, state_size, action_size, seed, fc1_units=128, fc2_units=128):
        super().__init__()
        torch.manual_seed(seed)
        self.fc1 = nn.Linear(state_size, fc1_units)
        self.fc2 = nn.Linear(fc1_units, fc2_units)
        self.fc3 = nn.Linear(fc2_units, action_size)
        init_weights(self.fc1, self.fc2, self.fc3)

    def forward(self, state):
        return F.tanh(self.fc3(F.relu(self.fc2(F.relu(self.fc1(state))))))


class Critic(nn.Module):
    def __init__(self, state_size, action_size, seed, fcs1_units=128, fc2_units=128):
        super().__init__()
        torch.manual_seed(seed)
        self.fcs1 = nn.Linear(state_size, fcs1_units)
        self.fc2 = nn.Linear(fcs1_units + action_size, fc2_units)
        self.fc3 = nn.Linear(fc2_units, 1)
        init_weights(self.fcs1, self.fc2, self.fc3)

    def forward(self, state, action):
        joined = torch.cat((F.relu(self.fcs1(state)), action), dim=1)
        return self.fc3(F.relu(self.fc2(joined)))
