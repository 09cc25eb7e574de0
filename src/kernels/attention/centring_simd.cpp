// Finding and subtracting the centre of keys.
#include "core/memory/tile_scope.hpp"
#include "kernels/attention/centring.hpp"

#include "kernels/instantiate.hpp"
#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

/// The first so many keys settle it for most models.
constexpr int64_t keys_at_a_time = 6;

bool find(const MatrixReader& keys, const std::byte* base, int64_t count, KeyCentre& centre) {
  const Floats d;
  const int64_t features = keys.columns().size();
  if (features > KeyCentre::most_features) return false;
  TileScope scope;
  auto* lows = scope.take_array<float>(KeyCentre::most_features);
  auto* highs = scope.take_array<float>(KeyCentre::most_features);
  for (int64_t first = 0; first < count; first += keys_at_a_time) {
    const Range rows = piece(first, keys_at_a_time, count);
    TileScope tile;
    const ConstBlock block = keys.read(base, {rows, {0, features}}, tile);
    FloatVector shared = hn::Zero(d);
    FloatVector spread = hn::Zero(d);
    for (int64_t at = 0; at < features; at += float_lanes) {
      FloatVector low = first == 0 ? hn::Inf(d) : hn::Load(d, lows + at);
      FloatVector high = first == 0 ? hn::Neg(low) : hn::Load(d, highs + at);
      for (int64_t row = 0; row < rows.count; ++row) {
        const FloatVector key = load_first(d, block.row_as<const float>(row) + at, features - at);
        low = minimum(low, key);
        high = maximum(high, key);
      }
      const FloatVector nearest = hn::Clamp(hn::Zero(d), low, high);
      hn::Store(low, d, lows + at);
      hn::Store(high, d, highs + at);
      hn::Store(nearest, d, centre.features.data() + at);
      shared = shared + hn::Abs(nearest);
      spread = spread + (high - low);
    }
    // A key that is not finite fails this too.
    if (!(hn::ReduceSum(d, shared) > hn::ReduceSum(d, spread) / 4)) return false;
  }
  return count != 0;
}

void subtract(const KeyCentre& centre, const ConstBlock& keys, const Region& part,
              const Block& out) {
  const int64_t features = part.columns.count;
  for (int64_t at = 0; at < features; at += float_lanes) {
    const FloatVector shift = hn::LoadU(Floats(), centre.features.data() + part.columns.first + at);
    for (int64_t key = 0; key < part.rows.count; ++key) {
      store(load_first(Floats(), keys.row_as<const float>(key) + at, features - at) - shift,
            out.row_as<float>(key) + at);
    }
  }
}

CentringKernels centring_kernels() {
  return kernel_for<CentringKernels, Op::Attention, DType::F32>(
      [&]() -> CentringKernels { return {find, subtract}; });
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(centring_kernels, (), ())
