// Warm runs of a binding neither allocate nor lock.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <numbers>
#include <optional>

#include "model_builder.hpp"
#include "real_time_watch.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

using onnx::Binding;
using onnx::Session;

void run_in_real_time(Binding& binding) {
  const Offences offences = offences_of([&] { binding.run(); });
  REQUIRE(binding.is_warm());
  REQUIRE(offences.allocations == 0);
  REQUIRE(offences.locks == 0);
}

Tensor wave(const Shape& shape) {
  return sin(arange(shape.numel()).to(DType::F32)).reshape(shape);
}

float distance(const Tensor& first, const Tensor& second) {
  return max(abs(first - second)).item<float>();
}

TEST_CASE("the watch sees allocations and locks") {
  if (!can_watch()) SKIP("this build cannot replace malloc");
  std::mutex mutex;
  CHECK(offences_of([&] { const std::scoped_lock lock(mutex); }).locks == 1);
  CHECK(offences_of([] { const std::string text(100, 'a'); }).allocations == 2);
  const Session session(ModelBuilder().input("x").node("Neg", {"x"}, "y").output("y").build());
  const Tensor x = wave({4});
  session.run({{"x", x}});
  const Offences of_run = offences_of([&] { session.run({{"x", x}}); });
  CHECK(of_run.allocations > 0);
  CHECK(of_run.locks > 0);
}

TEST_CASE("adding small tensors allocates once") {
  if (!can_watch()) SKIP("this build cannot replace malloc");
  const Tensor x = wave({8});
  const Tensor first = x + x;
  std::optional<Tensor> sum;
  CHECK(offences_of([&] { sum.emplace(x + x); }).allocations == 1);
}

TEST_CASE("a network runs in real time") {
  const Session session(ModelBuilder()
                            .input("x")
                            .constant("filter", wave({16, 16, 3, 3}))
                            .constant("rows", Tensor::from<std::int64_t>({16, -1}))
                            .constant("scale", wave({256}))
                            .node("Conv", {"x", "filter"}, "features")
                            .node("Tanh", {"features"}, "active")
                            .node("Reshape", {"active", "rows"}, "channels")
                            .node("Transpose", {"channels"}, "pixels")
                            .node("MatMul", {"pixels", "channels"}, "scores")
                            // Elsewhere a product of this size goes to BLIS, which locks.
                            .node("MatMul", {"scores", "scores"}, "squared")
                            .node("LayerNormalization", {"squared", "scale"}, "normal")
                            .node("Softmax", {"normal"}, "y")
                            .output("y")
                            .build(),
                        {.threads = 1});
  const Tensor x = wave({1, 16, 18, 18});
  const Tensor y = zeros({256, 256}, DType::F32).transpose();
  Binding binding = session.bind({{"x", x}}, {{"y", y}});
  binding.run();
  CHECK_FALSE(binding.is_warm());
  for (int run = 0; run < 2; ++run) {
    mul(x, -0.5, into(x));
    run_in_real_time(binding);
    CHECK(distance(y, session.run({{"x", x}})[0]) < 1e-5);
  }
}

TEST_CASE("branches that alternate run in real time, whatever the rank") {
  const Session session(
      ModelBuilder()
          .input("state")
          .input("adds", DType::Bool)
          .constant("one", full({}, 1.0F))
          .node("Neg", {"state"}, "negated")
          .branch("adds", {"Add", {"negated", "one"}}, {"Abs", {"negated"}}, "next")
          .output("next")
          .build(),
      {.threads = 1});
  const Tensor state = full({1, 2, 1, 2, 1, 2, 1, 2}, 5.0F);
  bool adds = true;
  Binding binding =
      session.bind({{"state", state}, {"adds", Tensor::borrow(&adds, {})}}, {{"next", state}});
  float expected = 5;
  for (int run = 0; run < 12; ++run) {
    adds = run % 3 == 0;
    run < 2 ? binding.run() : run_in_real_time(binding);
    expected = adds ? 1 - expected : std::abs(expected);
    CHECK(state.to_vector<float>() == std::vector<float>(16, expected));
  }
}

/// Half a second of silence and half a second of a hummed vowel, by turns.
float voice(std::int64_t sample, std::int64_t rate) {
  const double time = static_cast<double>(sample) / static_cast<double>(rate);
  if (std::fmod(time, 1) < 0.5) return 0;
  const double phase = 2 * std::numbers::pi * ((120 * time) + (2 * std::sin(9 * time)));
  double sum = 0;
  for (int harmonic = 1; harmonic <= 25; ++harmonic) {
    for (const double formant : {700, 1200, 2600})
      sum += std::sin(harmonic * phase) / (1 + std::pow(((120 * harmonic) - formant) / 100, 2));
  }
  return static_cast<float>(0.1 * sum);
}

// It is hidden, since it needs a file: test_real_time.py fetches that, and asks for this case.
TEST_CASE("Silero VAD streams in real time", "[.silero]") {
  const char* path = std::getenv("TENON_SILERO");
  REQUIRE(path != nullptr);
  const Session session(onnx::Model::load(path), {.threads = 1});
  for (const std::int64_t rate : {16000, 8000}) {
    const std::int64_t hop = rate * 512 / 16000;
    const Tensor chunk = zeros({1, hop + (hop / 8)}, DType::F32);
    const Tensor state = zeros({2, 1, 128}, DType::F32);
    const Tensor speech = zeros({1, 1}, DType::F32);
    const Tensor sr = full({}, rate);
    Binding binding = session.bind({{"input", chunk}, {"state", state}, {"sr", sr}},
                                   {{"output", speech}, {"stateN", state}});
    Tensor expected_state = state.clone();
    std::vector<float> chances;
    for (std::int64_t number = 0; number < 100; ++number) {
      for (std::int64_t index = 0; index < chunk.numel(); ++index)
        chunk.data<float>()[index] = voice((number * hop) + index, rate);
      number == 0 ? binding.run() : run_in_real_time(binding);
      const onnx::Outputs expected =
          session.run({{"input", chunk}, {"state", expected_state}, {"sr", sr}});
      expected_state = expected.at("stateN");
      REQUIRE(distance(speech, expected.at("output")) == 0);
      REQUIRE(distance(state, expected_state) == 0);
      chances.push_back(speech.item<float>());
    }
    // The comparisons would be idle if the sound made no difference.
    CHECK(std::ranges::max(chances) > 10 * std::ranges::min(chances));
  }
}

}  // namespace
}  // namespace tenon::test
