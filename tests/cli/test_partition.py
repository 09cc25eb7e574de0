"""tenon partition: the parts are valid models, which together give what the whole does."""

import numpy as np
import onnx
import pytest
from cli.layered_models import layers, save_wired, wire
from cli.models import declare, f32, i64, make_model, node, save_model
from cli.program import refusal, tenon, tenon_json
from onnx import helper


def run(model, feed, folder):
    """The outputs by name."""
    folder.mkdir()
    np.savez(folder / "in.npz", **feed)
    tenon("run", model, "--input", folder / "in.npz", "--output", folder, "--format", "pb")
    tensors = map(onnx.load_tensor, folder.glob("output_*.pb"))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def cut(model, feed, *flags):
    """Checks each part, and that one after another they give what the model does."""
    folder = model.parent / "parts"
    report = tenon_json("partition", model, "--output", folder, *flags)
    values = dict(feed)
    parts = []
    for number in range(len(report["parts"])):
        path = folder / f"part_{number}.onnx"
        onnx.checker.check_model(path, full_check=True)
        parts.append(onnx.load(path))
        given = {value.name: values[value.name] for value in parts[-1].graph.input}
        values |= run(path, given, folder / str(number))
    for name, expected in run(model, feed, folder / "whole").items():
        np.testing.assert_allclose(values[name], expected, atol=1e-5 * np.abs(expected).max())
    return report, parts


def weights_of(part):
    return {tensor.name for tensor in part.graph.initializer}


@pytest.mark.parametrize("count", [1, 2, 4, 8])
def test_even_layers_are_shared_out_evenly(count, tmp_path):
    feed = {"x": f32(np.random.default_rng(1).normal(size=(5, 32)))}
    report, parts = cut(layers(tmp_path / "model.onnx"), feed, "--parts", count)
    each = 8 // count
    for number, part in enumerate(parts):
        assert weights_of(part) - {"half"} == {f"w{number * each + n}" for n in range(each)}
        assert report["parts"][number]["weight_bytes"] == each * 32 * 32 * 4 + 4
    # Only the state and the skip cross; cutting inside a layer would send more.
    assert len(report["cuts"]) == (count if count > 1 else 0)
    assert all(each["type"] == "f32[batch, 32]" for each in report["cuts"])


def test_the_balance_is_of_memory_or_of_arithmetic(tmp_path):
    """Two small filters on a large image, and then two large matrices on one row."""
    constants = {name: f32(np.full((4, 4, 3, 3), 0.1)) for name in "ab"}
    constants |= {"c": f32(np.ones((4, 512))), "d": f32(np.ones((512, 4)))}
    nodes = [
        node("Conv", "x,a", "e", pads=[1] * 4),
        node("Conv", "e,b", "f", pads=[1] * 4),
        node("GlobalAveragePool", "f", "g"),
        node("Flatten", "g", "h"),
        node("MatMul", "h,c", "i"),
        node("MatMul", "i,d"),
    ]
    model = make_model(nodes, [declare("x", shape=[1, 4, "side", "side"])], constants=constants)
    path = save_model(model, tmp_path / "model.onnx")
    for balance, first in [("memory", "abc"), ("compute", "a")]:
        flags = ["--parts", 2, "--balance", balance, "--dim", "side=64"]
        tenon("partition", path, "--output", tmp_path / balance, *flags)
        assert weights_of(onnx.load(tmp_path / balance / "part_0.onnx")) == set(first)


def test_a_model_is_cut_at_its_own_wires(tmp_path):
    nodes = [
        node("Neg", "x", "a"),
        node("Exp", "x", "b"),
        *wire("a", "far_a"),
        *wire("b", "far_b"),
        node("Sum", "far_a,far_b,x,w", "c"),
        *wire("c", "far_c"),
        node("Mul", "far_c,w"),
    ]
    model = save_wired(tmp_path / "model.onnx", nodes[::-1], constants={"w": f32([4, 5, 6])})
    report, parts = cut(model, {"x": f32([1, 2, 3])})
    assert [(each["name"], each["from"], each["to"]) for each in report["cuts"]] == [
        ("a on its way", 0, 1),
        ("b on its way", 0, 1),
        ("x/wire", 0, 1),
        ("c on its way", 1, 2),
    ]
    assert [weights_of(part) for part in parts] == [set(), {"w"}, {"w"}]


def branch(*nodes):
    return helper.make_graph(nodes, "branch", [], [declare(nodes[-1].output[0], shape=[3])])


def test_branches_get_what_they_read_and_sequences_are_not_cut(tmp_path):
    nodes = [
        node("Neg", "x", "a"),
        node("SequenceConstruct", "a,x", "list"),
        node("SequenceAt", "list,one", "b"),
        node(
            "If",
            "flag",
            then_branch=branch(node("Add", "a,w", "c")),
            else_branch=branch(node("Neg", "b", "d")),
        ),
    ]
    inputs = [declare("x", shape=[3]), declare("flag", bool, [])]
    model = save_wired(
        tmp_path / "model.onnx", nodes, inputs, constants={"w": f32([4, 5, 6]), "one": i64(1)}
    )
    _, parts = cut(model, {"x": f32([1, 2, 3]), "flag": np.array(True)}, "--parts", 3)
    assert [weights_of(part) for part in parts] == [set(), {"one"}, {"w"}]
    assert "3 parts at most, not 4" in refusal("partition", model, "--parts", 4)


def test_the_same_model_gives_the_same_files(tmp_path):
    model = layers(tmp_path / "model.onnx")
    for name in "ab":
        tenon("partition", model, "--parts", 3, "--output", tmp_path / name)
    files = sorted((tmp_path / "a").iterdir())
    assert len(files) == 3
    assert all(path.read_bytes() == (tmp_path / "b" / path.name).read_bytes() for path in files)


INSIDE = branch(*wire("x", "far"))
REFUSED = {
    "no wire to cut at": [node("Neg")],
    "other values go round it": [node("Neg", "x", "a"), *wire("a", "b"), node("Add", "a,b")],
    "nothing else, reads": [wire("x", "b")[0], node("Neg", "x on its way")],
    "only the main graph": [node("If", "yes", then_branch=INSIDE, else_branch=INSIDE)],
}


@pytest.mark.parametrize("message", REFUSED)
def test_wires_that_do_not_part_the_model_are_refused(message, tmp_path):
    model = save_wired(tmp_path / "m.onnx", REFUSED[message], constants={"yes": np.array(True)})
    assert message in refusal("partition", model, "--output", tmp_path / "parts")
    assert not (tmp_path / "parts").exists()


def test_too_many_parts_are_refused(tmp_path):
    model = layers(tmp_path / "model.onnx")
    assert "256 parts at most" in refusal("partition", model, "--parts", 10**9)
