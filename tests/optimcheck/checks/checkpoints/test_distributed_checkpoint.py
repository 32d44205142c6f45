import pytest
import torch

pytestmark = pytest.mark.since("2.5")


def test_it_finds_what_torch_does_to_a_sound_optimizer_and_nothing_else(run_check):
    result = run_check("distributed_checkpoint", torch.optim.AdamW)
    assert {(finding.label, finding.known) for finding in result.findings} == {
        ("read-unstepped", "checkpoint-read-steps"),
        ("flattened-with-gradients", "checkpoint-flattened-loads-nothing"),
    }
    right = [case.label for case in result.cases if case.outcome == "right"]
    assert right == ["read", "nested", "nested-with-gradients", "flattened"]


def test_reading_that_changes_the_state_is_caught(catches):
    class ClearsWhatItSaves(torch.optim.AdamW):
        def state_dict(self):
            for state in self.state.values():
                state["exp_avg"].mul_(0.5)
            return super().state_dict()

    catches("distributed_checkpoint", ClearsWhatItSaves, "differs from never stopping", only="read")


def test_what_torch_loses_of_a_class_with_early_state_is_torchs_defect(run_check):
    class Early(torch.optim.SGD):
        def add_param_group(self, group):
            super().add_param_group(group)
            self.state.update({p: {} for p in self.param_groups[-1]["params"]})

    result = run_check("distributed_checkpoint", Early)
    assert {(finding.label, finding.known) for finding in result.findings} == {
        ("flattened", "checkpoint-flattened-loads-nothing"),
        ("flattened-with-gradients", "checkpoint-flattened-loads-nothing"),
    }
