// Operators that draw random numbers.
#include "tenon/ops/random.hpp"

#include <bit>
#include <cmath>

#include "core/tensor/context.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/framework/elementwise.hpp"
#include "onnx/operators/math/seeds.hpp"
#include "ops/creation/streams.hpp"
#include "tenon/ops/arithmetic.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/math.hpp"
#include "tenon/ops/reduction.hpp"
#include "tenon/ops/scan.hpp"
#include "tenon/ops/sorting.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

/// The random numbers of one node in one session. Each run of a draw takes the next stream of
/// the seed, so threads share nothing but a counter.
class Streams {
 public:
  /// `Seed` is the type of the node's attribute.
  template <class Seed = float>
  static Streams of(NodePlan& node) {
    node.is_random();
    const std::optional<Seed> seed = node.attribute<Seed>("seed");
    return Streams(seed ? key_of(*seed) : SeedScope::next());
  }

  /// `draw(generator, out)` fills a new tensor, which no trace takes for a constant.
  template <class Draw>
  Tensor draw(const Shape& shape, DType dtype, const Draw& draw) const {
    const detail::StreamScope scope(taken_);
    return draw(Generator(key_), into(empty(shape, dtype)));
  }

  Tensor uniform(const Shape& shape, const UniformOptions& options) const {
    return draw(shape, options.dtype.value(), [&](Generator generator, const Output& out) {
      return generator.uniform(shape, options, out);
    });
  }

  Tensor bernoulli(const Operand& probability, const Shape& shape, DType dtype) const {
    return draw(shape, dtype, [&](Generator generator, const Output& out) {
      return generator.bernoulli(probability, shape, dtype, out);
    });
  }

 private:
  explicit Streams(std::uint64_t key) : key_(key) {}

  static std::uint64_t key_of(std::int64_t seed) { return seed; }
  static std::uint64_t key_of(float seed) { return std::bit_cast<std::uint32_t>(seed); }

  std::uint64_t key_;
  kernels::StreamCounter taken_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

DType drawn_dtype(const NodePlan& node, ElementType otherwise, DTypeSet allowed) {
  const auto code = node.attribute<std::int64_t>("dtype");
  const ElementType element = code ? element_type_of(*code) : otherwise;
  if (element.is_string || !allowed.contains(element.dtype)) {
    malformed("it cannot draw {}; set another dtype", to_string(element));
  }
  return element.dtype;
}

/// The floats that a node draws: like its input if it has one, or else as its attributes say.
struct Sample {
  DType dtype;
  Shape declared = {};

  Shape shape(const Inputs& inputs) const { return inputs.has(0) ? inputs[0].shape() : declared; }
};

Sample gives_sample(NodePlan& node, Op op) {
  const DType dtype =
      drawn_dtype(node, node.has_input(0) ? node.element(0) : DType::F32, dtypes::floats);
  node.uses(op, dtype);
  if (node.has_input(0)) {
    node.gives_like(dtype, 0);
    return {dtype};
  }
  const Shape shape = node.required<std::vector<std::int64_t>>("shape");
  for (const std::int64_t size : shape) {
    if (size < 0) malformed("its shape has the negative size {}", size);
  }
  node.gives(dtype, [&] { return Sizes(shape.begin(), shape.end()); });
  return {dtype, shape};
}

OpKernel plan_normal(NodePlan& node) {
  const Sample sample = gives_sample(node, Op::RandomNormal);
  const NormalOptions options{node.real("mean", 0), node.real("scale", 1), sample.dtype};
  if (!std::isfinite(options.mean) || !std::isfinite(options.stddev) || options.stddev < 0) {
    malformed("no normal distribution has mean {} and scale {}", options.mean, options.stddev);
  }
  return single([=, streams = Streams::of(node)](const Inputs& inputs) {
    const Shape shape = sample.shape(inputs);
    return streams.draw(shape, sample.dtype, [&](Generator generator, const Output& out) {
      return generator.normal(shape, options, out);
    });
  });
}

OpKernel plan_uniform(NodePlan& node) {
  const Sample sample = gives_sample(node, Op::RandomUniform);
  const UniformOptions options{node.real("low", 0), node.real("high", 1), sample.dtype};
  const auto ends = Tensor::from({options.low, options.high}).to(sample.dtype).to_vector<double>();
  if (!std::isfinite(ends[1] - ends[0]) || options.low > options.high) {
    malformed("it cannot draw {} from {} to {}", sample.dtype, options.low, options.high);
  }
  return single(
      [=, is_point = ends[0] == ends[1], streams = Streams::of(node)](const Inputs& inputs) {
        if (is_point) return full(sample.shape(inputs), options.low, sample.dtype);
        return streams.uniform(sample.shape(inputs), options);
      });
}

OpKernel plan_bernoulli(NodePlan& node) {
  const DType dtype = drawn_dtype(node, node.dtype(0), dtypes::ordered);
  node.gives_like(node.uses(Op::RandomBernoulli, dtype), 0);
  return single([dtype, streams = Streams::of(node)](const Inputs& inputs) {
    return streams.bernoulli(inputs[0], inputs[0].shape(), dtype);
  });
}

/// Draws from each row of logits, by looking up uniform numbers among its running totals.
Tensor draw_classes(const Tensor& logits, std::int64_t count, const Streams& streams) {
  if (logits.rank() != 2) reject("its input must be [batch, classes], not {}", logits.shape());
  // A trace would keep a step for each row, and ends where memory is exposed.
  if (logits.size(0) > 64) detail::Context::current().expose(empty({1}));
  const Tensor greatest = max(logits, 1, {.keepdims = true}).to(DType::F64);
  if (!all(tenon::isfinite(greatest)).item<bool>()) {
    reject("the greatest log-probability of each row must be finite");
  }
  const Tensor totals = cumsum(tenon::exp(sub(logits, greatest)), 1);
  const Shape shape{logits.size(0), count};
  const Tensor targets =
      mul(streams.uniform(shape, {.dtype = DType::F64}), totals.slice(1, {.start = -1}));
  const Tensor classes = empty(shape, DType::I64);
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    searchsorted(totals[row], targets[row], {.right = true}, into(classes[row]));
  }
  return classes;
}

OpKernel plan_multinomial(NodePlan& node) {
  const DType dtype = drawn_dtype(node, DType::I32, {DType::I32, DType::I64});
  const std::int64_t count = node.integer("sample_size", 1);
  if (count < 0) malformed("sample_size cannot be {}", count);
  node.uses(Op::ReduceMax, node.dtype(0));
  node.gives(dtype, [&] { return Sizes{node.type(0).shape.value_or(Sizes(2)).at(0), count}; });
  return single([=, streams = Streams::of(node)](const Inputs& inputs) {
    return draw_classes(inputs[0], count, streams).to(dtype);
  });
}

bool dropout_can_train(const NodePlan& node) {
  if (node.opset() < 7) return !node.flag("is_test");
  if (!node.has_input(2)) return false;
  if (node.dtype(2) != DType::Bool)
    malformed("training_mode must be a bool, not {}", node.dtype(2));
  const std::optional<Tensor>& mode = node.type(2).constant;
  return !mode || mode->numel() != 1 || mode->item<bool>();
}

/// The share of the elements to drop in this run.
double dropped_share(const Inputs& inputs, double otherwise) {
  if (inputs.has(2) && !inputs[2].item<bool>()) return 0;
  const double ratio = inputs.has(1) ? inputs[1].item<double>() : otherwise;
  if (!(ratio >= 0 && ratio < 1)) reject("its ratio must be in [0, 1), not {}", ratio);
  return ratio;
}

OpKernel plan_dropout(NodePlan& node) {
  const DType dtype = node.uses(Op::View, node.dtype(0));
  const DType mask_dtype = node.opset() < 10 ? dtype : DType::Bool;
  if (node.has_input(1) && !is_float(node.dtype(1))) malformed("its ratio must be a float");
  node.gives_like(dtype, 0);
  node.gives_like(mask_dtype, 0);
  auto keep_all = [one = ones({}, mask_dtype)](const Inputs& inputs, std::span<Value> outputs) {
    outputs[0] = inputs[0];
    outputs[1] = one.broadcast_to(inputs[0].shape());
  };
  if (!dropout_can_train(node)) return keep_all;
  node.needs(also::random);
  const DType wide = node.widens(dtype);
  const double usual_ratio = node.real("ratio", 0.5F);
  const Streams streams = Streams::of<std::int64_t>(node);
  return [=](const Inputs& inputs, std::span<Value> outputs) {
    // Planning cannot know whether a run will train, and has promised this copy for every run.
    const Tensor x = widen(inputs[0], wide);
    const double kept = 1 - dropped_share(inputs, usual_ratio);
    if (kept == 1) {
      keep_all(inputs, outputs);
      return;
    }
    const Tensor mask = streams.bernoulli(kept, x.shape(), DType::Bool);
    outputs[0] = (detail::Expression(x) * detail::Expression(mask) * (1 / kept)).evaluate(dtype);
    outputs[1] = mask.to(mask_dtype);
  };
}

}  // namespace

extern constexpr Family random_operators{
    {"Bernoulli", 15, {1}, takes::floats, plan_bernoulli},
    {"Dropout", 1, {1, 3}, {dtypes::floats | byte_floats}, plan_dropout},
    {"Multinomial",
     7,
     {1},
     takes::floats,
     plan_multinomial,
     also::random | also::statistics | also::sorting | also::f64},
    {"RandomNormal", 1, {0}, takes::floats, plan_normal},
    {"RandomNormalLike", 1, {1}, takes::anything, plan_normal},
    {"RandomUniform", 1, {0}, takes::floats, plan_uniform},
    {"RandomUniformLike", 1, {1}, takes::anything, plan_uniform},
};

}  // namespace tenon::onnx
