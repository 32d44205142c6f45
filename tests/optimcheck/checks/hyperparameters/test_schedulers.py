import pytest
from torch.optim import Adam, lr_scheduler

pytestmark = pytest.mark.since("2.10")


def test_passes(passes):
    passes("schedulers", Adam)


def test_a_scheduler_keeps_the_lr_itself_as_its_base(catches, monkeypatch):
    class Aliasing(lr_scheduler.LambdaLR):
        def get_lr(self):
            self.base_lrs = (
                [group["lr"] for group in self.optimizer.param_groups]
                if not self.last_epoch
                else self.base_lrs
            )
            return super().get_lr()

    monkeypatch.setattr(lr_scheduler, "LambdaLR", Aliasing)
    catches("schedulers", Adam, "gives a tensor lr other rates", only="LambdaLR")
