// Copies between layouts, on every target, beside memory that may not be touched.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cstring>

#include "kernels/access/stream.hpp"
#include "kernels/access/transfer.hpp"
#include "support/random.hpp"
#include "support/targets.hpp"

namespace tenon::test {
namespace {

/// Noise between two pages that fault.
class FencedBytes {
 public:
  static constexpr int64_t size = 1 << 20;

  FencedBytes() {
    REQUIRE(mprotect(begin(), size, PROT_READ | PROT_WRITE) == 0);
    std::minstd_rand generator(1);
    std::generate_n(begin(), size, [&] { return static_cast<std::byte>(generator()); });
  }
  FencedBytes(const FencedBytes&) = delete;
  FencedBytes& operator=(const FencedBytes&) = delete;
  ~FencedBytes() { munmap(mapping_, size + (2 * fence)); }

  std::byte* begin() const { return static_cast<std::byte*>(mapping_) + fence; }

 private:
  static constexpr int64_t fence = 1 << 16;

  void* mapping_ = mmap(nullptr, size + (2 * fence), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

void check_block_copy(const FencedBytes& memory, Random& random) {
  const int64_t size = int64_t{1} << random.integer(0, 4);
  const int64_t rows = random.integer(1, random.coin() ? 5 : 90);
  const int64_t columns = random.integer(1, random.coin() ? 5 : 90);
  const int64_t step = random.coin() ? 1 : random.integer(0, 4);
  const bool is_crossed = random.coin();
  const int64_t inner = step * size;
  const int64_t outer = ((is_crossed ? rows : columns) * inner) + (random.integer(0, 2) * size);
  kernels::ConstBlock source{memory.begin(), is_crossed ? inner : outer,
                             is_crossed ? outer : inner};
  const int64_t extent = source.from(rows - 1, columns - 1).data + size - source.data;
  if (random.coin()) source.data += FencedBytes::size - extent;

  const int64_t pitch = (columns + random.integer(0, 1)) * size;
  std::vector<std::byte> expected((rows * pitch) + 64);
  std::vector<std::byte> actual = expected;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      std::memcpy(&expected[(row * pitch) + (column * size)], source.from(row, column).data, size);
  }
  kernels::block_copy(size)(source, {actual.data(), pitch, size}, rows, columns);
  CAPTURE(size, rows, columns, source.row_pitch, source.column_pitch, pitch);
  const bool agrees = actual == expected;
  CHECK(agrees);
}

TEST_CASE("a block copy touches nothing outside its blocks") {
  const FencedBytes memory;
  for_each_target([&](const std::string& target) {
    CAPTURE(target);
    Random random(2);
    for (int trial = 0; trial < 3000; ++trial) check_block_copy(memory, random);
  });
}

TEST_CASE("a copy past the caches takes any alignment and length") {
  const FencedBytes memory;
  for_each_target([&](const std::string& target) {
    Random random(3);
    for (int trial = 0; trial < 300; ++trial) {
      const int64_t start = random.integer(0, 70);
      const int64_t bytes = random.integer(0, 300);
      const std::byte* const source = memory.begin() + FencedBytes::size - bytes;
      std::array<std::byte, 512> actual{};
      std::array<std::byte, 512> expected{};
      std::copy_n(source, bytes, &expected[start]);
      kernels::Streamer().copy(source, &actual[start], bytes);
      CAPTURE(target, start, bytes);
      const bool agrees = actual == expected;
      CHECK(agrees);
    }
  });
}

}  // namespace
}  // namespace tenon::test
