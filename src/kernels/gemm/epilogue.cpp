#include "kernels/gemm/epilogue.hpp"

#include "kernels/elementwise/formulas.hpp"

namespace tenon::kernels {
namespace {

bool is_one(const Scalar& value) {
  return value.to<std::complex<double>>() == 1.0;
}

}  // namespace

bool have_same_strides(const MatrixStack& one, const MatrixStack& other) {
  const auto match = [](const AxisGroup& first, const AxisGroup& second) {
    return first.is_linear() && second.is_linear() && first.pitch() == second.pitch();
  };
  return one.dtype == other.dtype && match(one.batch, other.batch) && match(one.rows, other.rows) &&
         match(one.columns, other.columns);
}

void Epilogue::append(Stage stage) {
  const auto* row = std::get_if<ElementwiseStage>(&stage);
  if (row == nullptr || row->op != Op::Mul || row->input || !is_one(row->number))
    stages_.push_back(stage);
}

std::optional<std::size_t> Epilogue::term(std::size_t stage) const {
  const auto* row =
      stage < stages_.size() ? std::get_if<ElementwiseStage>(&stages_[stage]) : nullptr;
  return row != nullptr && row->op == Op::Add && is_one(row->number) ? row->input : std::nullopt;
}

std::optional<std::size_t> Epilogue::take_term() {
  const std::optional<std::size_t> input = term();
  if (input) stages_.erase(stages_.begin());
  return input;
}

std::optional<ClampBounds> Epilogue::take_clamp() {
  const auto* found =
      stages_.empty() ? nullptr : std::get_if<ClampBounds>(std::get_if<Activation>(stages_.data()));
  if (found == nullptr) return std::nullopt;
  const ClampBounds bounds = *found;
  stages_.erase(stages_.begin());
  return bounds;
}

ConstBlock TermReader::read(const GemmTask& task, TileScope& scope, int64_t granule) const {
  return reader_.read_distinct(task.region, [&](const Region& region) -> ConstBlock {
    const int64_t width = round_up(region.columns.count, granule);
    if (width == region.columns.count) return reader_.read(matrix(task), region, scope);
    const Block tile = take_block(scope, dtype_, region.rows.count, width);
    std::memset(tile.data, 0, region.rows.count * tile.row_pitch);
    load(task, region, tile);
    return tile;
  });
}

EpilogueTail::EpilogueTail(const Epilogue& epilogue, const Terms& terms, DType dtype)
    : dtype_(dtype) {
  for (const Epilogue::Stage& given : epilogue.stages()) {
    Stage& stage = stages_.emplace_back();
    if (const auto* activation = std::get_if<Activation>(&given)) {
      const auto* kind = std::get_if<ActivationKind>(activation);
      stage.kernel = kind != nullptr ? activation_row_kernel(*kind) : clamp_kernel();
      if (kind == nullptr) stage.bounds = std::get<ClampBounds>(*activation);
      continue;
    }
    const auto& [op, input, number] = std::get<ElementwiseStage>(given);
    stage.kernel = row_kernels(op, dtype).apply;
    if (input) stage.term.emplace(terms, *input, dtype);
    reads_output_ |= input == in_output;
    if (input && is_one(number)) continue;
    stage.number.resize(itemsize(dtype));
    Transfer(number.dtype(), dtype)({static_cast<const std::byte*>(number.data())},
                                    dense_block(stage.number.data(), dtype, 1), 1, 1);
    multiply_ = row_kernels(Op::Mul, dtype).apply;
    copy_ = block_copy(itemsize(dtype));
  }
}

ConstBlock EpilogueTail::operand(const Stage& stage, const GemmTask& task, TileScope& scope) const {
  if (stage.number.empty()) return stage.term->read(task, scope);
  const auto& [rows, columns] = task.region;
  Block numbers = take_block(scope, dtype_, 1, columns.count);
  copy_({stage.number.data()}, numbers, 1, columns.count);
  numbers.row_pitch = 0;
  if (!stage.term) return numbers;
  const Block scaled = take_block(scope, dtype_, rows.count, columns.count);
  stage.term->load(task, task.region, scaled);
  map_blocks(multiply_, {scaled, numbers}, scaled, task.region);
  return scaled;
}

void EpilogueTail::operator()(const GemmTask& task, const Block& sums) const {
  for (const Stage& stage : stages_) {
    TileScope scope;
    ConstBlock second = sums;
    if (stage.bounds) second = {reinterpret_cast<const std::byte*>(&*stage.bounds)};
    if (stage.term || !stage.number.empty()) second = operand(stage, task, scope);
    map_blocks(stage.kernel, {sums, second}, sums, task.region);
  }
}

void map_blocks(RowKernel kernel, const std::array<ConstBlock, 2>& blocks, const Block& out,
                const Region& region) {
  const std::ptrdiff_t dense = region.columns.count * out.column_pitch;
  const bool are_dense =
      out.row_pitch == dense && blocks[0].row_pitch == dense && blocks[1].row_pitch == dense;
  const int64_t together = are_dense ? region.rows.count : 1;
  for (int64_t row = 0; row < region.rows.count; row += together) {
    const std::array<const void*, 2> operands{blocks[0].row(row), blocks[1].row(row)};
    kernel(operands.data(), out.row(row), together * region.columns.count);
  }
}

}  // namespace tenon::kernels
