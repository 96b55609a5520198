"""An actor that is one chain of layers, as in other people's files and in our first format."""

from typing import Literal

from torch import Tensor, nn

from drlnd.policies import records
from drlnd.policies.records import RECORD, StateDict
from drlnd.policies.translator import Translator

Head = Literal["tanh", "clip", "argmax"]  # how the last layer's values become an action


class Chain(nn.Module):
    def __init__(self, translator: Translator, layers: nn.Sequential, head: Head) -> None:
        super().__init__()
        self.translator, self.layers, self.head = translator, layers, head

    def forward(self, states: Tensor) -> Tensor:
        outputs = self.layers(self.translator.features(states))
        if self.head == "argmax":
            return outputs
        return self.translator.actions(states, outputs.tanh() if self.head == "tanh" else outputs)

    def checkpoint(self) -> StateDict:
        settings = self.translator.settings
        record = records.describe(self, "actor", settings, [settings["state_size"]])
        return self.state_dict() | {RECORD: record}
