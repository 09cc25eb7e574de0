"""Small graphs for the operators that no official case shows alone on plain tensors.

In each, the element type `T` stands for the one under test, and `CODE` for its number.
"""

import numpy as np

X = np.arange(1, 13, dtype=np.float32).reshape(2, 3, 2) / 4
PAIR = "s = SequenceConstruct(x, x)\n"
JOIN = "\ny = ConcatFromSequence<axis = 0>(t)"
ONE = "one = Constant<value_int = 1>()\n"
YES = "yes = Constant<value = bool {1}>()\n"
IMAGE = "shape = Constant<value_ints = [1, 1, 6, 2]>()\nimage = Reshape(x, shape)\n"
# What can be said of a random result is its type and shape.
TYPE_AND_SHAPE = "\nsize = Size(r)\ny = CastLike(size, r)"

SAMPLES = {
    "If": YES + "y = If<then_branch = a() => (T[?,?,?] p) { p = Identity(x) },"
    "else_branch = b() => (T[?,?,?] q) { q = Identity(x) }>(yes)",
    "Loop": ONE + YES + "y = Loop<body = g(int64 i, bool c, T[?,?,?] v) => (bool d, T[?,?,?] w)"
    "{ d = Identity(c) w = Identity(v) }>(one, yes, x)",
    "Scan": "y = Scan<num_scan_inputs = 1,body = g(T[?,?] v) => (T[?,?] w) { w = Identity(v) }>(x)",
    "SequenceMap": PAIR
    + "t = SequenceMap<body = g(T[?,?,?] v) => (T[?,?,?] w) { w = Identity(v) }>(s)"
    + JOIN,
    "SequenceConstruct": "t = SequenceConstruct(x, x)" + JOIN,
    "ConcatFromSequence": PAIR + "y = ConcatFromSequence<axis = -1, new_axis = 1>(s)",
    "SequenceAt": PAIR + ONE + "y = SequenceAt(s, one)",
    "SequenceEmpty": "s = SequenceEmpty<dtype = CODE>()\nt = SequenceInsert(s, x)" + JOIN,
    "SequenceInsert": PAIR + "t = SequenceInsert(s, x)" + JOIN,
    "SequenceErase": PAIR + "t = SequenceErase(s)" + JOIN,
    "SequenceLength": PAIR + "y = SequenceLength(s)",
    "SplitToSequence": "t = SplitToSequence<axis = 1>(x)" + JOIN,
    "Optional": "o = Optional(x)\ny = OptionalGetElement(o)",
    "OptionalGetElement": "y = OptionalGetElement(x)",
    "OptionalHasElement": "y = OptionalHasElement(x)",
    "Identity": "y = Identity(x)",
    "RandomNormal": "r = RandomNormal<shape = [2, 3], dtype = CODE>()" + TYPE_AND_SHAPE,
    "RandomUniform": "r = RandomUniform<shape = [2, 3], dtype = CODE>()" + TYPE_AND_SHAPE,
    "RandomNormalLike": "r = RandomNormalLike<dtype = 1>(x)" + TYPE_AND_SHAPE,
    "RandomUniformLike": "r = RandomUniformLike<dtype = 1>(x)" + TYPE_AND_SHAPE,
    "Bernoulli": "p = Sigmoid(x)\nr = Bernoulli(p)" + TYPE_AND_SHAPE,
    "Multinomial": "m = Flatten(x)\nr = Multinomial<sample_size = 2>(m)" + TYPE_AND_SHAPE,
    "GlobalLpPool": "y = GlobalLpPool<p = 1>(x)",
    "MeanVarianceNormalization": "y = MeanVarianceNormalization<axes = [0, 2]>(x)",
    "MaxRoiPool": IMAGE
    + "box = Constant<value = float[1, 5] {0, 0, 0, 1, 5}>()\nroi = CastLike(box, x)\n"
    "y = MaxRoiPool<pooled_shape = [1, 1]>(image, roi)",
}

# Where onnx.reference lacks the operator or its types, what stands in for it in the oracle.
STAND_INS = {
    "MeanVarianceNormalization": "axes = Constant<value_ints = [0, 2]>()\nwide = Cast<to = 11>(x)\n"
    "mean = ReduceMean(wide, axes)\nd = Sub(wide, mean)\nsquares = Mul(d, d)\n"
    "variance = ReduceMean(squares, axes)\ns = Sqrt(variance)\nq = Div(d, s)\ny = CastLike(q, x)",
    "Multinomial": "r = Constant<value = int32[2, 2] {0, 0, 0, 0}>()" + TYPE_AND_SHAPE,
    "GlobalLpPool": "axes = Constant<value_ints = [2]>()\ny = ReduceL1(x, axes)",
    "MaxRoiPool": IMAGE + "y = ReduceMax(image)",
}


def array(dtype, *shape):
    return (np.arange(np.prod(shape, dtype=int)).reshape(shape) % 7 + 1).astype(dtype)


def recurrent_inputs(gates):
    weights = [array("f4", 1, 2 * gates, 2) / 9] * 2
    return [X, *weights, np.full(3, 2, np.int32)]


SCALE, ZERO = np.array(0.5, np.float32), np.array(3, np.uint8)

# Calls with the optional inputs that no official case gives.
CALLS = [
    ("y = DFT(x, length)", [X, np.array(5)]),
    ("y = Dropout(x, ratio, training)", [X, SCALE, np.array(False)]),
    ('y = RNN<hidden_size = 2>(x, w, r, "", lengths)', recurrent_inputs(1)),
    ('y = GRU<hidden_size = 2>(x, w, r, "", lengths)', recurrent_inputs(3)),
    (
        "y = QLinearConv(x, xs, xz, w, ws, wz, ys, yz, bias)",
        [
            array("u1", 1, 2, 3, 3),
            SCALE,
            ZERO,
            array("u1", 2, 2, 2, 2),
            SCALE,
            ZERO,
            np.array(0.7, np.float32),
            ZERO,
            array("i4", 2),
        ],
    ),
]
