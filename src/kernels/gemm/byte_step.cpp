#include "kernels/gemm/byte_step.hpp"

#include <cstring>
#include <utility>

#include "kernels/gemm/byte_tile.hpp"

namespace tenon::kernels {
namespace {

/// The lanes of the widest vector.
constexpr int64_t list_granule = 16;
/// The least multiplications that are worth handing to another thread.
constexpr int64_t task_work = 1 << 19;

RequantizationParams steps_of(const Requantization& requantization) {
  const Quantizer& last = requantization.last();
  RequantizationParams steps{};
  steps.first = requantization.first.bounds_in_steps();
  steps.first_ratio = requantization.first.scale / last.scale;
  steps.second = last.bounds_in_steps();
  steps.zero_point = last.zero_point;
  if (const std::optional<Quantizer>& residual = requantization.residual) {
    steps.residual_flip = residual->dtype == DType::I8 ? sign_bit : 0;
    steps.residual_ratio = residual->scale / last.scale;
    steps.shift =
        -static_cast<float>(residual->zero_point + steps.residual_flip) * steps.residual_ratio;
  }
  if (requantization.rounds_last) {
    const auto zero_point = static_cast<float>(std::exchange(steps.zero_point, 0));
    steps.shift += zero_point;
    steps.second = {steps.second.low + zero_point, steps.second.high + zero_point};
  }
  return steps;
}

DType residual_dtype(const ByteProduct& product) {
  const bool is_quantized = product.requantization && product.residual;
  return is_quantized ? product.residual->matrices.dtype : product.output.dtype;
}

Block take_block(const ByteTask& task, DType dtype, TileScope& scope) {
  return dense_block(scope.take(task.rows.count * task.columns.count * itemsize(dtype)), dtype,
                     task.columns.count);
}

}  // namespace

ByteParameter::ByteParameter(const std::optional<ByteOperand>& operand, DType dtype)
    : dtype_(dtype) {
  if (!operand) return;
  input_ = operand->input;
  batch_ = operand->matrices.batch;
  reader_ = operand->matrices.reader(dtype);
}

const std::byte* ByteParameter::base(const ByteTask& task) const {
  const Frame& frame = task.frame;
  return (input_ == ByteOperand::in_output ? frame.outputs[0] : frame.inputs[input_]) +
         batch_.offset(task.batch);
}

std::byte* ByteParameter::list(const ByteTask& task, const Region& region, TileScope& scope) const {
  const std::size_t bytes =
      round_up(region.rows.count * region.columns.count, list_granule) * itemsize(dtype_);
  std::byte* values = scope.take(bytes);
  std::memset(values, 0, bytes);
  if (reader_) reader_->load(base(task), region, dense_block(values, dtype_, region.columns.count));
  return values;
}

ConstBlock ByteParameter::block(const ByteTask& task, TileScope& scope) const {
  if (!reader_) return {};
  return reader_->read(base(task), {task.rows, task.columns}, take_block(task, dtype_, scope));
}

ByteStep::ByteStep(const ByteProduct& product, const Sizes& sizes)
    : sizes_(sizes),
      output_(product.output),
      writer_(output_.writer(output_.dtype)),
      right_dtype_(product.right.matrices.dtype),
      left_zero_(product.left_zero, DType::I32),
      right_zero_(product.right_zero, DType::I32),
      bias_(product.bias, DType::I32),
      scale_(product.scale, DType::F32),
      shift_(product.shift, DType::F32),
      residual_(product.residual, residual_dtype(product)),
      activator_(product.activation),
      finish_(byte_finish_kernel(output_.dtype,
                                 product.requantization && product.requantization->second)) {
  if (product.residual && have_same_strides(product.residual->matrices, output_))
    input_like_output_ = product.residual->input;
  if (!product.requantization) return;
  unit_ = product.requantization->first.scale;
  steps_ = steps_of(*product.requantization);
}

double ByteStep::operations() const {
  const int64_t sums = output_.batch.size() * output_.rows.size() * output_.columns.size();
  return 2 * static_cast<double>(sums) * static_cast<double>(sizes_.depth);
}

/// The sums are exact, so the cut may follow the thread count.
Region ByteStep::first_task(int threads) const {
  const int64_t rows = output_.rows.size();
  const int64_t columns = output_.columns.size();
  const int64_t granule = std::max<int64_t>(sizes_.column_granule, cache_line);
  int64_t down = divide_up(rows, sizes_.most_rows);
  int64_t across = divide_up(columns, sizes_.most_columns);
  while (threads > 1 && output_.batch.size() * down * across < 4 * int64_t{threads}) {
    if (columns > rows && columns / across >= 2 * granule) {
      ++across;
    } else if (rows / down >= 8 * TileKernel::rows) {
      ++down;
    } else {
      break;
    }
  }
  return {{0, round_up(divide_up(rows, down), TileKernel::rows)},
          {0, round_up(divide_up(columns, across), granule)}};
}

void ByteStep::run(const Frame& frame) const {
  const Region size = first_task(frame.threads.size());
  const int64_t height = size.rows.count;
  const int64_t width = size.columns.count;
  const int64_t down = divide_up(output_.rows.size(), height);
  const int64_t across = divide_up(output_.columns.size(), width);
  // Neighbouring tasks share the larger operand.
  const bool shares_columns = output_.columns.size() > output_.rows.size();
  const auto run_tasks = [&](int64_t first, int64_t end) {
    for (int64_t task = first; task < end; ++task) {
      const int64_t place = task % (down * across);
      const int64_t row = shares_columns ? place % down : place / across;
      const int64_t column = shares_columns ? place / down : place % across;
      run_task({frame, task / (down * across), piece(row * height, height, output_.rows.size()),
                piece(column * width, width, output_.columns.size())});
    }
  };
  const int64_t grain = task_work / (height * width) / std::max(sizes_.depth, cache_line);
  frame.threads.run_ranges(output_.batch.size() * down * across, grain, run_tasks);
}

const float* ByteStep::reals(const ByteParameter& parameter, const ByteTask& task,
                             TileScope& scope) const {
  if (!parameter.is_present()) return nullptr;
  const std::span list(parameter.by_column<float>(task, scope), task.columns.count);
  if (const float unit = unit_; unit != 1) {
    for (float& number : list) number /= unit;
  }
  return list.data();
}

void ByteStep::run_task(const ByteTask& task) const {
  TileScope scope;
  auto* offsets = bias_.by_column<std::int32_t>(task, scope);
  ByteFinish finish{.kernel = finish_,
                    .offsets = offsets,
                    .terms = {},
                    .scales = reals(scale_, task, scope),
                    .shifts = reals(shift_, task, scope),
                    .residual = residual_.block(task, scope),
                    .rectifier = activator_.rectifier(),
                    .steps = &steps_,
                    .out = {}};
  writer_.write(task.frame.outputs[0] + output_.batch.offset(task.batch), {task.rows, task.columns},
                take_block(task, output_.dtype, scope), [&](const Block& out) {
                  finish.out = out;
                  compute(task, finish, offsets);
                  activator_.finish(out, task.rows.count, task.columns.count);
                });
}

std::int32_t* ByteStep::left_zeros(const ByteTask& task, DType dtype, TileScope& scope) const {
  const std::span zeros(left_zero_.by_row<std::int32_t>(task, scope), task.rows.count);
  for (std::int32_t& zero : zeros) zero += dtype == DType::I8 ? sign_bit : 0;
  return zeros.data();
}

std::int32_t* ByteStep::right_zeros(const ByteTask& task, TileScope& scope) const {
  const std::span zeros(right_zero_.by_column<std::int32_t>(task, scope), task.columns.count);
  for (std::int32_t& zero : zeros) zero -= right_dtype_ == DType::U8 ? sign_bit : 0;
  return zeros.data();
}

}  // namespace tenon::kernels
