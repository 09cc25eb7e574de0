// Linear quantization and its inverse.
#include "core/axes.hpp"
#include "core/copy_counter.hpp"
#include "onnx/graph/element_type.hpp"
#include "onnx/operators/elementwise.hpp"
#include "onnx/operators/narrowing.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/movement.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using detail::reject;

constexpr DTypeSet quantized_dtypes =
    byte_floats | dtypes::packed | DTypeSet{DType::I8, DType::U8, DType::I16, DType::U16};
constexpr DTypeSet scale_dtypes = dtypes::floats | DTypeSet{DType::I32, DType::F8E8M0};

/// A dtype with the same values, in which each element has bytes of its own.
DType unpacked(DType dtype) {
  return is_packed(dtype) ? arithmetic_dtype(dtype) : dtype;
}

/// The scale and zero point of a node, which have one shape.
struct Parameters {
  static Parameters of(const Inputs& inputs) {
    Parameters given{inputs[1], inputs.optional(2)};
    if (!given.zero_point) return given;
    const Tensor& zero_point = *given.zero_point;
    const bool are_single = given.scale.numel() == 1 && zero_point.numel() == 1;
    if (!are_single && zero_point.shape() != given.scale.shape()) {
      reject("its scale has the shape {}, but its zero point has {}", given.scale.shape(),
             zero_point.shape());
    }
    given.zero_point = zero_point.to(unpacked(zero_point.dtype())).reshape(given.scale.shape());
    return given;
  }

  Parameters viewed(detail::FunctionRef<Tensor(const Tensor&)> view) const {
    return {view(scale), zero_point ? std::optional(view(*zero_point)) : std::nullopt};
  }

  Tensor scale;
  std::optional<Tensor> zero_point;
};

/// Which elements share their parameters: all, those at one position of an axis, or blocks along
/// it.
class Granularity {
 public:
  /// Of some of the elements, and parameters that broadcast to them.
  using Map = detail::FunctionRef<Expression(const Expression&, const Parameters&)>;

  explicit Granularity(const NodePlan& node)
      : axis_(node.integer("axis", 1)), block_(node.integer("block_size", 0)) {
    if (block_ < 0) malformed("block_size cannot be {}", block_);
  }

  Tensor apply(Map map, const Tensor& x, const Parameters& parameters, DType result) const {
    if (!is_blocked(parameters)) return map(Expression(x), aligned(parameters, x)).evaluate(result);
    Tensor output = empty(x.shape(), result);
    apply_into(map, x, parameters, output);
    return output;
  }

  /// `output` may be `x`.
  void apply_into(Map map, const Tensor& x, const Parameters& parameters,
                  const Tensor& output) const {
    if (!is_blocked(parameters)) {
      map(Expression(x), aligned(parameters, x)).evaluate_into(output);
      return;
    }
    const std::int64_t axis = axis_of(x);
    check_blocks(x.shape(), parameters.scale.shape(), axis);
    if (x.numel() == 0) return;
    const std::int64_t whole = x.size(axis) / block_;
    const auto run = [&](std::int64_t first, std::int64_t count, std::int64_t length) {
      if (count == 0 || length == 0) return;
      Shape split = x.shape();
      split[axis] = length;
      split.insert(axis, count);
      const Slice elements{first * block_, (first * block_) + (count * length)};
      const Parameters own = parameters.viewed([&](const Tensor& all) {
        return all.slice(axis, {first, first + count}).unsqueeze(axis + 1);
      });
      map(Expression(x.slice(axis, elements).reshape(split)), own)
          .evaluate_into(output.slice(axis, elements).reshape(split));
    };
    run(0, whole, block_);
    run(whole, 1, x.size(axis) % block_);
  }

 private:
  bool is_blocked(const Parameters& parameters) const {
    return block_ != 0 && parameters.scale.numel() != 1;
  }

  std::int64_t axis_of(const Tensor& x) const {
    // The default axis is 1, which a vector lacks.
    if (x.rank() == 1 && axis_ == 1) return 0;
    return static_cast<std::int64_t>(detail::resolve_axis("its input", axis_, x.shape().size()));
  }

  Parameters aligned(const Parameters& parameters, const Tensor& x) const {
    Shape shape;
    if (parameters.scale.numel() != 1) {
      const std::int64_t axis = axis_of(x);
      shape.push_back(x.size(axis));
      if (parameters.scale.shape() != shape) {
        reject("its scale must have the shape [] or {} for axis {} of {}, not {}", shape, axis_,
               x.shape(), parameters.scale.shape());
      }
      while (std::ssize(shape) < x.rank() - axis) shape.push_back(1);
    }
    return parameters.viewed([&](const Tensor& tensor) { return tensor.reshape(shape); });
  }

  void check_blocks(const Shape& x, const Shape& scale, std::int64_t axis) const {
    Shape expected = x;
    expected[axis] = (x[axis] / block_) + (x[axis] % block_ != 0 ? 1 : 0);
    if (scale == expected) return;
    reject("its scale must have the shape {} for blocks of {} along axis {} of {}, not {}",
           expected, block_, axis_, x, scale);
  }

  std::int64_t axis_;
  std::int64_t block_;
};

/// An attribute that names a dtype, where 0 names none.
std::optional<DType> dtype_attribute(const NodePlan& node, std::string_view name) {
  const std::int64_t code = node.integer(name, 0);
  return code == 0 ? std::nullopt : std::optional(dtype_of_code(code));
}

DType scale_dtype(const NodePlan& node) {
  if (!scale_dtypes.contains(node.dtype(1))) malformed("its scale cannot be {}", node.dtype(1));
  return node.dtype(1);
}

DType quantized_dtype(const NodePlan& node) {
  const std::optional<DType> named = dtype_attribute(node, "output_dtype");
  const DType dtype = node.has_input(2) ? node.dtype(2) : named.value_or(DType::U8);
  if (named && *named != dtype) {
    malformed("its output_dtype is {}, but its zero point is {}", *named, dtype);
  }
  if (!quantized_dtypes.contains(dtype)) malformed("it cannot quantize to {}", dtype);
  return dtype;
}

/// The float in which QuantizeLinear divides.
DType division_dtype(const NodePlan& node) {
  const DType scale = scale_dtype(node);
  const DType dtype = dtype_attribute(node, "precision").value_or(scale);
  if (!scale_dtypes.contains(dtype)) malformed("its precision cannot be {}", dtype);
  if (dtype == DType::F8E8M0) return DType::F32;
  return dtype == DType::I32 ? DType::F64 : dtype;
}

Kernel plan_quantize(NodePlan& node) {
  const DType target = quantized_dtype(node);
  const DType precision = division_dtype(node);
  const bool saturates = node.integer("saturate", 1) != 0 || !byte_floats.contains(target);
  const DType via = unpacked(target);
  node.uses(Op::Div, node.dtype(0));
  node.widens(target, via);
  node.gives_like(target, 0);
  const auto map = [=](const Expression& x, const Parameters& parameters) {
    const Expression steps =
        (x.to(precision) / Expression(parameters.scale).to(precision)).to(precision);
    const std::optional<Expression> zero_point(parameters.zero_point);
    if (saturates) return quantized(steps, zero_point, target);
    return zero_point ? steps + *zero_point : steps;
  };
  return single([=, granularity = Granularity(node)](const Inputs& inputs) {
    if (via != target) {
      detail::count_copies(1, inputs[0].numel() * itemsize(via),
                           fmt::format("{} takes a copy in {}", target, via));
    }
    return granularity.apply(map, inputs[0], Parameters::of(inputs), via).to(target);
  });
}

Expression dequantized(const Expression& x, const Parameters& parameters) {
  const Expression scale(parameters.scale);
  if (!parameters.zero_point) return x * scale;
  // The difference is exact: in f32 for anything narrower than i32.
  const DType exact = x.dtype() == DType::I32 ? DType::I64 : DType::F32;
  return (x.to(exact) - Expression(*parameters.zero_point).to(exact)) * scale;
}

Kernel plan_dequantize(NodePlan& node) {
  const DType scale = scale_dtype(node);
  if (is_integer(scale)) malformed("its scale cannot be {}", scale);
  if (node.has_input(2) && node.dtype(2) != node.dtype(0)) {
    malformed("its input is {}, but its zero point is {}", node.dtype(0), node.dtype(2));
  }
  const DType result =
      dtype_attribute(node, "output_dtype").value_or(scale == DType::F8E8M0 ? DType::F32 : scale);
  if (!dtypes::floats.contains(result)) malformed("it cannot dequantize to {}", result);
  node.gives_like(result, 0);
  return single([result, granularity = Granularity(node)](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    const Parameters parameters = Parameters::of(inputs);
    if (!is_packed(x.dtype())) return granularity.apply(&dequantized, x, parameters, result);
    // Every float holds a packed value exactly, so the result is where they are unpacked.
    Tensor output = copy(x, into(empty(x.shape(), result)));
    granularity.apply_into(&dequantized, output, parameters, output);
    return output;
  });
}

void quantize_dynamically(const Inputs& inputs, std::span<Value> outputs) {
  const Tensor& x = inputs[0];
  const Tensor sample = x.numel() == 0 ? zeros({}, x.dtype()) : x;
  const Expression low = minimum(Expression(min(sample)), 0);
  const Expression range = maximum(Expression(max(sample)), 0) - low;
  // Zeros have no range, but a scale of 0 could not be divided by.
  const Tensor scale = (where(equal(range, 0), 1, range) / 255).evaluate(x.dtype());
  const Tensor zero_point = round((0 - low) / Expression(scale)).evaluate(DType::U8);
  outputs[0] = quantized(Expression(x) / Expression(scale), Expression(zero_point), DType::U8)
                   .evaluate(DType::U8);
  if (outputs.size() > 1) outputs[1] = scale;
  if (outputs.size() > 2) outputs[2] = zero_point;
}

Kernel plan_dynamic_quantize(NodePlan& node) {
  node.gives_like(DType::U8, 0);
  node.gives(Type::tensor(DType::F32, Sizes()));
  node.gives(Type::tensor(DType::U8, Sizes()));
  return quantize_dynamically;
}

constexpr auto family = std::to_array<Operator>({
    {"DequantizeLinear", 10, {2, 3}, {quantized_dtypes | DTypeSet{DType::I32}}, plan_dequantize},
    {"DynamicQuantizeLinear", 11, {1}, {DTypeSet{DType::F32}}, plan_dynamic_quantize},
    {"QuantizeLinear", 10, {2, 3}, {dtypes::floats | DTypeSet{DType::I32}}, plan_quantize},
});

}  // namespace

std::span<const Operator> quantization_operators() {
  return family;
}

}  // namespace tenon::onnx
