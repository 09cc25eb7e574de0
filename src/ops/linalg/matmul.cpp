// The matrix product, with what the executor fuses into it.
#include "core/axes.hpp"
#include "core/fail.hpp"
#include "kernels/gemm/small_product.hpp"
#include "ops/dispatch/direct_call.hpp"
#include "ops/dispatch/promotion.hpp"
#include "ops/dispatch/reference_call.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/weights.hpp"
#include "reference/product.hpp"
#include "tenon/ops/contraction.hpp"

namespace tenon {
namespace {

using namespace detail;

Layout with_unit_axis(Layout layout, bool is_missing, std::size_t position) {
  if (is_missing) layout.insert_axis(position, 1, 0);
  return layout;
}

/// A vector is one row.
kernels::ConstBlock block_of(const Tensor& x) {
  const std::ptrdiff_t size = kernels::pitch_of(x.dtype());
  return {TensorAccess::data(x), x.strides()[0] * size, x.strides().back() * size};
}

/// For two small matrices or vectors of f32 or f64, which take no step.
std::optional<Tensor> multiply_directly(const Tensor& left, const Tensor& right,
                                        const Output& out) {
  const DType dtype = left.dtype();
  const auto is_single = [](const Tensor& x) { return x.rank() == 1 || x.rank() == 2; };
  if ((dtype != DType::F32 && dtype != DType::F64) || right.dtype() != dtype || !is_single(left) ||
      !is_single(right) || left.shape().back() != right.shape()[0])
    return std::nullopt;
  const std::int64_t rows = left.rank() == 2 ? left.shape()[0] : 1;
  const std::int64_t columns = right.rank() == 2 ? right.shape()[1] : 1;
  const std::int64_t depth = right.shape()[0];
  const kernels::SmallProduct product(dtype);
  if (!product.takes(rows, columns, depth) || rows * columns * depth == 0) return std::nullopt;
  Shape shape;
  if (left.rank() == 2) shape.push_back(rows);
  if (right.rank() == 2) shape.push_back(columns);
  DirectCall call(table_row(Op::DotGeneral, dtype), shape, rows * columns, out);
  call.reads(left);
  call.reads(right);
  if (!call.is_possible()) return std::nullopt;
  return call.run([&](std::byte* result) {
    product({block_of(left), block_of(right), kernels::dense_block(result, dtype, columns), rows,
             columns, depth});
  });
}

}  // namespace

const Capability& detail::product_row(std::string_view caller, Op op,
                                      std::span<const DType> dtypes) {
  // Starting from the highest kind lets u64 and i64 meet in a float, wherever that stands.
  DType common = std::ranges::max(dtypes, {}, kind_rank);
  for (const DType dtype : dtypes) common = common_dtype(caller, common, dtype);
  // i8 with u8 meets in i16, but is summed in i32 as i8 with i8 is.
  const bool are_bytes =
      std::ranges::all_of(dtypes, [](DType type) { return itemsize(type) == 1; });
  return supported_row(caller, op, common == DType::I16 && are_bytes ? DType::I8 : common);
}

detail::ProductCall::ProductCall(const Tensor& left, std::span<const Tensor> weights)
    : inputs{left}, first_term(1 + weights.size()) {
  inputs.insert(inputs.end(), weights.begin(), weights.end());
}

std::optional<std::size_t> detail::ProductCall::add(const std::optional<Tensor>& term) {
  if (!term) return std::nullopt;
  inputs.push_back(*term);
  return inputs.size() - 1;
}

kernels::Product detail::ProductCall::product(const Signature& signature,
                                              kernels::Window window) const {
  kernels::Product product{signature.row,    {signature.inputs.begin(), signature.inputs.end()},
                           first_term,       signature.output,
                           stages,           int8,
                           std::move(window)};
  if (signature.write == kernels::Write::Accumulate) product.epilogue.add_term(kernels::in_output);
  return product;
}

StepPointer detail::prepare_matmul(const kernels::Product& product, const MatmulShapes& shapes,
                                   const Weights& right) {
  if (right.packed) return right.packed->prepare(product);
  const std::size_t batch_rank = shapes.batch.size();
  Roles roles{axis_range(0, batch_rank), axis_range(batch_rank, batch_rank + 1),
              axis_range(batch_rank + 1, batch_rank + 2)};
  const kernels::MatrixStack matrices =
      roles.of(with_unit_axis(product.inputs[1], shapes.right_is_vector, 1)
                   .broadcast_to(concatenated(shapes.batch, {shapes.depth, shapes.columns})));
  // With one right matrix for the whole batch, the batch is just more rows, unless each matrix has
  // int8 parameters of its own.
  if (matrices.batch.is_uniform() && (right.shape.size() <= 2 || !kernels::is_byte(right.dtype)))
    roles = {{}, axis_range(0, batch_rank + 1), roles.columns};
  return kernels::prepare_matmul(
      roles.of(
          product.inputs[0].broadcast_to(concatenated(shapes.batch, {shapes.rows, shapes.depth}))),
      matrices, product.gemm([&](const Layout& layout) {
        return roles.of(with_unit_axis(with_unit_axis(layout, shapes.left_is_vector, batch_rank),
                                       shapes.right_is_vector, batch_rank + 1));
      }));
}

detail::MatmulShapes::MatmulShapes(const Shape& left, const Shape& right)
    : batch(batch_sizes(left)),
      left_is_vector(left.size() == 1),
      right_is_vector(right.size() == 1) {
  if (left.empty() || right.empty()) reject("matmul: a scalar is no matrix: {} x {}", left, right);
  rows = left_is_vector ? 1 : left[left.size() - 2];
  depth = left.back();
  columns = right_is_vector ? 1 : right.back();
  if (depth != right[right_is_vector ? 0 : right.size() - 2]) {
    reject("matmul: inner sizes differ: {} x {}", left, right);
  }
  if (!broadcast_with(batch, batch_sizes(right))) {
    reject("matmul: batch sizes do not broadcast: {} x {}", left, right);
  }
}

Shape detail::MatmulShapes::result() const {
  Shape shape = batch;
  if (!left_is_vector) shape.push_back(rows);
  if (!right_is_vector) shape.push_back(columns);
  return shape;
}

Tensor matmul(const Tensor& left, const Tensor& right, const Output& out) {
  if (std::optional<Tensor> result = multiply_directly(left, right, out)) return std::move(*result);
  return linear(left, Weights::of(right), {}, out);
}

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const Output& out) {
  if (weight.rank() != 2 || x.rank() == 0 || x.size(-1) != weight.size(1))
    reject("linear: the weight {} is not [outputs, inputs] for {}", describe(weight), describe(x));
  const DType product =
      product_row("linear", Op::DotGeneral, std::array{x.dtype(), weight.dtype()}).output;
  if (bias && kind_rank(bias->dtype()) > kind_rank(product))
    reject("linear: a product of {} cannot take a bias of {}", product, bias->dtype());
  return explained(
      [] { return "linear"; },
      [&] { return detail::linear(x, Weights::of(weight.transpose()), {.addend = bias}, out); });
}

Tensor detail::linear(const Tensor& left, const Weights& right, const LinearOptions& options,
                      const Output& out) {
  const Capability& row =
      product_row("matmul", Op::DotGeneral, std::array{left.dtype(), right.dtype});
  const MatmulShapes shapes(left.shape(), right.shape);
  const Shape shape = shapes.result();
  ProductCall call(left, unpacked(right));
  call.stages.append(kernels::ElementwiseStage{Op::Mul, {}, options.alpha});
  if (options.addend) {
    check_broadcasts_to("matmul", "the addend", *options.addend, shape);
    call.stages.append(kernels::ElementwiseStage{Op::Add, call.add(options.addend), options.beta});
  }
  Epilogue rest = options.epilogue;
  rest.move_into(call.stages, shape, call.inputs);
  const auto by_sums = [&](reference::Sources sources, reference::Sink result) {
    std::optional<reference::Source> addend;
    if (options.addend) addend = sources.back().broadcast_to(shape);
    reference::matmul(sources[0], sources[1], [&](std::int64_t position, reference::Number sum) {
      result(position, reference::combined(number_of(options.alpha), sum,
                                           addend ? number_of(options.beta) : 0,
                                           addend ? (*addend)[position] : 0, row.output));
    });
  };
  return rest.apply(dispatch(
      {.name = "matmul", .row = row, .inputs = call.inputs, .shape = shape}, out,
      [&](const Signature& signature) {
        return prepare_matmul(call.product(signature), shapes, right);
      },
      by_sums));
}

}  // namespace tenon
