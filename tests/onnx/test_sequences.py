"""Sequences and optionals."""

import numpy as np
import pytest
from cli.models import f32, i64
from cli.program import tenon

A, B, C = f32([1]), f32([2, 3]), f32([[4]])
GRID = f32(np.arange(10).reshape(2, 5))


def test_positions_count_from_either_end(model):
    def run(position):
        items = [A, B, C]
        inserted, erased = list(items), list(items)
        inserted.insert(position, GRID)
        return [items, GRID, np.array(position, np.int32)], [erased.pop(position), inserted, erased]

    model("""g (seq(float[]) s, float[] x, int32 p) => (at, inserted, erased) {
        at = SequenceAt(s, p)
        inserted = SequenceInsert(s, x, p)
        erased = SequenceErase(s, p)
    }""").gives(*map(run, range(-3, 3)))


def test_a_sequence_that_is_read_again_is_not_changed(model):
    model("""g (int64 n, float[] x) => (a, b, c, d, e, f) <float[1] w = {1}> {
        constant = SequenceConstruct(w)
        a = SequenceInsert(constant, x)
        twin = Identity(a)
        b = SequenceErase(twin)
        s = SequenceConstruct(x)
        c, d = Loop(n, "", s, s) <body = b (i, go, u, v) => (go, r, v) { r = SequenceInsert(u, w) }>
        t = SequenceConstruct(x)
        e, f = Loop(n, "", t) <body = b (i, go, u) => (go, r, length) {
            r = SequenceInsert(u, w)
            longer = SequenceInsert(t, w)
            length = SequenceLength(longer)
        }>
    }""").gives(([i64(2), B], [[A, B], [A], [B, A, A], [B], [B, A, A], i64([2, 2])]))


@pytest.mark.parametrize("order", ["random", "front", "back", "middle"])
def test_many_edits_keep_the_order(model, order):
    random = np.random.default_rng(3)
    items, edits, seen = [f32(-1), f32(-2)], [], []
    # It grows, has items replaced, and shrinks.
    for step, inserts in enumerate([True] * 150 + [False, True] * 50 + [False] * 140):
        count = len(items) + inserts
        places = {"random": random.integers(count), "front": 0, "back": count - 1}
        position = places.get(order, count // 2)
        items.insert(position, f32(step)) if inserts else items.pop(position)
        edits.append([inserts, position, random.integers(len(items))])
        seen.append(items[edits[-1][2]])
    inserts, positions, reads = i64(edits).T
    inputs = [i64(len(edits)), [f32(-1), f32(-2)], inserts == 1, positions, reads]
    model("""g (int64 n, seq(float) s, bool[] inserts, int64[] positions, int64[] reads) => (y, z) {
        y, z = Loop(n, "", s) <body = b (i, go, u) => (go, r, item) {
            grows = Gather(inserts, i)
            p = Gather(positions, i)
            r = If(grows) <
                then_branch = t () => (v) { x = Cast<to = 1>(i)  v = SequenceInsert(u, x, p) },
                else_branch = e () => (w) { w = SequenceErase(u, p) }>
            read = Gather(reads, i)
            item = SequenceAt(r, read)
        }>
    }""").gives((inputs, [items, f32(seen)]))


def test_an_edit_copies_no_items(model):
    """All the versions live at once, and a list for each would pass the limit many times over."""
    versions = range(200)
    edits = " ".join(
        f"e{n} = SequenceErase(s{n}, p) s{n + 1} = SequenceInsert(e{n}, x, p)" for n in versions
    )
    lengths = " ".join(f"n{n} = SequenceLength(s{n})" for n in versions)
    case = model(f"""g (float[] x, int64 p) => (y) {{
        s0 = SplitToSequence(x) {edits} {lengths} y = Sum({", ".join(f"n{n}" for n in versions)})
    }}""")
    case.write(0, [np.zeros(20_000, np.float32), i64(777)], [i64(200 * 20_000)])
    assert tenon("verify", case.folder, "--max-bytes", "32MB").stdout.startswith("pass")


def test_warm_runs_follow_the_position(model):
    model("""g (float[] x, int64 p) => (y) {
        rows = SplitToSequence<keepdims = 0>(x)
        y = SequenceAt(rows, p)
    }""").gives(([GRID, i64(0)], [GRID[0]]), ([-GRID, i64(1)], [-GRID[1]]))


def test_splits_are_even_or_listed(model):
    wide = f32(np.arange(200)[None])
    model("""g (float[] x, int64[] split) => (y) {
        y = SplitToSequence<axis = -1, keepdims = 0>(x, split)
    }""").gives(
        ([GRID, i64(2)], [np.split(GRID, [2, 4], 1)]),
        ([GRID, i64(2**63 - 1)], [[GRID]]),
        ([GRID, i64([0, 4, 1, 0])], [np.split(GRID, [0, 4, 5], 1)]),
        ([GRID[:, :0], i64(2)], [[]]),
        ([wide, i64([1] * 200)], [np.split(wide, 200, 1)]),
    )


def test_items_keep_their_named_sizes(model):
    inferred = model("""g (float[batch, 6] x) => (y, z) <int64 two = {2}> {
        parts = SplitToSequence<axis = 1>(x, two)
        y = SequenceAt(parts, two)
        z = ConcatFromSequence<axis = -1, new_axis = 1>(parts)
    }""").inferred()
    assert (inferred["y"], inferred["z"]) == ("f32[batch, 2]", "f32[batch, 2, ?]")


def test_a_map_takes_sequences_tensors_and_outer_values(model):
    model("""g (seq(float[]) s, float[] x, seq(float[]) t) => (y, z) {
        y, z = SequenceMap(s, x, t) <body = b (u, v, w) => (r, x) { m = Mul(u, v)  r = Add(m, w) }>
    }""").gives(([[A, B], B, [B, A]], [[2 * B, B * B + A], [B, B]]), ([[], B, []], [[], []]))


def test_a_loop_carries_an_optional(model):
    model("""g (int64 n, float[2] x) => (has, y) {
        none = Optional<type = float[2]>()
        last = Loop(n, "", none) <body = b (i, go, o) => (go, r) {
            full = OptionalHasElement(o)
            sum = If(full) <then_branch = t () => (s) { v = OptionalGetElement(o)  s = Add(v, x) },
                            else_branch = e () => (x) {}>
            r = Optional(sum)
        }>
        has = OptionalHasElement(last)
        y = If(has) <then_branch = t () => (v) { v = OptionalGetElement(last) },
                     else_branch = e () => (x) {}>
    }""").gives(([i64(3), B], [np.array(True), 3 * B]), ([i64(0), B], [np.array(False), B]))


@pytest.mark.parametrize(
    ("text", "number", "message"),
    [
        ("y = SequenceAt(s, n)", 2, "position 2 is out of range for a sequence of 2"),
        ("y = SequenceErase(s, n)", -3, "position -3 is out of range"),
        ("y = SequenceInsert(s, x, n)", 3, "position 3 is out of range"),
        ("y = SequenceAt(s, n)", [0, 1], "the position must have one element"),
        ("e = SequenceEmpty() y = SequenceErase(e)", 0, "the sequence is empty"),
        ("e = SequenceEmpty() y = ConcatFromSequence<axis = 0>(e)", 0, "no tensors to join"),
        ("y = ConcatFromSequence<axis = 0, new_axis = 1>(s)", 0, "differ in shape"),
        ("y = SplitToSequence(x, n)", 0, "must be positive"),
        ("y = SplitToSequence(x, n)", [3, -1], "negative length"),
        ("y = SplitToSequence(x, n)", [1, 2], "adds up to 3"),
        ("y = SplitToSequence<axis = 1>(x)", 0, "out of range"),
        ("e = Expand(x, n) y = SplitToSequence(e)", [2**40, 2], "parts are too many"),
        ("e = SequenceEmpty() y = SequenceMap(s, e) <body = b (u, v) => (u) {}>", 0, "one length"),
        ("o = Optional<type = float[2]>() y = OptionalGetElement(o)", 0, "the optional is empty"),
        ("y = SequenceInsert(s, n)", 0, "must have one type"),
        ("y = SequenceLength(x)", 0, "must be a sequence"),
        ("y = Optional()", 0, "the attribute type is missing"),
    ],
)
def test_misuse_is_refused(model, text, number, message):
    case = model(f"g (seq(float[]) s, float[] x, int64[] n) => (y) {{ {text} }}")
    assert message in case.run_refusal([A, B], B, i64(number))
