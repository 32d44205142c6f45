import gc
import weakref

from optimcheck.core.caches import Caches, per_run


class Value:
    pass


@per_run(8)
def made(key):
    return Value()


def test_a_result_is_shared_within_a_run_and_freed_with_it():
    with Caches.own():
        first = weakref.ref(made(1))
        assert made(1) is first()
        with Caches.own():
            assert made(1) is not first()
    gc.collect()
    assert first() is None


def test_nothing_is_kept_outside_a_run():
    assert made(1) is not made(1)
