"""Tensors in Eigen, mdspan and gdb, and the examples of the tensor library."""

import re

import pytest
from checkout import BUILD, ROOT
from project.shell import output_of

PROGRAM = BUILD / "tests/interop/tenon-interop-tests"


def test_eigen_and_mdspan():
    assert "All tests passed" in output_of(PROGRAM)


def test_gdb_shows_dtype_shape_and_values():
    commands = [f"source {ROOT / 'tools/gdb_printers.py'}", "break shown", "run '*gdb*'"]
    commands += ["print x", "print x.shape_", *["continue", "print x"] * 3]
    words = [word for command in commands for word in ("-ex", command)]
    output = output_of(
        "gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", *words, PROGRAM
    )
    assert re.findall(r"^\$\d = (.*)", output, re.MULTILINE) == [
        "f32[3, 2] = [[2, 5], [1, 4], [0, 3]]",
        "[3, 2]",
        "bf16[1000] = [0, 1, 2, ..., 996, 1000, 1000]",
        "c128[1, 1, 1, 1, 1, 1, 1] = [[[[[[[1-2j]]]]]]]",
        "f32[0]",
    ]


@pytest.mark.parametrize(
    ("example", "ending"),
    [
        ("clean-sensor", "Period: 24 hours\n"),
        ("kmeans", "[2.0, 2.0]\n[6.0, 12.0]\n[10.0, 4.0]\n"),
        ("search-embeddings", "In bf16, the nearest are [12, 3456, 19999]\n"),
    ],
)
def test_example(example, ending):
    assert output_of(BUILD / example).endswith(ending)
