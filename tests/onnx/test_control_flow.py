"""If, Loop and Scan, and the scopes of their subgraphs."""

import os
import subprocess

import numpy as np
import pytest
from checkout import PROGRAM
from cli.models import f32, i64

YES, NO = np.array(True), np.array(False)
X = f32([1, 2])


def test_branches_read_every_outer_scope_and_warm_runs_change_branch(model):
    nested = model("""g (bool p, bool q, float[2] x) => (y) {
        a = Neg(x)
        b = Add(x, x)
        y = If(p) <then_branch = t () => (r) {
            c = Mul(b, b)
            d = Add(c, x)
            r = If(q) <then_branch = t () => (s) { s = Add(a, c) },
                       else_branch = e () => (s) { s = Sub(d, b) }>
        }, else_branch = e () => (r) { r = Concat<axis = 0>(a, b) }>
    }""")
    runs = []
    for scale, (p, q) in enumerate([(YES, YES), (YES, NO), (NO, NO), (YES, YES), (NO, YES)], 1):
        x = X * scale
        inner = 4 * x * x - x
        runs.append(([p, q, x], [inner if p else np.concatenate([-x, 2 * x])]))
    nested.gives(*runs)


def test_a_subgraph_returns_outer_values_inputs_and_constants(model):
    model("""g (bool p, float[2] x) => (a, b, c, d, after) <float[2] w = {5, 6}> {
        n = Neg(x)
        a, b, c, d = If(p) <then_branch = t () => (x, n, w, n) {},
            else_branch = e () => (own, k, folded, x) <float[2] own = {7, 8}> {
                k = Constant<value = float[1] {9}>()
                folded = Add(own, w)
            }>
        after = Add(n, a)
    }""").gives(
        ([YES, X], [X, -X, f32([5, 6]), -X, 0 * X]),
        ([NO, X], [f32([7, 8]), f32([9]), f32([12, 14]), X, f32([6, 6])]),
    )


def test_inner_names_shadow_outer_ones(model):
    model("""g (int64 n, float[2] x) => (y, z) <float[2] w = {100, 100}> {
        t = Neg(x)
        y = Loop(n, "", t) <body = b (n, go, x) => (go, y) <float[2] w = {1, 1}> {
            before = Add(x, t)
            t = Add(t, w)
            y = Add(before, t)
        }>
        z = Add(t, w)
    }""").gives(([i64(2), X], [2 - 5 * X, 100 - X]))


def test_nodes_may_come_in_any_order(model):
    model("""g (bool p, float[2] x) => (y) {
        y = If(p) <then_branch = t () => (r) { r = Neg(s)  s = Add(late, late) },
                   else_branch = e () => (later) {}>
        later = Neg(late)
        late = Mul(x, x)
    }""").gives(([YES, X], [-2 * X * X]), ([NO, X], [-X * X]))


def test_initializers_among_the_inputs_of_a_body_take_no_argument(model):
    model("""g (int64 n, float[2] x) => (y) {
        y = Loop(n, "", x) <body = b (i, go, v, float[1] w) => (go, r) <float[1] w = {3}> {
            r = Mul(v, w)
        }>
    }""").gives(([i64(2), X], [9 * X]))


@pytest.mark.parametrize(
    "failing",
    ["r = Gather(w, far)", "s = Gather(w, far) r = Add(s, x)", "r = Conv(x, w)", "r = Add(x, w)"],
)
def test_a_branch_fails_only_if_it_is_taken(model, failing):
    text = f"""g (bool p, float[2] x) => (y) <float[3] w = {{1, 2, 3}}, int64 far = {{7}}> {{
        y = If(p) <then_branch = t () => (r) {{ {failing} }}, else_branch = e () => (x) {{}}>
    }}"""
    model(text).gives(([NO, X], [X]))
    assert 'node "y" (If, opset 21): node "' in model(text).run_refusal(YES, X)


@pytest.mark.parametrize(("truth", "warnings", "result"), [(0, 0, "f32[2]"), (1, 1, "f32[...]")])
def test_check_follows_a_constant_condition(model, truth, warnings, result):
    case = model(f"""g (float[2] x, float[3] w) => (y) <bool p = {{{truth}}}> {{
        y = If(p) <then_branch = t () => (r) {{ r = Add(x, w) }}, else_branch = e () => (x) {{}}>
    }}""")
    assert len(case.report()["warnings"]) == warnings
    assert case.inferred()["y"] == result


def test_a_weight_is_packed_in_one_place_and_read_in_another(model):
    weights = f32([[1, 2], [3, 4]])
    model("""g (bool p, float[1, 2] x) => (y) <float[2, 2] w = {1, 2, 3, 4}> {
        a = MatMul(x, w)
        y = If(p) <then_branch = t () => (r) { r = MatMul(a, w) }, else_branch = e () => (w) {}>
    }""").gives(([YES, X[None]], [X[None] @ weights @ weights]), ([NO, X[None]], [weights]))


def doubling(count, condition):
    """Its body asks to go on while the value is below 10."""
    return f"""g (int64 n, bool p, float x) => (y, all) <float limit = {{10}}> {{
        y, all = Loop({count}, {condition}, x) <body = b (i, go, v) => (more, r, i) {{
            r = Add(v, v)
            more = Less(r, limit)
        }}>
    }}"""


@pytest.mark.parametrize("opset", [9, 11, 21])
def test_a_loop_ends_as_its_count_and_condition_say(model, opset):
    def run(count, condition, iterations, x=1):
        return [i64(count), condition, f32(x)], [f32(x * 2**iterations), i64(range(iterations))]

    model(doubling("n", "p"), opset).gives(
        run(2, YES, 2), run(2**63 - 1, YES, 4), run(9, YES, 2, x=3), run(9, NO, 0), run(-1, YES, 0)
    )
    model(doubling("n", '""'), opset).gives(run(6, NO, 6), run(0, YES, 0), run(1, YES, 1))
    model(doubling('""', "p"), opset).gives(run(0, YES, 4), run(0, NO, 0), run(0, YES, 1, x=20))
    model(doubling('""', '""'), opset).gives(run(0, NO, 4))


def test_a_body_may_declare_its_counter_and_condition_as_vectors(model):
    model("""g (int64[1] n, bool[1] p) => (counters, conditions) {
        counters, conditions = Loop(n, p) <body = b (int64[1] i, bool[1] go) => (go, i, go) {}>
    }""").gives(([i64([2]), YES[None]], [i64([[0], [1]]), np.ones((2, 1), bool)]))


def test_carried_values_swap_and_change_shape(model):
    growing = model("""g (int64 n, float[2] x, float[batch] s) => (a, b, c, same) {
        a, b, c, same = Loop(n, "", x, x, x, s) <body = b (i, go, u, v, w, k) => (go, v, r, up, m) {
            r = Concat<axis = 0>(u, x)
            first = Constant<value = int64[1] {0}>()
            up = Unsqueeze(w, first)
            m = Neg(k)
        }>
    }""")
    growing.gives(
        ([i64(0), X, X], [X, X, X, X]),
        ([i64(3), X, X], [np.tile(X, 2), np.tile(X, 3), X[None, None, None], -X]),
    )
    inferred = growing.inferred()
    assert [inferred[name] for name in "abc"] == ["f32[?]", "f32[?]", "f32[...]"]
    assert inferred["same"] == "f32[batch]"
    assert [node["op"] for node in growing.report()["nodes"]].count("Concat") == 1


def test_the_first_value_of_a_carried_shape_is_not_taken_for_all(model):
    counting = model("""g (float[] x) => (y) <int64 n = {2}, int64[1] one = {1}> {
        size = Loop(n, "", one) <body = b (i, go, v) => (go, r) { r = Add(v, one) }>
        y = Reshape(x, size)
    }""")
    counting.gives(([f32([[1, 2, 3]])], [f32([1, 2, 3])]))
    assert counting.inferred()["y"] == "f32[?]"


def test_scan_outputs_of_no_iterations_keep_what_is_known_of_their_shape(model):
    model("""g (int64 n, float[batch, 3] x, float[] open) => (y, inferred, declared, unknown) {
        y, inferred, declared, unknown = Loop(n, "", x) <body = b (i, go, v) =>
            (go, v, v, float[4] r, open) { r = Neg(open) }>
    }""").gives(
        (
            [i64(0), f32(np.ones((2, 3))), f32([1, 2, 3, 4])],
            [f32(np.ones(shape)) for shape in [(2, 3), (0, 2, 3), (0, 4), (0,)]],
        )
    )


def test_loops_nest_and_stack_strings(model):
    words = np.array(["a", "bc"], object)
    model("""g (int64 n, string[2] x) => (y, sums) <int64 zero = {0}> {
        y, sums = Loop(n, "") <body = b (i, go) => (go, x, sum) {
            sum = Loop(i, "", zero) <body = b (j, on, s) => (on, r) { t = Add(s, j) r = Add(t, i) }>
        }>
    }""").gives(([i64(4), words], [np.stack([words] * 4), i64([0, 1, 5, 12])]))


def test_deeply_nested_loops_whose_shapes_change_are_planned_quickly(model):
    body = "r = Concat<axis = 0>(v, x)"
    for _ in range(25):
        body = f"""inner = Loop(n, "", x) <body = b (i, go, v) => (go, r) {{ {body} }}>
                   r = Concat<axis = 0>(inner, x)"""
    model(f"g (int64 n, float[2] x) => (r) {{ {body} }}").gives(([i64(1), X], [np.tile(X, 27)]))


def usage(case, inputs, outputs):
    """The seconds of processor time, and the peak megabytes, of verifying one run."""
    case.write(0, inputs, outputs)
    command = [PROGRAM, "verify", case.folder, "--threads", "1"]
    with subprocess.Popen(command) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime, used.ru_maxrss / 1024


def test_a_long_loop_keeps_no_temporary_alive(model):
    case = model("""g (int64 n, float[1] x) => (y) <int64[1] size = {65536}, int64 first = {0}> {
        y = Loop(n, "") <body = b (i, go) => (go, r) {
            wide = Expand(x, size)
            large = Neg(wide)
            start = Constant<value = int64[1] {0}>()
            end = Constant<value = int64[1] {1}>()
            r = Slice(large, start, end)
        }>
    }""")
    peaks = [usage(case, [i64(n), f32([1])], [f32([[-1]] * n)])[1] for n in (1, 4000)]
    assert peaks[1] < peaks[0] + 300


@pytest.mark.parametrize(
    "append",
    [
        "r = SequenceInsert(s, v)",
        """r = If(go) <then_branch = t () => (u) { u = SequenceInsert(s, v) },
                       else_branch = e () => (s) {}>""",
        'r = Loop(one, "", s) <body = b (j, on, t) => (on, u) { u = SequenceInsert(t, v) }>',
    ],
    ids=["plain", "branch", "loop"],
)
def test_a_loop_grows_a_sequence_in_linear_time(model, append):
    case = model(f"""g (int64 n, int64 x) => (y) <int64 one = {{1}}> {{
        none = SequenceEmpty<dtype = 7>()
        all = Loop(n, "", none) <body = b (i, go, s) => (go, r) {{ v = Add(x, i)  {append} }}>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(all)
    }}""")
    short, long = (usage(case, [i64(n), i64(1)], [np.arange(n) + 1])[0] for n in (2000, 20000))
    assert long < 30 * max(short, 0.05)


def running_sum(attributes):
    return f"""g (float[] first, float[] x) => (last, all) {{
        last, all = Scan(first, x) <num_scan_inputs = 1, {attributes},
            body = b (s, v) => (r, r) {{ r = Add(s, v) }}>
    }}"""


@pytest.mark.parametrize(("source", "target"), [(0, 2), (1, -2), (-1, 0)])
@pytest.mark.parametrize(("reads_back", "writes_back"), [(0, 1), (1, 0), (1, 1)])
def test_scan_takes_axes_and_directions(model, source, target, reads_back, writes_back):
    x = f32(np.arange(24).reshape(2, 3, 4))
    sums = np.moveaxis(x, source, 0)[:: -1 if reads_back else 1].cumsum(0) + 1
    stacked = np.moveaxis(sums[:: -1 if writes_back else 1], 0, target)
    attributes = f"""scan_input_axes = [{source}], scan_input_directions = [{reads_back}],
        scan_output_axes = [{target}], scan_output_directions = [{writes_back}]"""
    model(running_sum(attributes)).gives(([np.ones_like(sums[0]), x], [sums[-1], stacked]))


def test_scan_keeps_named_sizes_even_if_it_has_no_slices(model):
    text = running_sum("scan_output_axes = [1]")
    scan = model(text.replace("[] first", "[batch] first").replace("[] x", "[time, batch] x"))
    scan.gives(([X, f32(np.ones((0, 2)))], [X, f32(np.ones((2, 0)))]))
    assert scan.inferred()["all"] == "f32[batch, time]"


BATCHED = """g (int64[] lengths, float[batch] first, float[batch, time] x) => (last, all) {
    last, all = Scan(lengths, first, x, x) <num_scan_inputs = 2, directions = [0, 1],
        body = b (s, forward, backward) => (r, backward) { r = Add(s, forward) }>
}"""


def test_scan_in_opset_8_has_a_batch_of_lengths(model):
    x, first = f32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), f32([10, 20, 30])
    batched = model(BATCHED, 8)
    batched.gives(
        ([i64([3, 1, 0]), first, x], [f32([16, 24, 30]), f32([[3, 2, 1], [4, 0, 0], [0, 0, 0]])]),
        ([i64([0, 2, 3]), first, x], [f32([10, 29, 54]), f32([[0, 0, 0], [5, 4, 0], [9, 8, 7]])]),
        ([i64([0, 0, 0]), first, x], [first, 0 * x]),
        ([i64([]), first[:0], x[:0]], [first[:0], x[:0]]),
    )
    assert batched.inferred()["all"] == "f32[batch, time]"
    assert "from 0 to 3, not 4" in model(BATCHED, 8).run_refusal(i64([1, 4, 1]), first, x)
    assert "the shape [3], not [1]" in model(BATCHED, 8).run_refusal(i64([1]), first, x)


SCAN = "y = Scan(x, w) <body = b (u, v) => (u) {}, num_scan_inputs"
BRANCHES = "<then_branch = t () => (x) {}, else_branch = e () =>"


def with_node(text):
    return f"g (bool[] p, int64[] n, float[] x) => (y) <float[3] w = {{1, 2, 3}}> {{ {text} }}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"y = If(x) {BRANCHES} (x) {{}}>", "its condition must be a tensor of bool"),
        (f"y = If(p) {BRANCHES} (n) {{}}>", "must have one type"),
        (f"y = If(p) {BRANCHES} (x, x) {{}}>", "its branches give 1 and 2 outputs"),
        (f"y = If(p) {BRANCHES} (y) {{}}>", "it depends on a cycle"),
        (f"z = If(p) {BRANCHES} (r) {{ r = Neg(x) }}>  y = Neg(r)", 'produces its input "r"'),
        ("y = If(p) <then_branch = t () => (x) {}>", "the subgraph else_branch is missing"),
        ('y = Loop(x, "") <body = b (i, go) => (go, i) {}>', "trip count must be i64"),
        ('y = Loop(n, "", x) <body = b (i, go) => (go, i) {}>', "must take 3 inputs, not 2"),
        ('y = Loop(n, "", x) <body = b (i, go, v) => (go) {}>', "at least 2 outputs, not 1"),
        ('y = Loop(n, "", x) <body = b (i, go, v) => (go, i) {}>', "must have one type"),
        ('y = Loop(n, "", x) <body = b (i, go, v) => (v, v) {}>', "must be a tensor of bool"),
        (
            'y = Loop(n, "") <body = b (i, go) => (go, s) { s = SequenceEmpty() }>',
            "output 1 of its body must be a tensor",
        ),
        (f"{SCAN} = 3>", "num_scan_inputs must be from 1 to 2"),
        (f"{SCAN} = 2, scan_input_axes = [0]>", "scan_input_axes must have 2 entries"),
        (f"{SCAN} = 2, scan_output_directions = [2]>", "must be 0 or 1"),
    ],
)
def test_invalid_nodes_are_refused_at_load(model, text, message):
    assert message in model(with_node(text)).load_refusal()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"y = If(p) {BRANCHES} (x) {{}}>", "the condition must have one element"),
        (f"{SCAN} = 2>", "must have one length, but have 2 and 3"),
        (f"{SCAN} = 2, scan_input_axes = [1, 0]>", "out of range"),
        (
            """z, y = Loop(n, "", x) <body = b (i, go, v) => (go, r, v) {
                r = Concat<axis = 0>(v, v) }>""",
            "a scan output changes its shape from [2] to [4]",
        ),
    ],
)
def test_bad_values_are_refused_in_the_run(model, text, message):
    assert message in model(with_node(text)).run_refusal(np.ones(2, bool), i64(2), X)


def test_check_lists_every_blocker_inside_subgraphs_once(model):
    blockers = model("""g (bool p, int64 n, float[2] x) => (y, z) {
        y = Loop(n, "", x) <body = b (i, go, v) => (go, r) {
            r = If(p) <then_branch = t () => (s) { s = local.First(v) },
                       else_branch = e () => (s) { s = local.Second(v) }>
        }>
        guessed = local.Third(x)
        w = If(guessed) <then_branch = t () => (s) { s = local.Fourth(x) },
                         else_branch = e () => (x) {}>
        z = local.Sixth(w) <body = b (v) => (s) { s = local.Fifth(v) }>
    }""").report(status=3)["blockers"]
    names = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth"]
    assert [sum(f"local.{name}," in line for line in blockers) for name in names] == [1] * 6
    assert len(blockers) == 6
