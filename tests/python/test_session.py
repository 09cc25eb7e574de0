"""tenon.InferenceSession and tenon.check. tools/dev wheel also sets them beside ONNX Runtime."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenon
from cli.models import declare, f32, make_model, node, save_model
from ml_dtypes import bfloat16, float8_e4m3fn
from onnx import TensorProto, helper, parser


def from_text(text):
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> graph '
    return tenon.InferenceSession(parser.parse_model(header + text).SerializeToString())


@pytest.fixture
def path(tmp_path):
    nodes = [node("Mul", "x,w"), node("Neg", "y", "z")]
    inputs = [declare("x", shape=["batch", None, 2]), declare("w", shape=[])]
    model = make_model(nodes, inputs, ["y", "z"], {"w": f32(2)})
    helper.set_model_props(model, {"labels": "a,b"})
    return save_model(model, tmp_path / "model.onnx")


@pytest.fixture
def endless():
    return from_text("""(float x) => (float y) {
        y = Loop("", "", x) <body = body(int64 i, bool go, float s) => (bool again, float t) {
            again = Identity(go)
            t = Neg(s)
        }>
    }""")


def test_runs_give_arrays_in_the_order_asked_for(path):
    session = tenon.InferenceSession(path, providers=["CPUExecutionProvider"])
    x = f32([[[1, 2]]])
    y, z = session.run(None, {"x": x})
    assert (type(y), y.dtype, y.tolist(), y.flags.writeable) == (
        np.ndarray,
        np.float32,
        [[[2, 4]]],
        True,
    )
    assert [each.tolist() for each in session.run(["z", "y"], {"x": x})] == [z.tolist(), y.tolist()]
    for given in (x.tolist(), tenon.asarray(x), x.astype(">f4"), f32([[[2, 1]]])[..., ::-1]):
        assert session.run([], {"x": given, "w": np.float32(3)})[0].tolist() == [[[3, 6]]]
    assert y.tolist() == [[[2, 4]]]


def test_descriptions(path):
    session = tenon.InferenceSession(str(path))
    (x,) = session.get_inputs()
    assert (x.name, x.type, x.shape) == ("x", "tensor(float)", ["batch", None, 2])
    assert [(each.name, each.shape[::2]) for each in session.get_outputs()] == [
        ("y", ["batch", 2]),
        ("z", ["batch", 2]),
    ]
    assert [each.name for each in session.get_overridable_initializers()] == ["w"]
    assert session.get_modelmeta().custom_metadata_map == {"labels": "a,b"}


@pytest.mark.parametrize("code", sorted(set(TensorProto.DataType.values()) - {0}))
def test_types_have_the_names_of_onnx(code):
    model = make_model(
        [node("Identity")], [helper.make_tensor_value_info("x", code, [2])], opset=25
    )
    session = tenon.InferenceSession(model.SerializeToString())
    assert session.get_outputs()[0].type == f"tensor({TensorProto.DataType.Name(code).lower()})"
    dtype = helper.tensor_dtype_to_np_dtype(code)
    x = np.array(["é", ""], object) if code == TensorProto.STRING else np.ones(2).astype(dtype)
    (y,) = session.run(None, {"x": x})
    assert (y.dtype, y.tolist()) == (dtype, x.tolist())


@pytest.mark.parametrize("labels", ['strings = ["b", "a"]', "ints = [7, 3]"])
def test_a_replayed_classifier_gives_the_labels_and_maps_of_each_run(labels):
    session = from_text(f"""(float[n, 1] x) => (label, z) {{
        label, p = ai.onnx.ml.LinearClassifier<
            classlabels_{labels}, coefficients = [1.0, -1.0], intercepts = [0.0, 0.0]>(x)
        z = ai.onnx.ml.ZipMap<classlabels_{labels.replace("ints", "int64s")}>(p)
    }}""")
    first, second = ["b", "a"] if "strings" in labels else [7, 3]
    for value in [1, -2, 3]:
        label, maps = session.run(None, {"x": f32([[value]])})
        assert label.tolist() == [first if value > 0 else second]
        assert maps == [{first: value, second: -value}]


def test_text_made_from_numbers_is_that_of_each_run():
    session = from_text("(int64[1] x) => (y) { y = Cast<to = 8>(x) }")
    for value in [1, 2, 1]:
        assert session.run(None, {"x": np.array([value])})[0].tolist() == [str(value)]


def test_a_replayed_draw_from_constants_is_new():
    session = from_text("""() => (y) {
        p = Constant<value_floats = [0.5, 0.5, 0.5, 0.5]>() y = Bernoulli<seed = 1.0>(p)
    }""")
    assert len({session.run(None, {})[0].tobytes() for _ in range(9)}) > 2


def test_sequences_maps_and_optionals():
    session = from_text("""(map(string, float) m, optional(seq(float)) o) => (z, has) {
        v = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(m)
        z = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 4]>(v)
        has = OptionalHasElement(o)
    }""")
    assert [each.type for each in session.get_inputs()] == [
        "map(string,tensor(float))",
        "optional(seq(tensor(float)))",
    ]
    assert session.get_outputs()[0].type == "seq(map(int64,tensor(float)))"
    assert session.run(None, {"m": {"b": 1.5}, "o": [f32(1)]}) == [[{3: 0, 4: 1.5}], True]
    assert session.run(["has"], {"m": {}, "o": None}) == [False]


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (None, {}, 'input "x" is missing'),
        (None, {"X": 1}, r'no such input; it takes \["x"\]'),
        (None, {"x": np.ones((1, 1, 2))}, r"takes f32.*was given f64"),
        (None, {"x": np.array(["a"])}, 'input "x": tenon has no dtype'),
        (None, {"x": None}, 'input "x" is missing'),
        (["q"], {"x": [[[1, 2]]]}, 'output "q"'),
    ],
)
def test_mistakes_are_named(path, names, feed, message):
    with pytest.raises(ValueError, match=message):
        tenon.InferenceSession(path).run(names, feed)


def test_options(path):
    options = tenon.SessionOptions()
    options.graph_optimization_level = tenon.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_free_dimension_override_by_name("batch", 5)
    with pytest.warns(UserWarning, match="CUDA"):
        session = tenon.InferenceSession(path, options, [("CUDAExecutionProvider", {})])
    assert session.get_inputs()[0].shape[0] == 5
    small = tenon.InferenceSession(path, tenon.SessionOptions(max_bytes=1 << 20))
    with pytest.raises(tenon.LimitExceeded):
        small.run(None, {"x": np.ones((1000, 1000, 2), np.float32)})


def test_check():
    inputs = [declare("a", bfloat16), declare("b", float8_e4m3fn)]
    model = make_model(
        [node("Abs", "a"), node("Abs", "b", "z")], inputs, ["y", "z"]
    ).SerializeToString()
    report = tenon.check(model)
    assert report.is_runnable
    assert [(each.dtype, each.support, each.via) for each in report.nodes] == [
        (tenon.bf16, "native", None),
        (tenon.f8e4m3fn, "fallback_copy", tenon.f32),
    ]
    strict = tenon.SessionOptions(allow_fallback=False)
    assert len(tenon.check(model, strict).blockers) == 1
    with pytest.raises(tenon.CopyForbidden):
        tenon.InferenceSession(model, strict)


def run_in_worker(session):
    return session.run(["y"], {"x": [[[1, 2]]]})[0].tolist()


def test_a_pickle_keeps_the_model_and_the_options(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    options = tenon.SessionOptions(intra_op_num_threads=2)
    sessions = [
        tenon.InferenceSession(source, options) for source in (path.name, path.read_bytes())
    ]
    monkeypatch.chdir("/")
    for session in sessions:
        assert pickle.loads(pickle.dumps(session)).get_session_options() == options
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(run_in_worker, sessions) == [[[[2, 4]]]] * 2


def test_another_thread_runs_meanwhile_and_can_terminate(endless):
    options = tenon.RunOptions()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(endless.run, None, {"x": 1}, options)
        with pytest.raises(TimeoutError):
            run.result(0.1)
        options.terminate = True
        assert isinstance(run.exception(), tenon.Cancelled)


def test_a_timeout(endless):
    options = tenon.RunOptions()
    options.timeout = 0.01
    with pytest.raises(tenon.Cancelled, match="deadline"):
        endless.run(None, {"x": 1}, options)


def test_ctrl_c_interrupts(endless):
    # A job in the background starts with the signal ignored, and Python then sets no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    vast = tenon.broadcast_to(tenon.ones(1), (512, 2**36))
    for work in (lambda: endless.run(None, {"x": 1}), lambda: vast @ vast.T):
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            work()


def test_a_log_lists_the_kernels_of_recordings_and_replays():
    session = from_text(
        "(float[1, 2, 4, 4] x, float[1, 3, 3, 2] g) => (y) { y = GridSample(x, g) }"
    )
    feed = {"x": f32(np.ones((1, 2, 4, 4))), "g": f32(np.zeros((1, 3, 3, 2)))}
    with tenon.KernelLog() as log:
        session.run(None, feed)
        session.run(None, feed)
    session.run(None, feed)
    found = [(use.op, use.dtype, use.engine) for use in log.kernels]
    assert found == [("grid_sample", tenon.f32, "scalar")] * 2


def test_a_log_ends_only_on_the_thread_that_started_it():
    with tenon.KernelLog() as log, ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(log.__exit__).exception(), ValueError)
