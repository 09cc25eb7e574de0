"""The rest of what libraries ask of ONNX Runtime, and taking its place."""

import copy
import gc
import json
import pickle
import queue
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
import tenon
from checkout import BUILD
from cli.models import f32
from python.graphs import model_of
from tenon.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf, NoSuchFile

FEED = {"x": f32([1, 2])}
MODEL = model_of("[negation] y = Neg(x)", FEED)


def test_metadata_is_whole(tmp_path):
    model = onnx.load_from_string(MODEL)
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    model.domain, model.model_version = "org.example", 2**40
    onnx.helper.set_model_props(model, {"labels": "é"})
    onnx.save(model, path := tmp_path / "model.onnx")
    session = tenon.InferenceSession(path)
    found = session.get_modelmeta()
    assert (found.description, found.graph_description) == ("of the model", "of the graph")
    assert (found.domain, found.version) == ("org.example", 2**40)
    assert found.custom_metadata_map == {"labels": "é"}
    assert (session._model_path, session._model_bytes) == (str(path), None)


def test_errors_are_caught_by_the_names_of_onnx_runtime(tmp_path):
    for error, fail in [
        (NoSuchFile, lambda: tenon.InferenceSession(tmp_path / "none.onnx")),
        (InvalidProtobuf, lambda: tenon.InferenceSession(b"\xff\xff")),
        (InvalidArgument, lambda: tenon.InferenceSession(MODEL).run(None, {"x": np.ones(2)})),
    ]:
        with pytest.raises(error) as caught:
            fail()
        assert isinstance(caught.value, Fail)


class SessionOfLibrary(tenon.InferenceSession):
    def __init__(self, *, model):
        super().__init__(model)

    def __getstate__(self):
        return {"model": self._model_bytes}

    def __setstate__(self, state):
        self.__init__(**state)


def test_a_subclass_chooses_its_own_state():
    assert copy.deepcopy(SessionOfLibrary(model=MODEL)).run(None, FEED)[0].tolist() == [-1, -2]


def test_none_in_a_feed_is_not_given():
    assert tenon.InferenceSession(MODEL).run(None, FEED | {"mask": None})[0].tolist() == [-1, -2]


def test_a_run_in_the_background_reports_its_outputs_or_its_error():
    session, reports = tenon.InferenceSession(MODEL), queue.Queue()
    session.run_async(None, FEED, lambda *report: reports.put(report), "first")
    outputs, label, error = reports.get(timeout=60)
    assert (outputs[0].tolist(), label, error) == ([-1, -2], "first", "")
    session.run_async(None, {}, lambda *report: reports.put(report), "second")
    outputs, label, error = reports.get(timeout=60)
    assert (outputs, label) == ([], "second") and "missing" in error


def test_a_profile_is_written_when_it_is_ended_or_its_session_is(tmp_path):
    options = tenon.SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "p"))
    session = tenon.InferenceSession(MODEL, options)
    for _ in range(2):
        session.run(None, FEED)
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [event["name"] for event in events] == ["negation_kernel_time", "model_run"] * 2
    assert events[0]["args"]["op_name"] == "Neg"
    assert 0 < events[0]["dur"] <= events[1]["dur"] and events[1]["ts"] < events[3]["ts"]
    assert session.end_profiling() == tenon.InferenceSession(MODEL).end_profiling() == ""
    tenon.InferenceSession(MODEL, options).run(None, FEED)
    gc.collect()
    assert len(list(tmp_path.glob("p_*.json"))) == 2


def test_a_seed_repeats_the_numbers_of_a_session(monkeypatch):
    monkeypatch.setattr(tenon.environment, "seed", None)
    model = model_of("y1 = RandomNormalLike(x) y2 = RandomNormalLike(x)", FEED)

    def draws(**options):
        session = tenon.InferenceSession(model, tenon.SessionOptions(**options))
        return np.ravel([session.run(None, FEED) for _ in range(2)]).tolist()

    assert draws() != draws()
    tenon.set_seed(-1)
    assert draws() == draws() == draws(seed=-1) != draws(seed=0)
    assert len(set(draws())) == 8


def test_external_data_may_lie_in_a_folder_that_is_named(tmp_path, monkeypatch):
    model = onnx.load_from_string(model_of("y = Add(x, w)", FEED, {"w": f32([3, 4])}))
    onnx.save(model, path := tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    contents = path.read_bytes()
    with pytest.raises(ValueError, match="name the data's folder"):
        tenon.InferenceSession(contents)
    (moved := tmp_path / "elsewhere").mkdir()
    path = path.rename(moved / "model.onnx")
    monkeypatch.chdir(tmp_path)
    options = tenon.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", ".")
    sessions = [tenon.InferenceSession(source, options) for source in (contents, path)]
    monkeypatch.chdir(moved)
    for session in [*sessions, pickle.loads(pickle.dumps(sessions[0]))]:
        assert session.run(None, FEED)[0].tolist() == [4, 6]


def run_script(script, *folders):
    start = f"import sys; sys.path[:0] = {[str(each) for each in (BUILD / 'python', *folders)]}\n"
    subprocess.run([sys.executable, "-c", start + textwrap.dedent(script)], check=True)


def test_tenon_takes_the_place_of_an_onnx_runtime_that_is_not_installed():
    run_script("""
        import importlib.metadata, importlib.util, numpy, tenon
        assert importlib.util.find_spec("onnxruntime") is None
        tenon.replace_onnxruntime()
        tenon.replace_onnxruntime()
        import onnxruntime.capi._pybind_state
        from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
        from onnxruntime.transformers.io_binding_helper import TypeHelper
        assert onnxruntime.InferenceSession is InferenceSession is tenon.InferenceSession
        assert onnxruntime.capi._pybind_state.InvalidArgument is tenon.InvalidArgument
        assert importlib.util.find_spec("onnxruntime") is not None
        assert importlib.util.find_spec("onnxruntime.quantization") is None
        assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
        assert TypeHelper.ort_type_to_numpy_type("tensor(float)") is numpy.float32
    """)


@pytest.mark.parametrize("first", ["pass", "import onnxruntime.quantization"])
def test_the_offline_tools_of_one_that_is_installed_still_load(tmp_path, first):
    (package := tmp_path / "onnxruntime" / "capi").mkdir(parents=True)
    for name, text in {
        "../__init__.py": "InferenceSession = None",
        "../quantization.py": "from .capi._pybind_state import quantize",
        "_pybind_state.py": "from .onnxruntime_pybind11_state import *",
        "onnxruntime_pybind11_state.py": "quantize = 'theirs'",
    }.items():
        (package / name).write_text(text)
    script = f"""
        import tenon
        {first}
        tenon.replace_onnxruntime()
        import onnxruntime.quantization
        assert onnxruntime.InferenceSession is tenon.InferenceSession
        assert onnxruntime.quantization.quantize == "theirs"
        assert sys.modules["onnxruntime.capi.onnxruntime_pybind11_state"].Fail is tenon.Error
    """
    run_script(script, tmp_path)
