"""What the standard tools write, beside ONNX Runtime. It needs the environment of the peers."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import skl2onnx
import tenon
import tokenizers
import torch
import transformers
from cli.models import declare, f32, make_model, node
from onnxruntime import quantization
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from skl2onnx.common.data_types import StringTensorType
from sklearn import feature_extraction, gaussian_process, neighbors
from sklearn.feature_extraction import text


def normal(*shape):
    return f32(np.random.default_rng(shape).standard_normal(shape))


def assert_agree(model, op, *feeds, tolerance=1e-5, outputs=None):
    assert op in {each.op_type for each in model.graph.node}
    # How ONNX Runtime quantizes the state of an LSTM depends on its threads.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.x64quantprecision", "1")
    theirs = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ours = tenon.InferenceSession(model.SerializeToString())
    for feed in feeds:
        for actual, expected in zip(
            ours.run(outputs, feed), theirs.run(outputs, feed), strict=True
        ):
            np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)


def with_constants(one_node, **constants):
    model = make_model([one_node], ["x"], [declare("y")], constants, opset=17)
    model.ir_version = 10
    return model


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_dynamically_quantized_lstm(tmp_path, per_channel):
    lstm = node("LSTM", "x,w,r,b", name="lstm", hidden_size=16, direction="bidirectional")
    model = with_constants(lstm, w=normal(2, 64, 8) / 3, r=normal(2, 64, 16) / 4, b=normal(2, 128))
    quantization.quantize_dynamic(model, tmp_path / "model.onnx", per_channel=per_channel)
    feeds = [{"x": normal(7, batch, 8)} for batch in (1, 3)]
    assert_agree(onnx.load(tmp_path / "model.onnx"), "DynamicQuantizeLSTM", *feeds)


@pytest.mark.parametrize("kind", [MatMulBnb4Quantizer.FP4, MatMulBnb4Quantizer.NF4])
@pytest.mark.parametrize("depth", [128, 50])
def test_weights_in_the_formats_of_bitsandbytes(kind, depth):
    model = with_constants(node("MatMul", "x,w", name="product"), w=normal(depth, 40))
    quantizer = MatMulBnb4Quantizer(model, kind, 64)
    quantizer.process()
    feeds = [{"x": normal(rows, depth)} for rows in (1, 9)]
    assert_agree(quantizer.model.model, "MatMulBnb4", *feeds)


CORPUS = ["The mortise takes the tenon.", "A tenon, a peg; déjà vu!", "", "pegs and PEGS and a saw"]


@pytest.mark.parametrize("kind", [text.CountVectorizer, text.TfidfVectorizer])
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {}),
        ({"ngram_range": (1, 2)}, {"separators": [" ", "[.,;!]"]}),
        ({"analyzer": "char", "ngram_range": (1, 3)}, {}),
    ],
)
def test_text_vectorizers(kind, settings, options):
    model = skl2onnx.to_onnx(
        kind(**settings).fit(CORPUS),
        initial_types=[("x", StringTensorType([None, 1]))],
        options=options | {"locale": "C.UTF-8"},
    )
    batches = [CORPUS, CORPUS[::-1], ["saw the peg"], [""]]
    assert_agree(model, "Tokenizer", *[{"x": np.array(each, object)[:, None]} for each in batches])


def test_feature_hashing():
    words = np.array([["oak", "ash"], ["élm", "oak"], ["a longer word", "yew"]], object)
    hasher = feature_extraction.FeatureHasher(16, input_type="string", dtype=np.float32).fit(words)
    model = skl2onnx.to_onnx(hasher, initial_types=[("x", StringTensorType([None, 2]))])
    assert_agree(model, "MurmurHash3", {"x": words})


@pytest.mark.parametrize(
    ("estimator", "dtype", "options"),
    [
        (neighbors.KNeighborsClassifier(), np.float32, {"zipmap": False}),
        (neighbors.KNeighborsRegressor(weights="distance"), np.float32, {}),
        (gaussian_process.GaussianProcessRegressor(alpha=0.1), np.float64, {}),
    ],
)
def test_neighbours_and_gaussian_processes(estimator, dtype, options):
    x = normal(60, 5).astype(dtype)
    estimator.fit(x, (x[:, 0] > 0) + (x[:, 1] > 0) * 1)
    model = skl2onnx.to_onnx(estimator, x[:1], options=options | {"optim": "cdist"})
    assert_agree(model, "CDist", {"X": normal(20, 5).astype(dtype)})


@pytest.mark.parametrize(
    ("name", "cure"), [("saved.ort", "use the .onnx file"), ("saved.onnx", "ORT_ENABLE_EXTENDED")]
)
def test_a_model_that_onnx_runtime_saved_for_itself(tmp_path, name, cure):
    model = with_constants(node("Conv", "x,w"), w=normal(32, 32, 3, 3))
    model.graph.input[0].CopyFrom(declare("x", shape=[1, 32, 8, 8]))
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / name)
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    if name == "saved.onnx" and b"nchwc" not in (tmp_path / name).read_bytes():
        pytest.skip("ONNX Runtime has no layout of its own for this CPU")
    with pytest.raises(tenon.Error, match=cure):
        tenon.InferenceSession(tmp_path / name)


DECODER = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 128,
    "pad_token_id": 0,
    "eos_token_id": 2,
    "initializer_range": 0.1,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 64}
LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "shared_expert_intermediate_size": 64,
    "head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 1e4,
        "mrope_section": [4, 2, 2],
        "mrope_interleaved": True,
        "partial_rotary_factor": 0.5,
    },
}
FAMILIES = {
    "gpt_oss": {"num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": 4},
    "lfm2_moe": EXPERTS | {"layer_types": ["conv", "full_attention"], "num_dense_layers": 1},
    "qwen3_5_moe": EXPERTS | LINEAR_ATTENTION,
}


def save_random_decoder(family, folder):
    torch.manual_seed(0)
    settings, kind = DECODER | FAMILIES[family], transformers.AutoModelForCausalLM
    if "linear_key_head_dim" in settings:
        vision = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}
        settings = {"text_config": settings, "vision_config": vision}
        kind = transformers.AutoModelForImageTextToText
    kind.from_config(transformers.AutoConfig.for_model(family, **settings)).save_pretrained(folder)
    words = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0}, []))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)


def decoder_feed(inputs, tokens, head_size):
    """A prompt, after empty caches and states of zeros."""
    feed = {}
    sizes = {
        "batch_size": 1,
        "past_sequence_length": 0,
        "past_sliding_length": 6,
        "kv_cache_dim": head_size,
    }
    for each in inputs:
        shape = [sizes.get(size, tokens) if isinstance(size, str) else size for size in each.shape]
        if each.type == "tensor(float)":
            feed[each.name] = normal(*shape) * (each.name == "inputs_embeds")
        else:
            numbers = np.arange(np.prod(shape), dtype=np.int64).reshape(shape)
            feed[each.name] = np.ones_like(numbers) if "mask" in each.name else numbers
    return feed


@pytest.mark.parametrize(
    ("family", "precision"),
    [(family, "fp32") for family in FAMILIES] + [("lfm2_moe", "int4"), ("qwen3_5_moe", "int4")],
)
def test_the_model_builder_of_genai(tmp_path, family, precision):
    package = importlib.util.find_spec("onnxruntime_genai")
    save_random_decoder(family, tmp_path / "source")
    builder = Path(package.origin).parent / "models" / "builder.py"
    options = ["--extra_options", "hf_token=false", "accuracy_level=1"]
    places = ["-i", tmp_path / "source", "-o", tmp_path, "-c", tmp_path / "cache"]
    command = [sys.executable, builder, *places, "-p", precision, "-e", "cpu", *options]
    subprocess.run(command, check=True)
    inputs = onnxruntime.InferenceSession(tmp_path / "model.onnx").get_inputs()
    feeds = [
        decoder_feed(inputs, tokens, (DECODER | FAMILIES[family])["head_dim"]) for tokens in (1, 9)
    ]
    op = "MoE" if precision == "fp32" else "QMoE"
    # The unused rows of a sliding cache may hold anything.
    assert_agree(onnx.load(tmp_path / "model.onnx"), op, *feeds, tolerance=1e-3, outputs=["logits"])
