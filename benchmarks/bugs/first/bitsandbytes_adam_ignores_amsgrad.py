"""Adam documents and accepts amsgrad=True, and takes plain Adam steps."""

import torch

REPORT = "https://github.com/bitsandbytes-foundation/bitsandbytes/issues/1261"
SILENT = True
INSTALL = ["bitsandbytes==0.51.0", "packaging==26.4"]
FIXED = None
TARGET = "bitsandbytes.optim:Adam"
KWARGS = {}
CAUSE = "amsgrad has no effect"
FIRST_TRY = True


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from bitsandbytes.optim import Adam

    def trained(cls):
        p = torch.nn.Parameter(torch.zeros(4))
        optimizer = cls([p], lr=0.1, betas=(0.9, 0.5), amsgrad=True)
        for size in (10.0, 0.1, 0.1, 0.1):
            p.grad = torch.full((4,), size)
            optimizer.step()
        return p.detach()

    try:
        got = trained(Adam)
    except (ValueError, NotImplementedError):
        return  # Refusing the option is sound too.
    torch.testing.assert_close(got, trained(torch.optim.Adam), rtol=1e-3, atol=0)
