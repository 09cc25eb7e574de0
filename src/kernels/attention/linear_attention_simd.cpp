// The columns of a state never meet, so a few vectors of them take all the tokens while they stay
// in the first cache.
#include "kernels/attention/linear_attention.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/position_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// Calls `visit(index, position)` for each.
template <class Visit, class... Positions>
HWY_INLINE void for_each_of(const Visit& visit, const Positions&... positions) {
  std::size_t index = 0;
  (visit(index++, positions), ...);
}

template <class T, class... Positions>
HWY_INLINE void add_token(const DeltaRuleTile& tile, int64_t token, const Positions&... columns) {
  const hn::ScalableTag<T> d;
  const T* key = tile.keys.row_as<const T>(token);
  const T* decays = tile.decays.row_as<const T>(token);
  const int64_t decay_step = tile.decays.column_pitch == 0 ? 0 : 1;
  const Block state = tile.state;
  const int64_t depth = tile.depth;
  const std::array zeros{(static_cast<void>(columns), hn::Zero(d))...};
  const auto recall = [&](const auto& factor) HWY_ATTR {
    auto sums = zeros;
    for (int64_t row = 0; row < depth; ++row) {
      for_each_of(
          [&](std::size_t at, const auto& part) HWY_ATTR {
            sums[at] = hn::MulAdd(hn::Set(d, factor(row)), part.load(state.row(row)), sums[at]);
          },
          columns...);
    }
    return sums;
  };

  std::array fresh{columns.load(tile.values.row(token))...};
  if (tile.rates.data != nullptr) {
    const auto known = recall([&](int64_t row) { return key[row] * decays[row * decay_step]; });
    const auto rate = hn::Set(d, *tile.rates.row_as<const T>(token));
    for (std::size_t at = 0; at < fresh.size(); ++at) fresh[at] = (fresh[at] - known[at]) * rate;
  }

  // The first query is answered in the pass that updates the state.
  auto answer = zeros;
  const T* query = tile.queries.row_as<const T>(token);
  for (int64_t row = 0; row < depth; ++row) {
    const auto kept = hn::Set(d, decays[row * decay_step]);
    const auto written = hn::Set(d, key[row]);
    const auto read = hn::Set(d, query[row]);
    for_each_of(
        [&](std::size_t at, const auto& part) HWY_ATTR {
          const auto next = hn::MulAdd(written, fresh[at], kept * part.load(state.row(row)));
          part.store(next, state.row(row));
          answer[at] = hn::MulAdd(read, next, answer[at]);
        },
        columns...);
  }
  for (int64_t head = 0; head < tile.group; ++head) {
    const int64_t line = (head * tile.tokens) + token;
    if (head != 0)
      answer = recall([&](int64_t row) { return tile.queries.row_as<const T>(line)[row]; });
    for_each_of(
        [&](std::size_t at, const auto& part) HWY_ATTR {
          part.store(answer[at] * hn::Set(d, static_cast<T>(tile.scale)), tile.answers.row(line));
        },
        columns...);
  }
}

template <class T>
void add_tokens(const DeltaRuleTile& tile) {
  for_each_four_vectors<T>(tile.width, [&](const auto&... columns) HWY_ATTR {
    for (int64_t token = 0; token < tile.tokens; ++token) add_token<T>(tile, token, columns...);
  });
}

DeltaRuleKernel delta_rule_kernel(DType dtype) {
  return kernel_for<DeltaRuleKernel, Op::Attention, wide_floats>(
      dtype, [&]<class T>() { return add_tokens<T>; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(delta_rule_kernel, (DType dtype), (dtype))
