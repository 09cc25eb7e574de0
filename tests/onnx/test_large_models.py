"""Models that ask for too much, or that are long in one respect."""

import numpy as np
import onnx
import pytest
from checkout import SANITIZER
from cli.program import limited
from onnx import helper, numpy_helper

MANY = 60_000
needs_a_cap = pytest.mark.skipif(SANITIZER is not None, reason="memory cannot be capped")


def edited(text_model, edit):
    proto = onnx.load(text_model.path)
    edit(proto)
    onnx.save(proto, text_model.path)
    return text_model.path


def chain(operator, length):
    return " ".join(f"v{index + 1} = {operator}(v{index})" for index in range(length))


@needs_a_cap
def test_strings_that_outgrow_memory_name_their_node(model):
    nodes = " ".join(f"v{index + 1} = StringConcat(v{index}, v{index})" for index in range(40))
    path = model(f'g () => (v40) <string[1] v0 = {{"a"}}> {{ {nodes} }}').path
    assert "(StringConcat, opset 21): out of memory" in limited("run", path, status=2)


@needs_a_cap
def test_strings_that_outgrow_memory_name_their_output(model):
    text = 'g () => (y) <string[1] s = {"a"}, int64[1] n = {40000000}> { y = Expand(s, n) }'
    assert 'output "y": out of memory' in limited("run", model(text).path, status=2)


@pytest.mark.parametrize("size", [2**33, 2**58])
def test_sparse_strings_that_outgrow_memory_are_named(model, size):
    values = numpy_helper.from_array(np.array(["a"], object), "s")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array([0])), [size])
    path = edited(
        model("g () => (y) { y = Identity(s) }"),
        lambda proto: proto.graph.sparse_initializer.append(sparse),
    )
    assert 'sparse tensor "s": out of memory' in limited("run", path, status=2)


def test_bench_names_an_input_that_it_cannot_make_up(model):
    path = model("g (float[1000000, 1000000] x) => (y) { y = Relu(x) }").path
    assert 'input "x": out of memory' in limited("bench", path, status=2)


def test_a_declared_rank_is_limited(model):
    text_model = model(f"g (float{[1] * 65} x) => (y) {{ y = Relu(x) }}")
    assert 'value "x": rank 65 is past the limit of 64' in text_model.load_refusal()


def test_a_long_name_of_a_size_is_not_repeated(model):
    text = f"g (float[{'n' * 300_000}] v0) => (v20000) {{ {chain('Relu', 20_000)} }}"
    limited("check", model(text).path)


def test_many_opsets(model):
    path = edited(
        model(f"g (float[1] v0) => (v1) {{ {chain('unknown.Op', MANY)} }}"),
        lambda proto: proto.opset_import.extend(
            helper.make_opsetid(f"d{n}", 1) for n in range(MANY)
        ),
    )
    limited("check", path, status=3)


def test_many_inputs_and_one_long_name(model):
    names = ["x" * 100_000, *(f"x{index:06}" for index in range(MANY))]
    inputs = ", ".join(f"float[1] {name}" for name in names)
    path = model(f"g ({inputs}) => (y) {{ y = Sum({', '.join(names)}) }}").path
    limited("check", path)
    limited("bench", path, "--runs", "1")


@needs_a_cap
def test_an_output_that_cannot_be_copied_is_named(model):
    text = "g () => (y) <int64 a = {0}, int64 n = {75000000}, int64 s = {1}> { y = Range(a, n, s) }"
    assert 'output "y": out of memory' in limited("run", model(text).path, status=2)
