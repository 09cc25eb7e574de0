"""Models with strings, whose steps are replayed on other strings in each run."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import tenon
from onnx import parser

WORDS = ["", "a", "A", "b", "the", "The", "É", "a b", " b  a c", "@[`{", "a" * 40, "a" * 41]


def session_of(text):
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]> graph '
    model = parser.parse_model(header + text).SerializeToString()
    return tenon.InferenceSession(model)


def run(session, x):
    return [y.tolist() for y in session.run(None, {"x": np.array(x, object)})]


def padded(rows):
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


def grams(x):
    return [x.count("a"), x.count("b"), list(pairwise(x)).count(("a", "b"))]


CASES = {
    "concat": (
        'c = Constant<value_string = "b">() t = StringConcat(x, c) y = StringConcat(t, x)',
        lambda x: [f"{word}b{word}" for word in x],
    ),
    "split": ("y, n = StringSplit(x)", lambda x: padded([word.split() for word in x])),
    "upper": (
        'y = StringNormalizer<case_change_action = "UPPER">(x)',
        lambda x: [word.upper() for word in x],
    ),
    "stopwords": (
        'y = StringNormalizer<case_change_action = "LOWER", stopwords = ["THE", "a"]>(x)',
        lambda x: [word.lower() for word in x if word.lower() not in ("the", "a")] or [""],
    ),
    "regex": (
        'y = RegexFullMatch<pattern = "a+|b">(x)',
        lambda x: [bool(re.fullmatch("a+|b", word)) for word in x],
    ),
    "labels": (
        """y = ai.onnx.ml.LabelEncoder<
            keys_strings = ["a", "", "a"], values_strings = ["x", "b", "the"]>(x)""",
        lambda x: [{"a": "the", "": "b"}.get(word, "_Unused") for word in x],
    ),
    "one_hot": (
        'y = ai.onnx.ml.OneHotEncoder<cats_strings = ["b", "a"]>(x)',
        lambda x: [[word == "b", word == "a"] for word in x],
    ),
    "ngrams": (
        """y = TfIdfVectorizer<mode = "TF", min_gram_length = 1, max_gram_length = 2,
            max_skip_count = 0, pool_strings = ["a", "b", "a", "b"], ngram_counts = [0, 2],
            ngram_indexes = [0, 1, 2]>(x)""",
        grams,
    ),
    "equal": (
        't = StringNormalizer<case_change_action = "LOWER">(x) y = Equal(t, x)',
        lambda x: [word == word.lower() for word in x],
    ),
    "text_of_a_shape": (
        "n = Size(x) t = Cast<to = 8>(n) y = StringConcat(x, t)",
        lambda x: [f"{word}{len(x)}" for word in x],
    ),
    "branch": (
        """c = Constant<value_int = 0>() first = Gather(x, c)
        is_a = RegexFullMatch<pattern = "a.*">(first)
        y = If(is_a) <then_branch = yes() => (t) { t = StringConcat(x, first) },
                      else_branch = no() => (u) { u = Identity(x) }>""",
        lambda x: [word + x[0] if x[0].startswith("a") else word for word in x],
    ),
    "unique": ("t = StringConcat(x, x) y = Unique(t)", lambda x: sorted({word * 2 for word in x})),
}


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", CASES)
def test_each_run_works_on_its_own_strings(name, threads):
    nodes, expected = CASES[name]
    session = session_of(f"(string[count] x) => (y) {{ {nodes} }}")

    def check(seed):
        rng = random.Random(seed)
        fresh = [f"W{rng.getrandbits(40)}" for _ in range(rng.choice([0, 3, 3000]))]
        x = rng.choices(WORDS + fresh, k=rng.choice([1, 3, 3, 3, 2000]))
        assert run(session, x) == [expected(x)]

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(check, range(100)))


@pytest.mark.parametrize("name", [name for name in CASES if name != "unique"])
def test_a_model_with_text_is_prepared_once(name):
    # Arithmetic on shapes runs only while steps are prepared.
    session = session_of(f"""(string[count] x) => (y, root) {{
        {CASES[name][0]}
        size = Size(x) real = Cast<to = 1>(size) root = Sqrt(real)
    }}""")
    logs = []
    for x in (["a", "b"], ["a", "É"]):
        with tenon.KernelLog() as log:
            run(session, x)
        logs.append(len(log.kernels))
    assert 0 < logs[1] < logs[0]


@pytest.mark.parametrize("odd", ["b", "é", "\udcff"])
def test_one_letter_counts_at_any_place(odd):
    session = session_of("(string[count] x) => (y) { y = Identity(x) }")
    x = [("a" * place + odd).ljust(size, "a") for size in range(70) for place in range(size)]
    assert run(session, x + x) == [x + x]


def test_equal_strings_are_equal_wherever_they_were_made():
    session = session_of("""(string[count] x) => (y) <string word = {"ab"}, string end = {"b"}> {
        joined = StringConcat(x, end)
        y = Equal(joined, word)
    }""")
    x = ["a", *map(str, range(5000)), "a"]
    assert run(session, x) == [[word == "a" for word in x]]


def test_numbers_are_read_and_written_in_each_run():
    session = session_of("(string[3] x) => (y) { n = Cast<to = 1>(x) y = Cast<to = 8>(n) }")
    assert run(session, ["0", "-0", "1e1"]) == [["0", "-0", "10"]]
    with pytest.raises(tenon.Error, match='"b" is not a number'):
        run(session, ["1", "b", "1"])
    assert run(session, ["0.1", "nan", "0.1"]) == [["0.1", "NaN", "0.1"]]


def test_any_array_of_text_is_read():
    session = session_of("(string[rows, columns] x) => (y) { y = Identity(x) }")
    x = np.array([["é\0", b"\xff"], ["\udcfe", ""]], object)
    expected = np.array([["é\0", "\udcff"], ["\udcfe", ""]], object)
    for view in (lambda a: a, np.transpose, np.flip, lambda a: a[:0]):
        assert session.run(None, {"x": view(x)})[0].tolist() == view(expected).tolist()
    for given in ([["a", "bc"]], np.array([["a", "bc"]])):
        assert session.run(None, {"x": given})[0].tolist() == [["a", "bc"]]
    gaps = np.array([["a", np.nan, None]], object)
    assert session.run(None, {"x": gaps})[0].tolist() == [["a", "nan", "None"]]
    with pytest.raises(tenon.Error, match="a str"):
        session.run(None, {"x": [["a", 1.5]]})
