// The rows hold what the schemas of ONNX or of ONNX Runtime allow, and tests compare them with
// both. ONNX Runtime takes each form of a Constant in every opset.
#include "onnx/operators/framework/attribute_table.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/spelling.hpp"

namespace tenon::onnx {
namespace {

/// What becomes of an attribute after its last opset.
enum class Then : std::uint8_t { Gone, Input };

/// In place of the attributes, for an operator whose schema allows any.
constexpr std::string_view unchecked = "*";

/// Each of these operators has each of these attributes. Names are separated by spaces.
struct AttributeRow {
  std::string_view operators;
  std::string_view attributes;
  std::int64_t first_opset = 1;
  std::int64_t last_opset = std::numeric_limits<std::int64_t>::max();
  Then then = Then::Gone;
};

struct AttributeTable {
  std::string_view domain;
  std::span<const AttributeRow> rows;
};

constexpr auto default_rows = std::to_array<AttributeRow>({
    {"Abs Add BatchNormalization Ceil Clip Div Dropout Elu Exp Floor HardSigmoid "
     "InstanceNormalization LeakyRelu Log Max Mean Min Mul Neg PRelu Reciprocal Relu Selu "
     "Sigmoid Sqrt Sub Sum Tanh",
     "consumed_inputs", 1, 5},
    {"Add And Div Equal Greater Less Mul Or Pow Sub Xor", "axis broadcast", 1, 6},
    {"Affine ParametricSoftplus ScaledTanh", "alpha beta"},
    {"Crop", "border scale"},
    {"ImageScaler", "bias scale"},
    {"Scale", "scale"},
    {"AffineGrid", "align_corners"},
    {"ArgMax ArgMin SplitToSequence", "axis keepdims"},
    {"ArgMax ArgMin", "select_last_index", 12},
    {"Attention",
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
    {"Attention", "left_window_size right_window_size", 25},
    {"AveragePool MaxPool", "auto_pad kernel_shape pads strides"},
    {"AveragePool", "count_include_pad", 7},
    {"AveragePool", "ceil_mode", 10},
    {"AveragePool", "dilations", 19},
    {"BatchNormalization Dropout", "is_test", 1, 6},
    {"BatchNormalization", "spatial", 1, 8},
    {"BatchNormalization", "epsilon momentum"},
    {"BatchNormalization", "training_mode", 14},
    {"Bernoulli", "dtype seed"},
    {"BitCast Cast", "to"},
    {"BitShift", "direction"},
    {"BlackmanWindow HammingWindow HannWindow", "output_datatype periodic"},
    {"Cast CastLike QuantizeLinear", "saturate", 19},
    {"Cast CastLike", "round_mode", 24},
    {"CausalConvWithState", "activation"},
    {"CausalConvWithState", "dilation", 29},
    {"Celu Elu LeakyRelu SwiGLU Swish ThresholdedRelu", "alpha"},
    {"CenterCropPad MeanVarianceNormalization", "axes"},
    {"Clip", "max min", 1, 10, Then::Input},
    {"Col2Im", "dilations pads strides"},
    {"Compress Concat Flatten Gather GatherElements Hardmax LogSoftmax OneHot Scatter "
     "ScatterElements Softmax Split TopK",
     "axis"},
    {"ConcatFromSequence", "axis new_axis"},
    {"Constant",
     "sparse_value value value_float value_floats value_int value_ints value_string "
     "value_strings"},
    {"ConstantOfShape", "value"},
    {"Conv ConvInteger QLinearConv", "auto_pad dilations group kernel_shape pads strides"},
    {"ConvTranspose",
     "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
    {"CumProd CumSum", "exclusive reverse"},
    {"DFT", "axis", 1, 19, Then::Input},
    {"DFT", "inverse onesided"},
    {"DeformConv", "dilations group kernel_shape offset_group pads strides"},
    {"DepthToSpace SpaceToDepth", "blocksize"},
    {"DepthToSpace", "mode", 11},
    {"DequantizeLinear QuantizeLinear", "axis", 13},
    {"DequantizeLinear", "block_size", 21},
    {"DequantizeLinear", "output_dtype", 23},
    {"DequantizePacked", "format output_dtype shape"},
    {"Dropout", "ratio", 1, 11, Then::Input},
    {"Dropout", "seed", 12},
    {"Einsum", "equation"},
    {"EyeLike", "dtype k"},
    {"GRU LSTM RNN", "output_sequence", 1, 6},
    {"GRU RNN", "activation_alpha activation_beta activations clip direction hidden_size"},
    {"GRU", "linear_before_reset", 3},
    {"GRU LSTM RNN", "layout", 14},
    {"GatherND", "batch_dims", 12},
    {"GeGLU Gelu", "approximate"},
    {"Gemm", "broadcast", 1, 6},
    {"Gemm", "alpha beta transA transB"},
    {"GlobalLpPool", "p"},
    {"GridSample", "align_corners mode padding_mode"},
    {"GroupNormalization", "epsilon num_groups"},
    {"GroupNormalization", "stash_type", 21},
    {"GroupedMatMul", "transB"},
    {"HammingWindow", "alpha beta", 29},
    {"HardSigmoid", "alpha beta"},
    {"If", "else_branch then_branch"},
    {"InstanceNormalization", "epsilon"},
    {"IsInf", "detect_negative detect_positive"},
    {"LRN", "alpha beta bias size"},
    {"LSTM",
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
    {"LayerNormalization SimplifiedLayerNormalization", unchecked},
    {"LinearAttention", "chunk_size kv_num_heads q_num_heads scale update_rule"},
    {"LinearAttention", "v_num_heads", 29},
    {"LogCumSumExp", "axis"},
    {"Loop SequenceMap", "body"},
    {"LpNormalization", "axis p"},
    {"LpPool", "auto_pad kernel_shape p pads strides"},
    {"LpPool", "ceil_mode dilations", 18},
    {"MaxPool", "storage_order", 8},
    {"MaxPool", "ceil_mode dilations", 10},
    {"MaxRoiPool", "pooled_shape spatial_scale"},
    {"MaxUnpool", "kernel_shape pads strides"},
    {"MeanVarianceNormalization", "epsilon", 29},
    {"MelWeightMatrix", "output_datatype"},
    {"Mod", "fmod"},
    {"Multinomial", "dtype sample_size seed"},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "ignore_index reduction"},
    {"NonMaxSuppression", "center_point_box"},
    {"Optional", "type"},
    {"Pack Unpack", "axis bits group_size radix"},
    {"Pack", "output_type"},
    {"Pad", "paddings", 1, 1},
    {"Pad", "value", 1, 10, Then::Input},
    {"Pad Resize Upsample", "mode"},
    {"Pad", "pads", 2, 10, Then::Input},
    {"QuantizeLinear", "block_size output_dtype", 21},
    {"QuantizeLinear", "precision", 23},
    {"RMSNormalization", "axis epsilon stash_type"},
    {"RandomNormal", "dtype mean scale seed shape"},
    {"RandomNormalLike", "dtype mean scale seed"},
    {"RandomUniform", "dtype high low seed shape"},
    {"RandomUniformLike", "dtype high low seed"},
    {"Range", "stash_type", 27},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSumSquare",
     "axes", 1, 17, Then::Input},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     "keepdims"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSumSquare",
     "noop_with_empty_axes", 18},
    {"ReduceSum Squeeze Unsqueeze", "axes", 1, 12, Then::Input},
    {"ReduceSum", "noop_with_empty_axes", 13},
    {"RegexFullMatch", "pattern"},
    {"Reshape", "consumed_inputs", 1, 4},
    {"Reshape", "shape", 1, 4, Then::Input},
    {"Reshape", "allowzero", 14},
    {"Resize",
     "coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "nearest_mode",
     11},
    {"Resize", "antialias axes keep_aspect_ratio_policy", 18},
    {"ReverseSequence", "batch_axis time_axis"},
    {"RoiAlign", "mode output_height output_width sampling_ratio spatial_scale"},
    {"RoiAlign", "coordinate_transformation_mode", 16},
    {"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim"},
    {"STFT", "onesided"},
    {"Scan", "directions", 1, 8},
    {"Scan", "body num_scan_inputs"},
    {"Scan", "scan_input_axes scan_input_directions scan_output_axes scan_output_directions", 9},
    {"ScatterElements ScatterND", "reduction", 16},
    {"Selu", "alpha gamma"},
    {"SequenceEmpty", "dtype"},
    {"Shape", "end start", 15},
    {"Shrink", "bias lambd"},
    {"Slice", "axes ends starts", 1, 9, Then::Input},
    {"SpaceToDepth", "mode", 28},
    {"Split", "split", 1, 12, Then::Input},
    {"Split", "num_outputs", 18},
    {"StringNormalizer", "case_change_action is_case_sensitive locale stopwords"},
    {"StringSplit", "delimiter maxsplit"},
    {"TensorScatter", "axis mode"},
    {"TfIdfVectorizer",
     "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes "
     "pool_int64s pool_strings weights"},
    {"TopK", "k", 1, 9, Then::Input},
    {"TopK", "largest sorted", 11},
    {"Transpose", "perm"},
    {"Trilu", "upper"},
    {"Unique", "axis sorted"},
    {"Upsample", "height_scale width_scale", 1, 6},
    {"Upsample", "scales", 7, 8, Then::Input},
});

constexpr auto ml_rows = std::to_array<AttributeRow>({
    {"Binarizer", "threshold"},
    {"CastMap", "cast_to map_form max_map"},
    {"CategoryMapper", "cats_int64s cats_strings default_int64 default_string"},
    {"DictVectorizer", "int64_vocabulary string_vocabulary"},
    {"FeatureVectorizer", "inputdimensions"},
    {"Imputer",
     "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
    {"LabelEncoder", "classes_strings", 1, 1},
    {"LabelEncoder", "default_int64 default_string"},
    {"LabelEncoder",
     "default_float keys_floats keys_int64s keys_strings values_floats values_int64s "
     "values_strings",
     2},
    {"LabelEncoder", "default_tensor keys_tensor values_tensor", 4},
    {"LinearClassifier",
     "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"},
    {"LinearRegressor", "coefficients intercepts post_transform targets"},
    {"Normalizer", "norm"},
    {"OneHotEncoder", "cats_int64s cats_strings zeros"},
    {"SVMClassifier",
     "classlabels_ints classlabels_strings coefficients kernel_params kernel_type "
     "post_transform prob_a prob_b rho support_vectors vectors_per_class"},
    {"SVMRegressor",
     "coefficients kernel_params kernel_type n_supports one_class post_transform rho "
     "support_vectors"},
    {"Scaler", "offset scale"},
    {"TreeEnsemble",
     "aggregate_function leaf_targetids leaf_weights membership_values n_targets "
     "nodes_falseleafs nodes_falsenodeids nodes_featureids nodes_hitrates "
     "nodes_missing_value_tracks_true nodes_modes nodes_splits nodes_trueleafs "
     "nodes_truenodeids post_transform tree_roots"},
    {"TreeEnsembleClassifier",
     "base_values class_ids class_nodeids class_treeids class_weights classlabels_int64s "
     "classlabels_strings nodes_falsenodeids nodes_featureids nodes_hitrates "
     "nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values post_transform"},
    {"TreeEnsembleClassifier",
     "base_values_as_tensor class_weights_as_tensor nodes_hitrates_as_tensor "
     "nodes_values_as_tensor",
     3},
    {"TreeEnsembleRegressor",
     "aggregate_function base_values n_targets nodes_falsenodeids nodes_featureids "
     "nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids "
     "nodes_truenodeids nodes_values post_transform target_ids target_nodeids target_treeids "
     "target_weights"},
    {"TreeEnsembleRegressor",
     "base_values_as_tensor nodes_hitrates_as_tensor nodes_values_as_tensor "
     "target_weights_as_tensor",
     3},
    {"ZipMap", "classlabels_int64s classlabels_strings"},
});

constexpr auto preview_rows = std::to_array<AttributeRow>({
    {"FlexAttention", "prob_mod scale score_mod softmax_precision"},
});

constexpr auto microsoft_rows = std::to_array<AttributeRow>({
    {"Attention",
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
     "rotary_embedding_dim scale unidirectional"},
    {"CDist", "metric"},
    {"CausalConvWithState",
     "activation channels_last dilation input_channel_offset input_channels ndim "
     "state_channels_last state_length state_update_capacity state_window"},
    {"DequantizeLinear QLinearConcat QuantizeLinear", "axis"},
    {"DynamicQuantizeLSTM",
     "activation_alpha activation_beta activations clip direction hidden_size input_forget"},
    {"EmbedLayerNormalization", "epsilon mask_index_type"},
    {"FusedConv",
     "activation activation_params auto_pad dilations group kernel_shape pads strides"},
    {"FusedGemm",
     "activation activation_alpha activation_beta activation_gamma alpha beta transA transB"},
    {"FusedMatMul", "alpha transA transB transBatchA transBatchB"},
    {"GatedRMSNorm", "activation epsilon"},
    {"GatherBlockQuantized", "bits block_size gather_axis quantize_axis"},
    {"GroupQueryAttention",
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
     "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved "
     "scale sliding_window_cache smooth_softmax softcap v_quant_type"},
    {"LinearAttention", "chunk_size kv_num_heads q_num_heads scale state_window update_rule"},
    {"MRotaryEmbedding",
     "interleaved is_packed_batching mrope_layout mrope_section num_heads rotary_embedding_dim "
     "scale"},
    {"MatMulBnb4", "K N block_size quant_type training_mode transB"},
    {"MatMulNBits", "K N accuracy_level bits block_size weight_prepacked"},
    {"MoE QMoE",
     "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion "
     "swiglu_limit swiglu_limit_after_activation use_sparse_mixer"},
    {"QMoE",
     "accuracy_level block_size expert_weight_bits fc1_expert_weight_bits fc2_expert_weight_bits "
     "fc3_expert_weight_bits quant_type weights_prepacked"},
    {"MurmurHash3", "positive seed"},
    {"MultiHeadAttention", "mask_filter_value num_heads scale unidirectional"},
    {"QAttention",
     "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional"},
    {"QEmbedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization", "epsilon"},
    {"QGemm", "alpha transA transB"},
    {"QLinearAveragePool",
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides"},
    {"QLinearGlobalAveragePool", "channels_last"},
    {"QLinearLeakyRelu QuickGelu", "alpha"},
    {"QLinearSoftmax", "axis opset"},
    {"RotaryEmbedding", "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
    {"SparseAttention",
     "do_rotary kv_num_heads num_heads rotary_interleaved scale sparse_block_size"},
    {"Tokenizer", "mark mincharnum pad_value separators tokenexp"},
});

/// An operator that is in no row has no attributes.
constexpr auto tables = std::to_array<AttributeTable>({
    {"", default_rows},
    {"ai.onnx.ml", ml_rows},
    {"ai.onnx.preview", preview_rows},
    {"com.microsoft", microsoft_rows},
});

using Names = std::vector<std::string_view>;
/// Of one operator, in all opsets.
using Attributes = std::map<std::string_view, const AttributeRow*>;
/// By domain and operator.
using Index = std::map<std::pair<std::string_view, std::string_view>, Attributes>;

Names words_of(std::string_view text) {
  Names words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1)
    words.push_back(text.substr(start, text.find(' ', start) - start));
  return words;
}

Index make_index() {
  Index index;
  for (const auto& [domain, rows] : tables) {
    for (const AttributeRow& row : rows) {
      for (const std::string_view op_type : words_of(row.operators)) {
        for (const std::string_view name : words_of(row.attributes))
          index[{domain, op_type}].emplace(name, &row);
      }
    }
  }
  return index;
}

const Attributes& attributes_of(std::string_view domain, std::string_view op_type) {
  static const Index index = make_index();
  static const Attributes none;
  const auto found = index.find({domain, op_type});
  return found == index.end() ? none : found->second;
}

bool holds_in(const AttributeRow& row, std::int64_t opset) {
  return row.first_opset <= opset && opset <= row.last_opset;
}

/// Says where an attribute is that this opset lacks.
std::string other_opsets(std::string_view name, const AttributeRow& row, std::int64_t opset) {
  if (opset < row.first_opset)
    return fmt::format("{} is an attribute only from opset {}", name, row.first_opset);
  if (row.then == Then::Input)
    return fmt::format("{} is an input from opset {}", name, row.last_opset + 1);
  return fmt::format("{} is an attribute only up to opset {}", name, row.last_opset);
}

std::string advice(std::string_view name, const Attributes& known, std::int64_t opset) {
  if (known.contains(name)) return other_opsets(name, *known.at(name), opset);
  Names current;
  Names all;
  for (const auto& [candidate, row] : known) {
    all.push_back(candidate);
    if (holds_in(*row, opset)) current.push_back(candidate);
  }
  if (const Names meant = detail::nearest_names(name, current); !meant.empty())
    return fmt::format("did you mean {}?", fmt::join(meant, " or "));
  if (const Names meant = detail::nearest_names(name, all); !meant.empty())
    return fmt::format("did you mean {}? {}", meant[0], advice(meant[0], known, opset));
  return current.empty() ? "it takes none" : fmt::format("it takes {}", fmt::join(current, ", "));
}

}  // namespace

bool allows_attribute(std::string_view domain, std::string_view op_type, std::int64_t opset,
                      std::string_view name) {
  const Attributes& known = attributes_of(domain, op_type);
  // ONNX leaves names that begin with two underscores to tools.
  if (name.starts_with("__") || known.contains(unchecked)) return true;
  const auto found = known.find(name);
  return found != known.end() && holds_in(*found->second, opset);
}

void check_attribute_names(const Node& node) {
  for (const auto& [name, content] : node.attributes) {
    if (allows_attribute(node.domain, node.op_type, node.opset, name)) continue;
    detail::malformed("the operator has no attribute {}; {}", detail::quoted(name),
                      advice(name, attributes_of(node.domain, node.op_type), node.opset));
  }
}

}  // namespace tenon::onnx
