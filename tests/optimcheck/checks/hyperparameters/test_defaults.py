from torch.optim import ASGD, Adam


def test_passes_adam(passes):
    passes("defaults", Adam)


def test_a_default_that_the_groups_do_not_show(catches):
    class HiddenEps(Adam):
        def __init__(self, params, eps=1e-7, **options):
            super().__init__(params, **options)
            self.eps = eps

        def step(self):
            self.param_groups[0]["eps"] = self.eps
            super().step()

    symptom = "the parameter differs from its declared defaults"
    catches("defaults", HiddenEps, symptom, only="no-options")


def test_a_default_with_no_effect_in_a_short_run(catches):
    class AveragesSooner(ASGD):
        def __init__(self, params, t0=1e5, **options):
            super().__init__(params, t0=t0, **options)

    catches("defaults", AveragesSooner, "the default of t0 is not the declared one", only="stored")


def test_one_of_the_betas_has_no_effect(unlisted, headlines, averaging):
    class Faulty(averaging):
        def __init__(self, params, lr=0.1, betas=(0.9, 0.99)):
            super().__init__(params, lr, betas=betas)

        def scale(self, p, state, group):
            return group["betas"][0]

    (cause,) = headlines(unlisted("defaults", Faulty, impls=[]))
    assert "betas[1] has no effect" in cause
