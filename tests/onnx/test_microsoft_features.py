"""Tokenizer, MurmurHash3 and CDist, which scikit-learn's converter writes."""

import numpy as np
import pytest
from cli.runtime_cases import call


def strings(values):
    return np.array(values, object)


def tokenizer(model, attributes, shape="n"):
    defaults = {"mark": 0, "mincharnum": 1, "pad_value": '"#"'}
    listed = ", ".join(f"{name} = {value}" for name, value in (defaults | attributes).items())
    return model(f"g (string[{shape}] x) => (y) {{ y = com.microsoft.Tokenizer <{listed}> (x) }}")


@pytest.mark.parametrize(
    ("attributes", "texts", "tokens"),
    [
        ({"tokenexp": '"a|ab"'}, ["abxa", "", "abxa"], [["ab", "a"], ["#", "#"], ["ab", "a"]]),
        ({"tokenexp": '"[^ ]*"', "mincharnum": 2}, ["é éa b cd"], [["éa", "cd"]]),
        ({"tokenexp": '"."'}, ["é\n語"], [["é", "\n", "語"]]),
        ({"separators": '[""]', "mark": 1}, ["a", ""], [["\2", "a", "\3"], ["\2", "\3", "#"]]),
        ({"separators": '[" +", "^-"]'}, [" a  -b-c "], [["a", "b-c"]]),
        ({"separators": '[","]', "mincharnum": 2}, ["é,ab,,cde"], [["ab", "cde"]]),
        ({"separators": '["x*"]', "mark": 1}, ["abc", ""], [[], []]),
    ],
)
def test_tokens(model, attributes, texts, tokens):
    tokenizer(model, attributes).gives(([strings(texts)], [strings(tokens)]))


def test_tokens_follow_the_text_of_each_run(model):
    case = tokenizer(model, {"separators": '[" "]'}, "n, 1")
    runs = [[["a b"], ["c d"]], [["e f"], ["g h"]], [["i j k"], ["l m n"]]]
    case.gives(*[([strings(run)], [strings([[row[0].split()] for row in run])]) for run in runs])
    assert case.inferred()["y"] == "string[n, 1, ?]"


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "either tokenexp or separators"),
        ({"tokenexp": '"a"', "separators": '["b"]'}, "and not both"),
        ({"tokenexp": '"("'}, "its pattern is not valid"),
        ({"tokenexp": '"a"', "mincharnum": 0}, "mincharnum must be positive"),
        ({"tokenexp": '"."', "mincharnum": 2}, "mincharnum must be 1"),
    ],
)
def test_a_bad_tokenizer(model, attributes, message):
    assert message in tokenizer(model, attributes).load_refusal()


def murmur_hash(data, seed):
    def rotated(x, bits):
        x %= 2**32
        return (x << bits | x >> 32 - bits) % 2**32

    state = seed
    for start in range(0, len(data), 4):
        word = int.from_bytes(data[start : start + 4], "little")
        state ^= rotated(word * 0xCC9E2D51, 15) * 0x1B873593 % 2**32
        if start + 4 <= len(data):
            state = (rotated(state, 13) * 5 + 0xE6546B64) % 2**32
    state ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor % 2**32
    return state


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8", "f4", "f8", object])
@pytest.mark.parametrize(("seed", "positive"), [(0, 1), (-5, 0)])
def test_hashes(tmp_path, dtype, seed, positive):
    if dtype is object:
        keys = strings(["mortise & ténon"[:length] for length in range(15)])
        data = [key.encode() for key in keys]
    else:
        keys = (np.arange(-20, 20) * 0x1234567890ABCD).astype(dtype)
        data = [key.tobytes() for key in keys]
    hashes = np.array([murmur_hash(key, seed % 2**32) for key in data], np.uint32)
    node = call("MurmurHash3", keys, seed=seed, positive=positive)
    node.gives(tmp_path, hashes if positive else hashes.view(np.int32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances(tmp_path, dtype):
    random = np.random.default_rng(0)
    a, b = (random.integers(-9, 9, (rows, 150)).astype(dtype) for rows in (7, 40))
    squares = ((a[:, None] - b) ** 2).sum(2)
    call("CDist", a, b).gives(tmp_path / "squares", squares)
    call("CDist", a, b, metric="euclidean").gives(tmp_path / "roots", np.sqrt(squares))
    node = call("CDist", a, b, metric="cosine")
    assert '"cosine" is not supported' in node.refusal(tmp_path / "other")
