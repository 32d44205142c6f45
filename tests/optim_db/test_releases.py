from dataclasses import replace

import pytest

from optim_db import BadInput, Since
from optim_db.defects import DEFECTS
from optim_db.releases import precedes, reached, resolved

NIGHTLY, LOCAL = "2.14.0.dev20260601+cpu", "2.14.0a0+git1a2b3c4"


@pytest.mark.parametrize(
    ("build", "has_its_features", "may_lack_its_fixes"),
    [
        ("2.9.1", False, True),
        ("2.13.1+cu128", False, True),
        (NIGHTLY, True, True),
        (LOCAL, True, True),
        ("2.14.0rc1", True, True),
        ("2.14.0", True, False),
        ("2.14.0+cpu", True, False),
        ("2.15.0a0+git1a2b3c4", True, False),
    ],
)
def test_where_a_build_stands_to_a_release(build, has_its_features, may_lack_its_fixes):
    assert reached(build, "2.14") == has_its_features
    assert precedes(build, "2.14") == may_lack_its_fixes


@pytest.mark.parametrize(
    ("build", "present"),
    [
        ("2.3.1", False),
        ("2.4.0a0+git1a2b3c4", True),
        ("2.13.0+cpu", True),
        (NIGHTLY, True),
        (LOCAL, True),
        ("2.14.0+cpu", False),
        ("2.15.0.dev20260901", False),
    ],
)
def test_a_defect_is_still_known_on_builds_that_lead_to_its_fix(build, present):
    assert replace(DEFECTS[0], since="2.4", fixed="2.14").present_in(build) == present


def test_a_defect_with_no_fix_is_known_on_every_later_build():
    assert replace(DEFECTS[0], since="2.4", fixed=None).present_in("3.0.0")


def test_since_is_resolved_at_any_depth():
    value = {"a": Since("2.4", [1, Since("2.6", 2)]), "b": [Since("2.2", (3, 4))]}
    assert resolved(value, "2.3.1") == {"b": [(3, 4)]}
    assert resolved(value, "2.5.0") == {"a": [1], "b": [(3, 4)]}
    assert resolved(value, "2.6.0") == {"a": [1, 2], "b": [(3, 4)]}


@pytest.mark.parametrize("release", ["latest", 2.4])
def test_what_is_no_release_is_refused(release):
    with pytest.raises(BadInput, match="is not a torch release"):
        Since(release, True)
