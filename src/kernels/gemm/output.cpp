#include "kernels/gemm/output.hpp"

namespace tenon::kernels {
namespace {

/// The values in one row or column of a parameter, or zeros, and then zeros to fill any vector.
template <class T>
std::span<T> list_of(const std::optional<TermReader>& parameter, const GemmTask& task,
                     const Region& line, TileScope& scope) {
  const int64_t count = line.rows.count * line.columns.count;
  const Block tile = take_block(scope, dtype_of<T>, 1, round_up(count, 16));
  std::memset(tile.data, 0, tile.row_pitch);
  if (parameter)
    parameter->load(task, line, dense_block(tile.data, dtype_of<T>, line.columns.count));
  return {tile.row_as<T>(0), static_cast<std::size_t>(count)};
}

RequantizationParams params_of(const Requantization& requantization) {
  const Quantizer& last = requantization.last();
  RequantizationParams params{};
  params.first = requantization.first.bounds_in_steps();
  params.first_ratio = requantization.first.scale / last.scale;
  params.second = last.bounds_in_steps();
  params.zero_point = last.zero_point;
  if (const std::optional<Quantizer>& residual = requantization.residual) {
    params.residual_flip = residual->dtype == DType::I8 ? sign_bit : 0;
    params.residual_ratio = residual->scale / last.scale;
    params.shift =
        -static_cast<float>(residual->zero_point + params.residual_flip) * params.residual_ratio;
  }
  if (requantization.rounds_last) {
    const auto zero_point = static_cast<float>(std::exchange(params.zero_point, 0));
    params.shift += zero_point;
    params.second = {params.second.low + zero_point, params.second.high + zero_point};
  }
  return params;
}

}  // namespace

GemmOutput::GemmOutput(const Gemm& gemm, const GemmConfig& config)
    : sum_(config.sum), nr_(config.nr), granule_(config.granule), batch_(gemm.terms.output.batch) {
  Epilogue rest = gemm.epilogue;
  config.is_int8() ? fuse_int8(gemm, rest) : fuse_plain(gemm, config, rest);
  tail_ = {rest, gemm.terms, stored_};
  writer_ = gemm.terms.output.writer(stored_);
  if (residual_ && have_same_strides(gemm.terms[residual_->input()], gemm.terms.output))
    residual_like_output_ = residual_->input();
}

void GemmOutput::fuse_int8(const Gemm& gemm, Epilogue& rest) {
  const Terms& terms = gemm.terms;
  const auto& [left_zero, right_zero, bias, scale, shift, requantization] = gemm.int8;
  const auto reader = [&](std::optional<std::size_t> input, DType dtype) {
    return input ? std::optional(TermReader(terms, *input, dtype)) : std::nullopt;
  };
  left_zero_ = reader(left_zero, DType::I32);
  right_zero_ = reader(right_zero, DType::I32);
  bias_ = reader(bias, DType::I32);
  scale_ = reader(scale, DType::F32);
  const bool adds_shift =
      scale && !shift && !requantization && rest.term() && terms[*rest.term()].rows.is_uniform();
  shift_ = reader(adds_shift ? rest.take_term() : shift, DType::F32);
  stored_ = scale ? DType::F32 : DType::I32;
  if (requantization) {
    stored_ = terms.output.dtype;
    unit_ = requantization->first.scale;
    requantization_ = params_of(*requantization);
  }
  if (const std::optional<std::size_t> residual = rest.take_term())
    residual_.emplace(terms, *residual, requantization ? terms[*residual].dtype : stored_);
  clamp_ = rest.take_clamp();
  store_ = int8_store(stored_, requantization && requantization->second);
}

void GemmOutput::fuse_plain(const Gemm& gemm, const GemmConfig& config, Epilogue& rest) {
  const Terms& terms = gemm.terms;
  stored_ = sum_;
  if (config.fuses == GemmConfig::Fuses::Nothing) return;
  const bool fuses = config.fuses == GemmConfig::Fuses::Epilogue;
  // Until the last block of depth, the output may hold partial sums.
  const auto suits_residual = [&] { return fuses && rest.term() && rest.term() != in_output; };
  const bool is_only_residual =
      suits_residual() && !rest.term(1) && !terms[*rest.term()].rows.is_uniform();
  if (rest.term() && !is_only_residual) addend_.emplace(terms, *rest.take_term(), sum_);
  const std::optional<std::size_t> residual = suits_residual() ? rest.take_term() : std::nullopt;
  if (fuses) clamp_ = rest.take_clamp();
  const DType output = terms.output.dtype;
  if (config.store_halves != nullptr && output == config.packed && rest.stages().empty() &&
      (!residual || terms[*residual].dtype == output)) {
    stored_ = output;
    store_ = config.store_halves;
  }
  if (residual) residual_.emplace(terms, *residual, stored_);
}

const float* GemmOutput::in_steps(const OptionalReader& reals, const GemmTask& task,
                                  TileScope& scope) const {
  if (!reals) return nullptr;
  const std::span list = list_of<float>(reals, task, {{0, 1}, task.region.columns}, scope);
  if (const float unit = unit_; unit != 1) {
    for (float& number : list) number /= unit;
  }
  return list.data();
}

void GemmOutput::write(const GemmTask& task, FunctionRef<void(Sums&)> compute) const {
  TileScope scope;
  const auto& [rows, columns] = task.region;
  Sums sums{addend(task, scope), {}, {.store = store_, .clamp = clamp_ ? &*clamp_ : nullptr}};
  TileEpilogue& epilogue = sums.epilogue;
  if (residual_) epilogue.residual = residual_->read(task, scope, granule_);
  if (sum_ == DType::I32) {
    epilogue.offsets = list_of<std::int32_t>(bias_, task, {{0, 1}, columns}, scope).data();
    epilogue.scales = in_steps(scale_, task, scope);
    epilogue.shifts = in_steps(shift_, task, scope);
    epilogue.requantization = &requantization_;
  }
  const int64_t width = round_up(columns.count, nr_);
  if (store_ != nullptr) {
    // The sums of a panel lie together, so that they do not compete for a few sets of the cache.
    sums.partial = {take_block(scope, sum_, rows.count, width).data, nr_ * pitch_of(sum_),
                    rows.count * pitch_of(sum_)};
  }
  const auto fill = [&](const Block& out) {
    epilogue.out = out;
    if (store_ == nullptr) sums.partial = out;
    compute(sums);
    tail_(task, out);
  };
  std::byte* matrix = task.frame.outputs[0] + batch_.offset(task.batch);
  // The tail takes all the rows of a dense tile in one call, which short rows need.
  const bool is_dense = store_ != nullptr || (columns.count < nr_ && columns.count % granule_ == 0);
  const Block tile = take_block(scope, stored_, rows.count, is_dense ? columns.count : width);
  if (columns.count % granule_ == 0 && !tail_.reads_output())
    return writer_->write(matrix, task.region, tile, fill);
  fill(tile);
  writer_->store(tile, matrix, task.region);
}

std::span<std::int32_t> GemmOutput::left_zeros(const GemmTask& task, std::int32_t offset,
                                               TileScope& scope) const {
  const std::span zeros =
      list_of<std::int32_t>(left_zero_, task, {task.region.rows, {0, 1}}, scope);
  for (std::int32_t& zero : zeros) zero += offset;
  return zeros;
}

std::span<std::int32_t> GemmOutput::right_zeros(const GemmTask& task, DType stored,
                                                TileScope& scope) const {
  const std::span zeros =
      list_of<std::int32_t>(right_zero_, task, {{0, 1}, task.region.columns}, scope);
  for (std::int32_t& zero : zeros) zero -= stored == DType::U8 ? sign_bit : 0;
  return zeros;
}

}  // namespace tenon::kernels
