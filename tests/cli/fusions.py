"""The graphs that the passes fuse, over the names of patterns.py, with the steps they become."""

GATE = "a = Div(x, root) b = Erf(a) c = Add(b, one) "
TANH_GATE = "t = Tanh(d) g = Add(t, one) h = Mul(x, half) y = Mul(h, g)"
CUBIC = "b = Mul(a, cubic) c = Add(x, b) d = Mul(c, slope) " + TANH_GATE
RAMP = "a = Add(x, three) b = Clip(a, zero, six) "
ACTIVATIONS = [
    (GATE + "d = Mul(x, c) y = Mul(d, half)", "Gelu"),
    (GATE + "d = Mul(half, x) y = Mul(c, d)", "Gelu"),
    (GATE + "d = Identity(c) e = Mul(x, d) f = Dropout(e) y = Div(f, two)", "Gelu"),
    ("a = Mul(inverse, x) b = Erf(a) c = Add(one, b) d = Mul(half, c) y = Mul(x, d)", "Gelu"),
    ("a = Pow(x, three) " + CUBIC, "Gelu"),
    ("s = Mul(x, x) a = Mul(x, s) " + CUBIC, "Gelu"),
    (
        "a = Mul(x, slope) b = Mul(x, cubic) c = Mul(b, x) e = Add(c, one) d = Mul(a, e) "
        + TANH_GATE,
        "Gelu",
    ),
    ("a = Sigmoid(x) y = Mul(x, a)", "Silu"),
    (RAMP + "c = Mul(x, b) y = Div(c, six)", "HardSwish"),
    (RAMP + "c = Mul(b, sixth) y = Mul(c, x)", "HardSwish"),
    ("a = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, a)", "HardSwish"),
    ("a = HardSigmoid(x) y = Mul(x, a)", "Elementwise"),
]

CENTRE = "m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) "
VARIANCE = "v = ReduceMean<axes = [-1]>(s) e = Add(v, tiny) "
ROOT = CENTRE + "s = Pow(d, two) " + VARIANCE + "r = Sqrt(e) "
INVERSE = CENTRE + "s = Mul(d, d) " + VARIANCE + "r = Sqrt(e) i = Reciprocal(r) "
NORM = ROOT + "q = Div(d, r) g = Mul(q, gain) y = Add(g, bias)"
GROUPS = "a = Reshape(x, as_groups) b = InstanceNormalization(a, pair, twin) "
NORMS = [
    (NORM, "LayerNormalization"),
    (
        "m = ReduceMax<axes = [-1]>(x) d = Sub(x, m) e = Exp(d) "
        "s = ReduceSum(e, last) l = Log(s) y = Sub(d, l)",
        "LogSoftmax",
    ),
    (
        NORM.replace("[-1]", "[1]").replace("gain", "plane").replace("bias", "shift"),
        "LayerNormalization",
    ),
    (NORM.replace("ReduceMean<axes = [-1]>", "GlobalAveragePool"), "LayerNormalization"),
    (ROOT + "y = Div(d, r)", "LayerNormalization"),
    (ROOT + "q = Div(d, r) y = Add(q, z)", "LayerNormalization Add"),
    (INVERSE + "q = Mul(i, d) y = Mul(gain, q)", "LayerNormalization"),
    (
        INVERSE + "f = Mul(i, gain) a = Mul(x, f) b = Mul(m, f) c = Sub(bias, b) y = Add(a, c)",
        "LayerNormalization",
    ),
    (
        "c = Cast<to = 1>(x) s = Pow(c, two) " + VARIANCE + "r = Sqrt(e) i = Div(one, r) "
        "q = Mul(x, i) k = Cast<to = 1>(q) y = Mul(gain, k)",
        "RMSNormalization",
    ),
    ("s = Mul(x, x) " + VARIANCE + "i = Pow(e, minus_half) y = Mul(x, i)", "RMSNormalization"),
    (
        GROUPS + "s = Shape(x) c = Reshape(b, s) d = Mul(c, plane) y = Add(d, shift)",
        "Shape GroupNormalization",
    ),
    (GROUPS + "y = Reshape(b, as_heads)", "GroupNormalization"),
]

PRODUCT = "a = MatMul(x, z) "
WEIGH = " p = Softmax<axis = 3>(c) y = MatMul(p, z)"
GUARD = " p = Softmax(c) n = IsNaN(p) g = Where(n, zero, p) y = MatMul(g, z)"
ROOTS = (
    "s = Shape(x) d = Slice(s, last, end) f = Cast<to = 1>(d) r = Sqrt(f) i = Div(one, r) "
    "h = Sqrt(i) "
)
ATTENTIONS = [
    PRODUCT + "b = Div(a, root) c = Add(b, mask)" + WEIGH,
    PRODUCT + "b = Mul(half, a) d = Add(mask, b) c = Add(d, w)" + WEIGH,
    PRODUCT + "b = Add(a, mask) c = Div(b, root)" + WEIGH,
    "q = Mul(x, half) k = Div(z, root) c = MatMul(q, k)" + WEIGH,
    "c = MatMul(x, w) p = Softmax(c) k = Cast<to = 1>(p) d = Dropout(k) y = MatMul(d, w)",
    PRODUCT + "c = Where(seen, a, bottom)" + WEIGH,
    PRODUCT + "c = Where(seen, low, a)" + WEIGH,
    PRODUCT + "s = Shape(a) e = Expand(seen, s) c = Where(e, lowest, a)" + WEIGH,
    PRODUCT + "b = Where(seen, a, lowest) c = Add(b, mask)" + WEIGH,
    PRODUCT + "c = Add(a, mask)" + GUARD,
    PRODUCT + "c = Where(seen, a, bottom)" + GUARD,
    PRODUCT + "b = Add(a, w) c = Where(seen, bottom, b) p = Softmax(c) g = Where(seen, zero, p) "
    "y = MatMul(g, z)",
    PRODUCT + "b = Add(a, w) c = Where(seen, lowest, b) p = Softmax(c) g = Where(seen, zero, p) "
    "y = MatMul(g, z)",
    PRODUCT
    + "b = Where(seen, a, two) d = Mul(b, half) e = Add(d, mask) c = Where(other, low, e)"
    + WEIGH,
    "a = MatMul(heads, heads) b = Reshape(a, as_image) d = Add(b, mask) c = Reshape(d, as_heads) "
    "p = Softmax(c) y = MatMul(p, heads)",
    PRODUCT + "b = Add(a, plane) d = Reshape(b, as_windows) e = Add(d, by_window) "
    "c = Reshape(e, as_image)" + WEIGH,
    PRODUCT + "c = Reshape(a, as_rows) p = Softmax(c) g = Reshape(p, as_image) y = MatMul(g, z)",
]

BATCH_NORM = "BatchNormalization(a, gamma, beta, centre, spread)"
EPILOGUES = [
    ("a = MatMul(x, w) b = Add(bias, a) c = Add(b, z) y = Relu(c)", "MatMul+Add+Add+Relu"),
    (
        "a = MatMul(x, z) b = Add(a, mask) c = Add(b, z) y = Clip(c, zero, one)",
        "MatMul+Add+Add+Clip",
    ),
    ("a = Gemm<beta = 2.0>(rows, w, gain) b = Add(a, rows) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Gemm<alpha = 2.0>(rows, w) b = Add(a, rows) y = Relu(b)", "Gemm+Add+Relu"),
    ("a = Conv(x, filter) b = Sum(z, a) y = Clip(b, zero, six)", "Conv+Sum+Clip"),
    ("a = Conv(x, filter) b = Sigmoid(a) y = Mul(a, b)", "Conv+Silu"),
    ("a = Conv(x, filter) b = Transpose(a) y = Clip(b, zero)", "Conv+Transpose+Clip"),
    (
        "a = Conv(x, filter) b = Transpose<perm = [0, 1, 3, 2]>(a) y = Add(b, z)",
        "Conv Transpose Add",
    ),
    ("a = Gemm(rows, w, bias) b = Reshape(a, as_image) y = Tanh(b)", "Gemm+Reshape+Tanh"),
    ("a = Gemm(rows, w, bias) b = Reshape(a, as_image) y = Add(x, b)", "Gemm+Reshape+Add"),
    (
        "a = MatMul(rows, w) b = Reshape(a, as_image) c = Add(b, bias) d = Add(c, mask) "
        "y = Relu(d)",
        "MatMul+Reshape+Add+Add+Relu",
    ),
    (
        "a = Gemm<transA = 1>(rows, rows) b = Reshape(a, as_rows) y = Add(b, bias)",
        "Gemm+Reshape+Add",
    ),
]
SCALES = [
    (f"a = Conv(x, filter) y = {BATCH_NORM}", "Conv+BatchNormalization"),
    (
        f"a = Conv<pads = [1, 1, 1, 1]>(x, window, beta) b = {BATCH_NORM} c = Mul(b, plane) "
        "d = Add(c, shift) e = Add(d, z) y = Relu(e)",
        "Conv+BatchNormalization+Mul+Add+Add+Relu",
    ),
    ("a = Conv<group = 4>(x, depthwise) b = Sub(shift, a) y = Div(b, plane)", "Conv+Sub+Div"),
    ("a = Conv(x, filter) y = Add(a, shift)", "Conv+Add"),
    (f"a = ConvTranspose(x, window, gamma) y = {BATCH_NORM}", "ConvTranspose+BatchNormalization"),
    ("a = MatMul(x, w) b = Add(a, bias) y = Mul(b, half)", "MatMul+Add+Mul"),
    ("a = MatMul(x, w) b = Mul(gain, a) c = Add(b, z) y = Relu(c)", "MatMul+Mul+Add+Relu"),
    ("a = MatMul(x, w) y = Div(a, zero)", "MatMul+Div"),
    ("a = Gemm<alpha = 2.0, beta = 3.0>(rows, w, bias) y = Mul(a, gain)", "Gemm+Mul"),
    ("a = Gemm<transB = 1>(rows, narrow) b = Add(a, two) y = Div(b, triple)", "Gemm+Add+Div"),
    (f"a = MatMul(x, w) y = {BATCH_NORM}", "MatMul BatchNormalization"),
    (
        f"a = Softmax(x) b = {BATCH_NORM} c = Mul(b, plane) y = Add(shift, c)",
        "Softmax BatchNormalization+Mul+Add",
    ),
    (f"a = Abs(x) b = {BATCH_NORM} c = Mul(b, two) d = Add(c, plane) y = Relu(d)", "Elementwise"),
    (f"a = Relu(x) b = {BATCH_NORM} y = Relu(b)", "Elementwise"),
]
PADS = [
    ("a = Pad(x, border) y = Conv<pads = [0, 1, 1, 0], strides = [2, 1]>(a, window)", "Conv"),
    (f"p = Pad(x, border, zero) a = Conv(p, window) y = {BATCH_NORM}", "Conv+BatchNormalization"),
    ('a = Pad<mode = "edge">(x, border) y = Conv(a, window)', "Pad Conv"),
    ('a = Pad(x, border) y = Conv<auto_pad = "SAME_UPPER">(a, window)', "Pad Conv"),
]
