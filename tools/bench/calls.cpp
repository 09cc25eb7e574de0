// Prints, as Markdown, what calls on tiny tensors of f64 cost, beside adding two of them.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <tenon/tenon.hpp>
#include <vector>

namespace {

using namespace tenon;
using Clock = std::chrono::steady_clock;

struct Call {
  std::string_view text;
  std::function<void()> make;
  double nanoseconds = HUGE_VAL;
};

/// The calls take turns, and each keeps its best.
void time(std::vector<Call>& calls) {
  constexpr int turns = 50;
  constexpr int repeats = 2000;
  for (int turn = 0; turn < turns; ++turn) {
    for (Call& call : calls) {
      const Clock::time_point start = Clock::now();
      for (int repeat = 0; repeat < repeats; ++repeat) call.make();
      const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
      call.nanoseconds = std::min(call.nanoseconds, taken.count() / repeats);
    }
  }
}

}  // namespace

int main() try {
  Generator random(1);
  const auto noise = [&](const Shape& shape) {
    return random.normal(shape, {.dtype = DType::F64});
  };
  const Tensor a = noise({4, 4});
  const Tensor b = noise({4, 4});
  const Tensor c = noise({4, 4});
  const Tensor row = noise({4});
  const Tensor matrix = noise({3, 3});
  const Tensor vector = noise({3});
  const Tensor rows = Tensor::from<std::int64_t>({2, 0});
  std::vector<Call> calls{
      {"`a + b`, 4x4", [&] { std::ignore = a + b; }},
      {"`a + b`, 3 elements", [&] { std::ignore = vector + vector; }},
      {"`add(a, b, into(c))`", [&] { add(a, b, into(c)); }},
      {"`a * 2.0`", [&] { std::ignore = a * 2.0; }},
      {"`a + row`", [&] { std::ignore = a + row; }},
      {"`sum(a)`", [&] { std::ignore = sum(a); }},
      {"`sum(a, 0)`", [&] { std::ignore = sum(a, 0); }},
      {"`vector_norm(row)`", [&] { std::ignore = vector_norm(row); }},
      {"`a[1]`", [&] { std::ignore = a[1]; }},
      {"`a(1, 2).item<double>()`", [&] { std::ignore = a(1, 2).item<double>(); }},
      {"`copy(row, into(c[1]))`", [&] { copy(row, into(c[1])); }},
      {"`take(a, rows, 0)`", [&] { std::ignore = take(a, rows, 0); }},
      {"`matmul(a, b)`", [&] { std::ignore = matmul(a, b); }},
      {"`inv`, 3x3", [&] { std::ignore = inv(matrix); }},
      {"`solve`, 3x3", [&] { std::ignore = solve(matrix, vector); }},
  };
  time(calls);
  fmt::print("| Call | ns | Against the first |\n|---|--:|--:|\n");
  for (const Call& call : calls)
    fmt::print("| {} | {:.0f} | {:.1f} |\n", call.text, call.nanoseconds,
               call.nanoseconds / calls[0].nanoseconds);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
