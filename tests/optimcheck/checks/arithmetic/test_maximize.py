from torch.optim import SGD, Adam

DIFFERS = "differs from minimising the negated loss"


def test_passes_adam(passes):
    passes("maximize", Adam)


def test_maximize_is_ignored(catches, misreading):
    catches("maximize", misreading(Adam, lambda group: {"maximize": False}), DIFFERS)


def test_a_negated_lr_turns_decay_into_growth(catches, misreading):
    def negates_lr(group):
        return {"maximize": False, "lr": -group["lr"]} if group["maximize"] else {}

    axes = {"lr": [0.1], "weight_decay": [0, 0.3], "maximize": [False, True]}
    result = catches("maximize", misreading(SGD, negates_lr), DIFFERS, axes=axes)
    assert {case.facts["weight_decay"]: case.outcome for case in result.cases} == {
        0: "right",
        0.3: "wrong",
    }


def test_maximize_is_ignored_without_decay(catches, misreading):
    faulty = misreading(SGD, lambda group: {} if group["weight_decay"] else {"maximize": False})
    result = catches("maximize", faulty, DIFFERS)
    assert {finding.kwargs["weight_decay"] for finding in result.findings} == {0}
