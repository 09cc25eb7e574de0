"""Small files that ask for much, under a cap of 1 GB."""

import json
import struct

import numpy as np
import onnx
import pytest
from cli.program import limited
from cli.text_models import TextModel

SMALL = ["--max-bytes", "20MB"]
PAST_MEMORY = "past the memory limit of 20971520"


@pytest.fixture
def model(tmp_path):
    return lambda text: TextModel(tmp_path / "case", text, 23).path


def field(number, payload):
    length = bytes(len(payload) >> shift & 127 | 128 for shift in range(0, 28, 7)) + b"\0"
    return bytes([number << 3 | 2]) + length + payload


def with_graph(path, graph):
    path.write_bytes(field(8, b"\x10\x15") + field(7, graph))
    return path


def test_folded_constants_count_together(model):
    nodes = " ".join(f"v{n} = Range(zero, count, step{n})" for n in range(200))
    steps = ", ".join(f"float step{n} = {{{1 + n / 1000}}}" for n in range(200))
    outputs = ", ".join(f"v{n}" for n in range(200))
    path = model(
        f"g () => ({outputs}) <float zero = {{0}}, float count = {{2e6}}, {steps}> {{ {nodes} }}"
    )
    assert PAST_MEMORY in limited("run", path, *SMALL, status=2)


def test_no_limit_need_be_set_to_refuse_more_than_the_machine_has(model):
    path = model("g () => (y) <int64[2] n = {1000000, 1000000}> { y = ConstantOfShape(n) }")
    assert "out of memory" in limited("run", path, status=2)


@pytest.mark.parametrize(
    ("first", "step"),
    [
        ("Identity(number)", "Concat<axis = 0>(state, state)"),
        ("Identity(text)", "StringConcat(state, state)"),
        ("SequenceEmpty()", "SequenceInsert(state, number)"),
    ],
)
def test_a_loop_cannot_grow_its_state_without_end(model, first, step):
    path = model(f"""g () => (y) <float[1] number = {{1}}, string[1] text = {{"a"}}> {{
        first = {first}
        y = Loop<body = b (turn, on, state) => (on, next) {{ next = {step} }}>("", "", first)
    }}""")
    assert PAST_MEMORY in limited("run", path, *SMALL, status=2)


@pytest.mark.parametrize(
    "nodes",
    [
        'y = Loop<body = b (turn, on, state) => (on, next) { next = Neg(state) }>("", "", x)',
        'y = MaxPool<auto_pad = "SAME_UPPER", kernel_shape = [2147483647, 2147483647]>(x)',
        "t = Transpose<perm = [0, 1, 3, 2]>(vast)  y = MatMul(vast, t)",
        "y = Attention(vast, vast, x)",
        "y = NonZero(vast)",
        "y = ReduceSum(vast)",
        """r = Constant<value = float[1, 4] {0, 0, 1, 1}>()  i = Constant<value_ints = [0]>()
        y = RoiAlign<output_height = 256, output_width = 256, sampling_ratio = 1024>(x, r, i)""",
        """r = Constant<value = float[1, 4] {50, 50, 60, 60}>()  i = Constant<value_ints = [0]>()
        y = RoiAlign<output_height = 256, output_width = 256, sampling_ratio = 1024>(x, r, i)""",
    ],
)
def test_endless_work_meets_the_timeout(model, nodes):
    path = model(f"""g () => (y) <float[1, 1, 2, 1] x = {{1, 2}}, int64[1] n = {{68719476736}}> {{
        vast = Expand(x, n)  {nodes}
    }}""")
    assert "the deadline has passed" in limited("run", path, "--timeout", 0.1, status=2)


def test_a_vast_batch_of_empty_sequences_meets_the_timeout(tmp_path):
    text = """g () => (y) <float x = {1}, int64[2] n = {1099511627776, 0}> {
        e = Expand(x, n)
        y = Scan<num_scan_inputs = 1, body = b (float i) => (float o) { o = Neg(i) }>("", e)
    }"""
    path = TextModel(tmp_path / "case", text, 8).path
    assert "the deadline has passed" in limited("run", path, "--timeout", 0.1, status=2)


def test_the_reference_backend_meets_the_timeout(model):
    path = model("""g () => (y) <float x = {1}, int64[2] n = {3000, 3000}> {
        square = Expand(x, n)  y = MatMul(square, square)
    }""")
    flags = ["--backend", "reference", "--timeout", 1]
    assert "the deadline has passed" in limited("run", path, *flags, status=2)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    ("depth", "message"), [(1, "the deadline has passed"), (2147483647, "overflows 64 bits")]
)
def test_the_reference_backend_on_a_vast_window(model, tmp_path, pool, depth, message):
    path = model(f"""g (float[1, 1, 1, 1, 1] x) => (y) {{
        y = {pool}<auto_pad = "SAME_UPPER", kernel_shape = [{depth}, 2147483647, 2147483647]>(x)
    }}""")
    # A constant would be folded on the CPU.
    np.save(tmp_path / "x.npy", np.ones([1] * 5, np.float32))
    flags = ["--backend", "reference", "--input", tmp_path / "x.npy", "--timeout", 0.2]
    assert message in limited("run", path, *flags, status=2)


@pytest.mark.parametrize(("dtype", "product"), [("float", "MatMul"), ("uint8", "MatMulInteger")])
def test_a_product_with_more_multiplications_than_64_bits_count(model, dtype, product):
    path = model(f"""g () => (y) <{dtype} x = {{1}}, int64[2] m = {{128, {2**51}}},
                                  int64[2] n = {{{2**51}, 128}}> {{
        a = Expand(x, m)  b = Expand(x, n)  y = {product}(a, b)
    }}""")
    flags = ["--no-optimize", "--timeout", 0.1]
    assert "the deadline has passed" in limited("run", path, *flags, status=2)


def test_a_window_whose_result_overflows(model):
    path = model("""g () => (y) <uint8[1, 1, 1, 1] x = {1}> {
        y = ConvInteger<pads = [2147483647, 2147483647, 2147483647, 2147483647]>(x, x)
    }""")
    assert "more than 2^58 elements" in limited("run", path, status=2)


def test_a_pass_does_no_arithmetic_on_an_axis_that_is_not_checked_yet(model):
    path = model("""g () => (y) <float[2, 2] x = {1, 2, 3, 4}> {
        s = MatMul(x, x)  w = Softmax<axis = 9223372036854775807>(s)  y = MatMul(w, x)
    }""")
    assert "axis 9223372036854775807" in limited("run", path, status=2)


def test_the_maps_of_a_vast_view_count(model):
    path = model("""g () => (y) <float x = {1}, int64[2] n = {100000000, 1}> {
        vast = Expand(x, n)  y = ai.onnx.ml.ZipMap<classlabels_int64s = [1]>(vast)
    }""")
    proto = onnx.load(path)
    proto.opset_import.add(domain="ai.onnx.ml", version=1)
    onnx.save(proto, path)
    assert PAST_MEMORY in limited("run", path, *SMALL, status=2)


def test_decompression_counts(model, tmp_path):
    np.savez_compressed(tmp_path / "x.npz", **{n: np.zeros(2**23, np.uint8) for n in "xyz"})
    path = model("g (uint8[n] x) => (y) { y = Identity(x) }")
    assert PAST_MEMORY in limited("run", path, "--input", tmp_path / "x.npz", *SMALL, status=2)


def test_nodes_are_counted_before_they_are_read(tmp_path):
    path = with_graph(tmp_path / "model.onnx", b"\x0a\0" * 10_000_000)
    assert "it has over 2000000 nodes" in limited("check", path, status=2)


def test_the_fields_of_a_file_count_as_memory(tmp_path):
    path = with_graph(tmp_path / "model.onnx", b"\x6a\0" * 10_000_000)
    assert PAST_MEMORY in limited("check", path, *SMALL, status=2)


NESTED = """g (bool p, float[1, 1] x) => (y) <int64[1] axes = {0}> {
    y = If(p) <then_branch = t () => (a) { a = local.F(x, axes) },
               else_branch = e () => (b) { b = Identity(x) }>
}
<domain: "local", opset_import: ["": 23]> F (x, axes) => (y) { y = Unsqueeze(x, axes) }"""


@pytest.mark.parametrize(
    ("flag", "needed", "message"),
    [
        ("--max-rank", 3, "rank 3 is past the limit of 2"),
        ("--max-depth", 2, "nest deeper than 1"),
        ("--max-nodes", 4, "over 3 nodes"),
    ],
)
def test_each_limit_can_be_set(model, flag, needed, message):
    path = model(NESTED)
    assert "the model runs" in limited("check", path, flag, needed)
    assert message in limited("check", path, flag, needed - 1, status=2)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('{"x": ENTRY, "x": ENTRY}', 'two entries are named "x"'),
        ('{"x": ' + "[" * 1_000_000, "nest deeper than 100"),
    ],
    ids=["twice", "deep"],
)
def test_a_faulty_safetensors_header(model, tmp_path, header, message):
    entry = json.dumps({"dtype": "U8", "shape": [1], "data_offsets": [0, 1]})
    text = header.replace("ENTRY", entry).encode()
    (tmp_path / "x.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + b"1")
    path = model("g (uint8[n] x) => (y) { y = Identity(x) }")
    assert message in limited("run", path, "--input", tmp_path / "x.safetensors", status=2)
