import zlib

import numpy as np
import pytest


@pytest.fixture
def random(request):
    """A generator that is seeded by the name of the test."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
