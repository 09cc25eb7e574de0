"""No option is ignored in silence, unless it only tunes ONNX Runtime."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import tenon
from cli.models import f32, make_model, node
from tenon import backend

MODEL = make_model([node("Neg")], ["x"])


@pytest.mark.parametrize(
    ("kind", "name", "advice"),
    [
        (tenon.SessionOptions, "max_byte", "did you mean max_bytes"),
        (tenon.SessionOptions, "intra_op_threads", "did you mean intra_op_num_threads"),
        (tenon.SessionOptions, "timeout", "choose from intra_op_num_threads, "),
        (tenon.RunOptions, "time_out", "did you mean timeout"),
        (tenon.RunOptions, "max_bytes", "choose from terminate, timeout, "),
    ],
)
def test_an_unknown_name_raises(kind, name, advice):
    message = f"unknown option '{name}'; {advice}"
    with pytest.raises(AttributeError, match=message):
        setattr(kind(), name, 1)
    with pytest.raises(TypeError, match=message):
        kind(**{name: 1})


def test_an_unknown_keyword_of_a_session_raises():
    with pytest.raises(TypeError, match="did you mean sess_options"):
        tenon.InferenceSession(MODEL.SerializeToString(), session_options=tenon.SessionOptions())


def test_the_keywords_of_the_backend_are_options():
    x = np.ones(2**20, np.float32)
    with pytest.raises(TypeError, match="did you mean max_bytes"):
        backend.prepare(MODEL, max_byte=1)
    with pytest.raises(tenon.LimitExceeded):
        backend.run_node(node("Neg"), [x], opset_version=21, max_bytes=2**20)
    prepared = backend.prepare(MODEL, rtol=0.1, atol=0.1)
    with pytest.raises(tenon.Cancelled):
        prepared.run(x, terminate=True)


def test_an_option_that_promises_a_file_can_only_be_off():
    name, on, off = "optimized_model_filepath", "optimized.onnx", ""
    options = tenon.SessionOptions(**{name: off})
    for turn_on in (
        lambda: setattr(options, name, on),
        lambda: tenon.SessionOptions(**{name: on}),
        lambda: options.add_session_config_entry(f"session.{name}", "1"),
    ):
        with pytest.raises(tenon.Unsupported, match=name):
            turn_on()
    assert options == tenon.SessionOptions()


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("add_initializer", ("w", None)),
        ("add_external_initializers", (["w"], [None])),
        ("register_custom_ops_library", ("operators.so",)),
    ],
)
def test_a_method_that_would_change_the_model_is_refused(method, arguments):
    with pytest.raises(tenon.Unsupported):
        getattr(tenon.SessionOptions(), method)(*arguments)


def test_config_entries():
    options = tenon.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    options.add_session_config_entry("ep.context_enable", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "1"
    with pytest.raises(tenon.Unsupported, match="no compiled model"):
        options.add_session_config_entry("ep.context_enable", "1")
    with pytest.raises(ValueError, match="set an option as an attribute"):
        options.add_session_config_entry("max_bytes", "1")


def test_a_stored_pickle_loads_whole(tmp_path, monkeypatch):
    """Its options carry names and values that cannot be set, and ask for a profile."""
    monkeypatch.chdir(tmp_path)
    stored = pickle.loads(Path(__file__).with_name("stored_session.pickle").read_bytes())
    for session in (stored, pickle.loads(pickle.dumps(stored))):
        assert session.run(None, {"x": f32([1, 2])})[0].tolist() == [-1, -2]
        assert session.get_inputs()[0].shape == [2]
        options = session.get_session_options()
        assert (options.intra_op_num_threads, options.max_bytes) == (2, 2**24)
        assert options.graph_optimization_level is tenon.GraphOptimizationLevel.ORT_DISABLE_ALL
        assert options.execution_mode is tenon.ExecutionMode.ORT_PARALLEL
        assert (options.allow_fallback, options.enable_mem_reuse) == (False, True)
        assert options.config_entries == {"ep.context_enable": "1"}
        assert (options.max_byte, options.enable_profiling, options.logid) == (1, True, "old")
