// The cache of large blocks.
#include <catch2/catch_test_macros.hpp>

#include "tenon/tenon.hpp"

namespace tenon::test {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

Tensor block_of(std::size_t bytes) {
  return zeros({static_cast<std::int64_t>(bytes)}, DType::U8);
}

struct EmptyCache {
  EmptyCache() { trim_cache(); }
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache() { set_cache_limit(usual_limit); }

  std::size_t usual_limit = cache_limit();
};

TEST_CASE_METHOD(EmptyCache, "the memory of a dead tensor serves the next of about its size") {
  const void* const address = full({mebibyte}, 7, DType::U8).raw_data();
  CHECK(cached_bytes() == mebibyte);
  const Tensor next = block_of(mebibyte - 100);
  CHECK(next.raw_data() == address);
  CHECK(cached_bytes() == 0);
  CHECK(max(next).item<int>() == 0);
}

TEST_CASE_METHOD(EmptyCache, "a view keeps its memory out of the cache") {
  const Tensor view = block_of(mebibyte).slice(0, {.stop = 1});
  CHECK(cached_bytes() == 0);
}

TEST_CASE_METHOD(EmptyCache, "the cache gives back its oldest blocks to stay within its limit") {
  set_cache_limit(5 * mebibyte);
  for (const std::size_t size : {1, 2, 3, 6}) block_of(size * mebibyte);
  CHECK(cached_bytes() == 5 * mebibyte);
  trim_cache(4 * mebibyte);
  CHECK(cached_bytes() == 3 * mebibyte);
  set_cache_limit(0);
  block_of(mebibyte);
  CHECK(cached_bytes() == 0);
}

TEST_CASE_METHOD(EmptyCache, "the cache keeps a bounded number of blocks") {
  std::vector<Tensor> many(100);
  for (Tensor& each : many) each = block_of(mebibyte / 4);
  many.clear();
  CHECK(cached_bytes() == 64 * mebibyte / 4);
}

}  // namespace
}  // namespace tenon::test
