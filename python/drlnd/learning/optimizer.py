"""Moving a network's weights down a loss."""

import math
from typing import Any

import torch
from torch import Tensor, nn

BETAS = {"beta1": 0.9, "beta2": 0.999}


class DivergedError(ArithmeticError):
    """Learning has produced something that is not a number."""


class Optimizer:
    """Adam (Kingma and Ba, 2015), with the whole of a gradient step in one call.

    It runs the kernel of `torch.optim.Adam(fused=True)`, and saves its state in the same layout.
    That class itself takes over a second to build, and spends longer on a small step than the
    kernel does.
    """

    def __init__(
        self, network: nn.Module, *, weight_decay: float = 0.0, epsilon: float = 1e-8
    ) -> None:
        self.parameters: list[Tensor] = [it for it in network.parameters() if it.requires_grad]
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = self.parameters[0].new_zeros(())
        self.settings: dict[str, Any] = BETAS | {"eps": epsilon, "weight_decay": weight_decay}

    def minimise(self, loss: Tensor, learning_rate: float, max_norm: float | None = None) -> float:
        """Step this network, and no other, down the loss. Returns the loss."""
        value = loss.item()
        if not math.isfinite(value):
            raise DivergedError(f"A loss became {value}")
        gradients = self._gradients(loss)
        if max_norm is not None:
            norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
            torch._foreach_mul_(gradients, (max_norm / (norm + 1e-6)).clamp(max=1))
        self.steps += 1
        with torch.no_grad():
            torch._fused_adam_(
                self.parameters,
                gradients,
                self.means,
                self.squares,
                [],
                [self.steps] * len(self.parameters),
                lr=learning_rate,
                amsgrad=False,
                maximize=False,
                **self.settings,
            )
        return value

    def _gradients(self, loss: Tensor) -> list[Tensor]:
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward(inputs=self.parameters)
        return [torch.zeros_like(it) if it.grad is None else it.grad for it in self.parameters]

    def state_dict(self) -> dict[str, Any]:
        moments = enumerate(zip(self.means, self.squares, strict=True))
        return {
            "state": {
                index: {"step": self.steps, "exp_avg": mean, "exp_avg_sq": square}
                for index, (mean, square) in moments
            }
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, saved in state["state"].items():
            self.steps.copy_(saved["step"])
            self.means[index].copy_(saved["exp_avg"])
            self.squares[index].copy_(saved["exp_avg_sq"])
