"""A small model with each kind of weight that real ones have. Scripts quote it."""

import torch


def network() -> torch.nn.Module:
    """From six tokens to the logits of the next ones. One weight is tied, and one is frozen."""
    nn = torch.nn
    layers = [nn.Embedding(11, 4), nn.Conv1d(6, 6, 3, padding=1), nn.Unflatten(2, (2, 2))]
    layers += [nn.Conv2d(6, 6, 1), nn.Conv2d(6, 6, 3, padding=1, groups=6), nn.Tanh()]
    layers += [nn.Unflatten(3, (2, 1)), nn.Conv3d(6, 6, (3, 1, 1), padding="same"), nn.Flatten(2)]
    layers += [m for _ in range(4) for m in (nn.Linear(4, 4), nn.LayerNorm(4), nn.PReLU())]
    model = nn.Sequential(*layers, nn.Linear(4, 11))
    model[-1].weight = model[0].weight
    model[1].bias.requires_grad_(False)
    return model


def loss_of(model: torch.nn.Module, batch: int) -> torch.Tensor:
    """Some tokens are in no batch, as in real text."""
    tokens = (torch.arange(21).view(3, 7) ** 2 // 5 + batch).remainder(9)
    # A device may have an optimizer's operators before it has convolutions.
    weights = {name: p.cpu() for name, p in model.named_parameters()}
    logits = torch.func.functional_call(model, weights, tokens[:, :-1])
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
