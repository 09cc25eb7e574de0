"""A short, seeded round of each fuzz target."""

import pytest
from checkout import SANITIZER
from fuzz.campaign import MINUTES, fuzz, plant

pytestmark = pytest.mark.skipif(SANITIZER != "address", reason="needs tools/dev sanitize address")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    planted = tmp_path_factory.mktemp("fuzz")
    plant(planted)
    return planted


@pytest.mark.parametrize("target", MINUTES)
def test_nothing_is_found(folder, target):
    is_clean, text = fuzz(folder, target, "-seed=1", "-runs=3000")
    assert is_clean, text
