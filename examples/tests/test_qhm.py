from qhm_entry import ENTRY

from optimcheck import parametrize_with_checks


@parametrize_with_checks([ENTRY])
def test_conformance(optimizer, check):
    check(optimizer)
