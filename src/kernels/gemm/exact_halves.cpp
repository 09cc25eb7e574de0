#include "kernels/gemm/exact_halves.hpp"

#include <atomic>
#include <cstring>

#include "kernels/access/matrix.hpp"

namespace tenon::kernels {
namespace {

constexpr int64_t sample_elements = 256;
constexpr int64_t tested_elements = 1 << 15;

class RoundTrip {
 public:
  RoundTrip(DType half, const ReadBytes& read)
      : narrow_(DType::F32, half), widen_(half, DType::F32), read_(read) {}

  bool keeps(const Range& elements) const {
    TileScope scope;
    const std::size_t bytes = elements.count * sizeof(float);
    std::byte* given = scope.take(bytes);
    std::byte* halves = scope.take(bytes / 2);
    std::byte* back = scope.take(bytes);
    read_(elements.first * sizeof(float), {given, bytes});
    narrow_(given, halves, elements.count);
    widen_(halves, back, elements.count);
    return std::memcmp(given, back, bytes) == 0;
  }

 private:
  Conversion narrow_;
  Conversion widen_;
  const ReadBytes& read_;
};

}  // namespace

std::optional<DType> exact_half(int64_t count, const ReadBytes& read, ThreadPool& threads) {
  for (const DType half : {DType::BF16, DType::F16}) {
    const RoundTrip trip(half, read);
    if (!trip.keeps(piece(0, sample_elements, count))) continue;
    std::atomic<bool> is_exact = true;
    parallel_for_each(threads, divide_up(count, tested_elements),
                      Cost::of_bytes(16 * tested_elements), [&](int64_t chunk) {
                        const Range elements =
                            piece(chunk * tested_elements, tested_elements, count);
                        if (is_exact && !trip.keeps(elements)) is_exact = false;
                      });
    if (is_exact) return half;
  }
  return std::nullopt;
}

}  // namespace tenon::kernels
