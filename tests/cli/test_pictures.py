"""tenon check --dot and tenon caps --html."""

import json
import re

import numpy as np
import pytest
from cli.models import declare, f32, make_model, node, save_model
from cli.program import tenon, tenon_json
from ml_dtypes import float8_e4m3fn
from onnx import helper

COLOURS = {
    "#b5e3c2": "native",
    "#ffdf8a": "fallback_copy",
    "#f4a6a0": "unsupported",
    "white": "end",
}
LABEL = r'label="((?:[^"\\]|\\.)*)"'


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(model, status=0):
    """The level of each box and the edges, by the first lines of their labels."""
    text = tenon("check", save_model(model), "--dot", status=status).stdout
    boxes = re.findall(rf'^(n\d+) \[{LABEL}, .*fillcolor="?([#\w]+)"?\]$', text, re.MULTILINE)
    titles = {box: label.split("\\n")[0] for box, label, _ in boxes}
    edges = re.findall(r"^(n\d+) -> (n\d+)", text, re.MULTILINE)
    levels = {titles[box]: COLOURS[colour] for box, _, colour in boxes}
    return levels, {(titles[a], titles[b]) for a, b in edges}


def test_nodes_have_the_colour_of_their_support():
    nodes = [node("Abs", "narrow", "a"), node("Mul", "x,w", "b"), node("Blur", "b")]
    inputs = [declare("narrow", float8_e4m3fn), "x"]
    levels, edges = drawn(make_model(nodes, inputs, ["a", "y"], {"w": f32(2)}), status=3)
    assert (levels["Abs"], levels["Mul"]) == ("fallback_copy", "native")
    assert levels["Blur"] == "unsupported"
    assert edges == {("narrow", "Abs"), ("Abs", "a"), ("x", "Mul"), ("Mul", "Blur"), ("Blur", "y")}


def test_branches_and_calls_are_drawn():
    branches = {
        "then_branch": make_model([node("Relu", "x", "t")], [], ["t"]).graph,
        "else_branch": make_model([node("Mine", "x", "t", domain="own")], [], ["t"]).graph,
    }
    model = make_model([node("If", "c", **branches)], [declare("c", np.bool_, []), "x"])
    body = [node("Neg", "a", "b"), node("Blur", "b", "c")]
    model.functions.append(
        helper.make_function("own", "Mine", ["a"], ["c"], body, model.opset_import)
    )
    model.opset_import.append(helper.make_opsetid("own", 1))
    levels, edges = drawn(model, status=3)
    assert (levels["Relu"], levels["Mine"]) == ("native", "unsupported")
    assert edges == {
        ("c", "If"),
        ("x", "Relu"),
        ("x", "Mine"),
        ("Relu", "If"),
        ("Mine", "If"),
        ("If", "y"),
    }


@pytest.mark.parametrize("name", ['"]\nn0 -> n0 [x="', "\\", "\\G&lt;\x1b", "é" * 99 + "a"])
def test_a_name_stays_text_in_a_drawing(name):
    assert drawn(make_model([node("Relu", name=name)], ["x"])) == (
        {"x": "end", "Relu": "native", "y": "end"},
        {("x", "Relu"), ("Relu", "y")},
    )


@pytest.mark.parametrize("choice", [[], ["--dtype", "bf16"], ["--backend", "reference"]])
def test_the_page_holds_the_table_and_needs_no_other_file(choice):
    page = tenon("caps", "--html", *choice).stdout
    assert not re.search(r"https?:|src=|url\(|@import", page)
    table = json.loads(re.search(r"^const table = (.*)$", page, re.MULTILINE)[1])
    rows = tenon_json("caps", *choice)["capabilities"]
    assert sum(map(len, table["rows"].values())) == len(rows)
    for row in rows:
        levels = table["rows"][row["op"]][row["dtype"]]["levels"]
        assert [table["levels"][each] for each in levels] == [row[mode] for mode in table["modes"]]
