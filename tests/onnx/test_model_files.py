"""Damaged models, and external data."""

import gzip
import io
import pickle
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import safetensors.numpy
from cli.models import f32, i64, make_model, node, save_model, write_data_set
from cli.program import refusal, tenon, verdicts


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", f32([1, 2]))


def verdicts_on(variants):
    data = Path("data")
    write_data_set(data, [f32([[[1, 2, 3]]])], [f32([[3], [5]])])
    for number, content in enumerate(variants):
        case = Path("cases", str(number))
        case.mkdir(parents=True)
        (case / "model.onnx").write_bytes(content)
        (case / "test_data_set_0").symlink_to(data.resolve())
    found = verdicts("cases")
    return [found[f"cases/{number}"][0] for number in range(len(variants))]


def sound_bytes():
    nodes = [
        node("Conv", "x,w", "a", strides=[1], pads=[0, 0]),
        node("Reshape", "a,shape", "b"),
        node("Gemm", "b,one", alpha=1.0),
    ]
    constants = {"w": f32([[[1, 1]]]), "shape": i64([-1, 1]), "one": f32([[1]])}
    return make_model(nodes, ["x"], constants=constants).SerializeToString()


def test_a_model_cut_off_anywhere_is_an_error():
    whole = sound_bytes()
    labels = verdicts_on([whole[:size] for size in range(len(whole) + 1)])
    assert labels == ["ERROR"] * len(whole) + ["pass"]


def test_changed_bytes_never_crash():
    generator = random.Random(1)
    variants = [bytearray(sound_bytes()) for _ in range(1500)]
    for variant in variants:
        for _ in range(generator.randint(1, 2)):
            variant[generator.randrange(len(variant))] ^= 1 << generator.randrange(8)
    assert set(verdicts_on(variants)) == {"pass", "FAIL", "ERROR", "UNSUPPORTED"}


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, b"\x80\x02")
    return file.getvalue()


MISTAKES = {
    "Git LFS pointer": b"version https://git-lfs",
    "HTML": b"\xef\xbb\xbf\r\n<!DOCTYPE html>",
    "PyTorch checkpoint": zipped("model/data.pkl"),
    "torch.onnx.export": pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2),
    "gzip": gzip.compress(b"model"),
    "GGUF": b"GGUF\x03",
    ".ort format": b"\x14\0\0\0ORTM\0\0",
}


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "pb"])
def test_a_file_that_holds_no_tensors(suffix):
    path = Path(f"input.{suffix}")
    for message, content in MISTAKES.items():
        path.write_bytes(content)
        assert message in refusal(
            "run", save_model(make_model([node("Neg")], ["x"])), "--input", path
        )


@pytest.mark.parametrize(
    ("message", "content"),
    [
        *MISTAKES.items(),
        ("empty", b""),
        ("cut off", sound_bytes()[:60]),
        ("zip archive", zipped("model.onnx")),
        ("safetensors", safetensors.numpy.save({"w": f32([1])})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model(content, message):
    Path("model.onnx").write_bytes(content)
    error = refusal("check", "model.onnx")
    assert error.startswith('error: "model.onnx": ') and message in error


@pytest.mark.parametrize("form", ["json", "textproto", "onnxtxt"])
def test_a_model_in_a_text_form(form):
    onnx.save(onnx.load_from_string(sound_bytes()), "model.txt", form)
    assert f'onnx.load(path, format="{form}")' in refusal("check", "model.txt")


def test_a_path_that_is_no_file():
    assert 'cannot open "absent.onnx"' in refusal("check", "absent.onnx")
    assert "it is a folder" in refusal("check", ".")


def external_model(**entries):
    """Adds [10, 20], which lies unaligned in a file beside the model."""
    Path("model").mkdir()
    Path("model/weights").write_bytes(b"..." + f32([10, 20]).tobytes())
    model = make_model([node("Add", "x,w")], ["x"])
    tensor = model.graph.initializer.add(name="w", dims=[2], data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ({"location": "weights", "offset": "3"} | entries).items():
        tensor.external_data.add(key=key, value=value)
    return save_model(model, "model/model.onnx")


def test_external_data_is_found_beside_the_model():
    assert "[11, 22]" in tenon("run", external_model(), "--input", "x.npy").stdout


def test_external_data_may_be_a_link_inside_the_folder():
    model = external_model()
    Path("model/inner").mkdir()
    shutil.move("model/weights", "model/inner/blob")
    Path("model/weights").symlink_to("inner/blob")
    assert "[11, 22]" in tenon("run", model, "--input", "x.npy").stdout


@pytest.mark.parametrize("flags", [[], ["--mmap"]])
@pytest.mark.parametrize(("link", "target"), [("file", "../model2/weights"), ("up", "../model2")])
def test_external_data_may_not_be_a_link_out_of_the_folder(link, target, flags):
    model = external_model(location="file" if link == "file" else "up/weights")
    Path("model2").mkdir()
    shutil.move("model/weights", "model2")
    Path("model", link).symlink_to(target)
    assert "leads out of the model's folder" in refusal("run", model, "--input", "x.npy", *flags)


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_as_onnx_writes_it(one_file):
    constants = {"w": f32([10, 20]), "v": f32([2])}
    model = make_model([node("Add", "x,w", "t"), node("Mul", "t,v")], ["x"], constants=constants)
    options = {"size_threshold": 0, "all_tensors_to_one_file": one_file}
    onnx.save(model, "model.onnx", save_as_external_data=True, **options)
    assert "[22, 44]" in tenon("run", "model.onnx", "--input", "x.npy").stdout


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "absent"}, "cannot open"),
        ({"location": "../x.npy"}, "not inside the model's folder"),
        ({"location": "inner/../../x.npy"}, "not inside the model's folder"),
        ({"offset": "4"}, "cut off"),
        ({"offset": str(2**64 - 1)}, "cut off"),
        ({"offset": "-1"}, "not a count of bytes"),
        ({"length": "4"}, "takes 8 bytes"),
    ],
)
def test_faulty_external_data(entries, message):
    error = refusal("run", external_model(**entries), "--input", "x.npy")
    assert message in error and 'tensor "w"' in error


def test_external_data_may_not_have_an_absolute_path():
    model = external_model(location=str(Path("x.npy").resolve()))
    assert "not inside the model's folder" in refusal("check", model)


def test_check_reads_no_weights():
    assert "the model runs" in tenon("check", external_model(location="absent")).stdout


def test_a_tensor_over_2_gb_can_be_mapped():
    rows = 2**28 + 1
    with open("table", "wb") as file:
        file.seek((rows - 1) * 16)
        file.write(f32([1, 2, 3, 4]).tobytes())
    model = make_model([node("Gather", "w,last")], [], constants={"last": i64(-1)})
    tensor = model.graph.initializer.add(name="w", dims=[rows, 4], data_type=onnx.TensorProto.FLOAT)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="table")
    assert "[1, 2, 3, 4]" in tenon("run", save_model(model), "--mmap").stdout


def test_a_model_and_its_data_may_both_be_links_into_a_hub_cache():
    external_model()
    Path("blobs").mkdir()
    for number, file in enumerate(sorted(Path("model").iterdir())):
        file.rename(f"blobs/{number}")
        file.symlink_to(f"../blobs/{number}")
    assert "[11, 22]" in tenon("run", "model/model.onnx", "--input", "x.npy").stdout


@pytest.mark.parametrize(
    ("values", "indices", "expected"),
    [
        (f32([5, 7]), [0, 2], "[5, 0, 7]"),
        (np.array(["a"], object), [[1]], '["", "a", ""]'),
        (f32([5]), [3], 'sparse tensor "w": the index 3 is out of range'),
        (f32([5]), [0, 1], "cannot index 1 values"),
    ],
)
def test_sparse_initializers(values, indices, expected):
    model = make_model([node("Identity", "w")], [])
    parts = [onnx.numpy_helper.from_array(array, "w") for array in (values, i64(indices))]
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [3]))
    result = tenon("run", save_model(model), status=0 if expected.startswith("[") else 2)
    assert expected in result.stdout + result.stderr
