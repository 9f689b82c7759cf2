"""Adam in the eigenbasis of each layer's inputs: one-sided SOAP (Vyas et al., 2024), which torch lacks."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class SoapConfig:
    """Heuristic values; no tuning data is recorded for them."""

    beta1: float = 0.85
    beta2: float = 0.97  # of the squared gradients
    basis_update_steps: int = 20
    weight_decay: float = 0.2


CONFIG = SoapConfig()


class SoapOptimizer:
    """The optimiser of one tensor. Unless `rotated`, it is plain AdamW."""

    def __init__(self, weights: Tensor, rotated: bool) -> None:
        self.weights = weights
        self.step_count = 0
        self.first_moment, self.second_moment = torch.zeros_like(weights), torch.zeros_like(weights)
        self.basis = torch.eye(weights.shape[1]) if rotated else None
        self.covariance = torch.zeros(weights.shape[1:] * 2)

    def step(self, gradient: Tensor, learning_rate: float) -> None:
        """Update the weights in place from their `gradient`."""
        self.step_count += 1
        if self.basis is not None:
            self.covariance.addmm_(gradient.T, gradient, beta=CONFIG.beta2)
            # More often at first, while the basis moves fast.
            if self.step_count % CONFIG.basis_update_steps == 0 or self.step_count in (2, 5, 10):
                basis = torch.linalg.eigh(self.covariance.double()).eigenvectors.float()
                rotation = self.basis.T @ basis
                self.basis = basis
                self.first_moment = self.first_moment @ rotation
                self.second_moment = self.second_moment @ rotation**2
            gradient = gradient @ self.basis
        self.first_moment.lerp_(gradient, 1 - CONFIG.beta1)
        self.second_moment.lerp_(gradient * gradient, 1 - CONFIG.beta2)
        direction = self.first_moment / (self.second_moment + 1e-16).sqrt_()
        if self.basis is not None:
            direction = direction @ self.basis.T
        bias_correction = (1 - CONFIG.beta2**self.step_count) ** 0.5 / (1 - CONFIG.beta1**self.step_count)
        self.weights.mul_(1 - learning_rate * CONFIG.weight_decay).sub_(
            direction, alpha=learning_rate * bias_correction
        )
