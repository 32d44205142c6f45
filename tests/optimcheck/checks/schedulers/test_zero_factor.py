"""From torch 2.16 on, ConstantLR documents that it cannot undo a factor of 0."""

from dataclasses import replace

import pytest
from torch.optim.lr_scheduler import ConstantLR

from optim_db.schedulers.decaying import CONSTANT


class DividesByZero(ConstantLR):
    def get_lr(self):
        if self.last_epoch == self.total_iters > 0:
            return [group["lr"] / self.factor for group in self.optimizer.param_groups]
        return super().get_lr()


class RaisesTooEarly(ConstantLR):
    def get_lr(self):
        if self.factor == 0 and self.last_epoch == 2:
            raise ValueError("undoing multiplying by a factor of 0 is undefined")
        return super().get_lr()


def test_the_documented_error_is_waived(faults_of):
    assert faults_of("extremes", CONSTANT) == []


@pytest.mark.since("2.16")
def test_the_error_of_older_releases_fails(faults_of):
    (finding,) = faults_of("extremes", replace(CONSTANT, target=DividesByZero))
    assert finding.symptom.startswith("ZeroDivisionError")


@pytest.mark.since("2.16")
def test_the_documented_error_before_total_iters_fails(faults_of):
    (finding,) = faults_of("extremes", replace(CONSTANT, target=RaisesTooEarly))
    assert finding.facts["edge"] == "factor=0.0, total_iters=100"
