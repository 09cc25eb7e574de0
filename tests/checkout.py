"""Where the tests find the checkout and what was built from it."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build"))
PROGRAM = BUILD / "tenon"
SANITIZER = os.environ.get("TENON_SANITIZER")
