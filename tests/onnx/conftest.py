import itertools

import pytest
from cli.text_models import TextModel


@pytest.fixture
def model(tmp_path):
    """Writes a model from its text, each time in a new folder."""
    numbers = itertools.count()
    return lambda text, opset=21: TextModel(tmp_path / str(next(numbers)), text, opset)
