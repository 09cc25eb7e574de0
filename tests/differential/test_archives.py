""".npz and safetensors files, to and from the libraries that define them."""

import json
import struct
import zipfile

import numpy as np
import pytest
import safetensors
import safetensors.numpy
import tenon

from differential.arrays import assert_matches, sample
from differential.dtypes import ARITHMETIC


def arrays_without(missing, random):
    arrays = {dtype: sample(random, dtype, (3, 5)) for dtype in ARITHMETIC if dtype != missing}
    return arrays | {"0-d": np.array(1.5), "empty": np.zeros((2, 0), "int8"), 'é/"\n': np.arange(3)}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_is_read_as_numpy_writes_it(random, tmp_path, save):
    arrays = arrays_without("bfloat16", random)
    arrays["fortran"] = np.asfortranarray(sample(random, "float32", (2, 3, 4)))
    arrays["big"] = np.arange(4).astype(">c16")
    save(tmp_path / "a.npz", **arrays)
    for name, array in arrays.items():
        actual = tenon.load_npz(tmp_path / "a.npz")[name]
        assert_matches(actual, array, array.dtype.newbyteorder("="), ulps=0)


@pytest.mark.parametrize("compress", [False, True])
def test_numpy_reads_npz(random, tmp_path, compress):
    path = tmp_path / "a.npz"
    for arrays in [arrays_without("bfloat16", random), {}]:
        tenon.save_npz(path, arrays, compress=compress)
        with np.load(path) as loaded:
            assert sorted(loaded) == sorted(arrays)
            for name, array in arrays.items():
                assert_matches(loaded[name], array, ulps=0)
            method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            assert all(member.compress_type == method for member in loaded.zip.infolist())


def test_a_bad_npz_names_its_fault(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x=np.array([{}], object))
    with pytest.raises(tenon.Error, match=r'array "x": .*pickled'):
        tenon.load_npz(path)
    np.savez(path, x=np.full(100, 7, np.uint8))
    whole = path.read_bytes()
    for content, cause in [
        (whole[:-30], "cut off"),
        (whole.replace(b"\7\7", b"\7\6", 1), "damaged"),
        (b"", "empty"),
    ]:
        path.write_bytes(content)
        with pytest.raises(tenon.Error, match=cause):
            tenon.load_npz(path)


def test_safetensors_go_both_ways(random, tmp_path):
    arrays = {name: array.copy() for name, array in arrays_without("complex128", random).items()}
    metadata = {"format": "np", "note": 'ü"\n'}
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    safetensors.numpy.save_file(arrays, theirs, metadata)
    for name, array in arrays.items():
        assert_matches(tenon.load_safetensors(theirs)[name], array, ulps=0)

    # Only C++ reads metadata: see tests/io/safetensors_test.cpp.
    tenon.save_safetensors(ours, tenon.load_safetensors(theirs), metadata)
    assert dict(safetensors.deserialize(ours.read_bytes())) == dict(
        safetensors.deserialize(theirs.read_bytes())
    )
    assert safetensors.safe_open(ours, "np").metadata() == metadata

    view = sample(random, "int16", (4, 3)).T
    tenon.save_safetensors(ours, {"view": view})
    assert_matches(safetensors.numpy.load_file(ours)["view"], view)


def safetensors_bytes(entry, data):
    header = json.dumps({"__metadata__": None, "x": entry}).encode()
    header += b" " * (1 - len(header) % 2)
    return struct.pack("<Q", len(header)) + header + data


def test_safetensors_need_no_alignment_and_may_be_narrow(tmp_path):
    path = tmp_path / "a"
    for name, dtype in [
        ("F64", "float64"),
        ("F8_E4M3", "float8_e4m3fn"),
        ("F8_E8M0", "float8_e8m0fnu"),
    ]:
        array = np.array([0.5, 2], dtype)
        entry = {"dtype": name, "shape": [2], "data_offsets": [0, array.nbytes]}
        path.write_bytes(safetensors_bytes(entry, array.tobytes()))
        assert_matches(tenon.load_safetensors(path)["x"], array, ulps=0)


def test_safetensors_hold_four_six_bit_floats_in_three_bytes(tmp_path):
    path = tmp_path / "a"
    array = np.uint8([1, 2, 3, 63]).view("float6_e2m3fn")
    stream = (1 + (2 << 6) + (3 << 12) + (63 << 18)).to_bytes(3, "little")
    entry = {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}
    path.write_bytes(safetensors_bytes(entry, stream))
    assert_matches(tenon.load_safetensors(path)["x"], array, ulps=0)
    tenon.save_safetensors(path, {"x": array})
    assert path.read_bytes().endswith(stream)
    assert_matches(tenon.load_safetensors(path)["x"], array, ulps=0)
    with pytest.raises(tenon.Error, match="must fill whole bytes"):
        tenon.save_safetensors(path, {"x": array[:2]})


GOOD = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (safetensors_bytes(GOOD, bytes(7)), 'entry "x": the file is cut off'),
        (safetensors_bytes(GOOD, bytes(8))[:20], "cut off inside its header"),
        (safetensors_bytes(GOOD | {"shape": [3]}, bytes(12)), "takes 12 bytes"),
        (safetensors_bytes(GOOD | {"shape": [-2]}, bytes(8)), "not a list of counts"),
        (safetensors_bytes(GOOD | {"shape": [2**40, 2**40]}, bytes(8)), "more than 2"),
        (safetensors_bytes(GOOD | {"data_offsets": [8, 0]}, bytes(8)), "offsets"),
        (safetensors_bytes(GOOD | {"dtype": "F5_E2M2"}, bytes(8)), "no dtype"),
        (safetensors_bytes({"shape": [2]}, bytes(8)), "header is not valid"),
        (struct.pack("<Q", 2**62) + b"{}", "past the limit"),
        (b"PK\3\4 a pickled checkpoint", "not a safetensors file"),
        (b"version https://git-lfs.example/spec/v1", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_safetensors_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(tenon.Error, match=cause):
        tenon.load_safetensors(tmp_path / "a")


@pytest.mark.parametrize(
    ("save", "lacking"), [("save_npz", "bfloat16"), ("save_safetensors", "complex128")]
)
def test_a_failed_write_leaves_the_old_file(tmp_path, save, lacking):
    path = tmp_path / "a"
    path.write_text("old")
    with pytest.raises(tenon.Error, match=r'"y": .*no dtype'):
        getattr(tenon, save)(path, {"x": np.zeros(2), "y": np.zeros(2, lacking)})
    with pytest.raises(tenon.Error, match="cannot write"):
        getattr(tenon, save)(tmp_path / "missing" / "a", {"x": np.zeros(2)})
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def sharded(folder, weight_map):
    tenon.save_safetensors(folder / "one.safetensors", {"a": [1], "spare": [0]})
    tenon.save_safetensors(folder / "two.safetensors", {"b": [2], "c": [3]})
    index = folder / "model.safetensors.index.json"
    text = json.dumps({"metadata": {"total_size": 24}, "weight_map": weight_map}, indent=2)
    index.write_text(text, "utf-8-sig", newline="\r\n")
    return index


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_an_index_gives_the_tensors_of_its_shards(tmp_path, mmap_mode):
    shards = {"a": "one.safetensors", "b": "two.safetensors", "c": "./two.safetensors"}
    loaded = tenon.load_safetensors(sharded(tmp_path, shards), mmap_mode)
    assert {name: tensor.item() for name, tensor in loaded.items()} == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize(
    ("weight_map", "message"),
    [
        ({"b": "one.safetensors"}, 'one.safetensors": it lacks "b"'),
        ({"a": "three.safetensors"}, "three.safetensors"),
        ({"a": "../one.safetensors"}, "not a file in the index's folder"),
        ({"a": "/one.safetensors"}, "not a file in the index's folder"),
        ({"a": 1}, "not a file in the index's folder"),
        (None, "no weight_map"),
    ],
)
def test_a_faulty_index(tmp_path, weight_map, message):
    with pytest.raises(tenon.Error, match=message):
        tenon.load_safetensors(sharded(tmp_path, weight_map))
