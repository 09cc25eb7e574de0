"""These tests import the package that the build holds."""

import sys

from checkout import BUILD

sys.path.insert(0, str(BUILD / "python"))
