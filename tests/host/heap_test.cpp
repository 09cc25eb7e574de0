#include <catch2/catch_test_macros.hpp>
#include <random>

#include "onnx/model_builder.hpp"
#include "onnx/network.hpp"
#include "tenon/onnx.hpp"
#include "watched_heap.hpp"

namespace tenon::test {
namespace {

using onnx::Model;
using onnx::Session;

/// Has a branch, a sequence, and weights that are large enough to be packed into a mapping.
Model steered() {
  return ModelBuilder()
      .input("x")
      .constant("matrix", noise({8, 2200}, 1))
      .constant("zero", zeros({}))
      .node("ReduceSum", {"x"}, "total")
      .node("Greater", {"total", "zero"}, "is_positive")
      .branch("is_positive", {"Tanh", {"x"}}, {"Neg", {"x"}}, "chosen")
      .node("SequenceConstruct", {"chosen", "x"}, "both")
      .node("SequenceLength", {"both"}, "length")
      .node("MatMul", {"chosen", "matrix"}, "y")
      .output("y")
      .output("length")
      .build();
}

struct Subject {
  Model model;
  std::vector<Tensor> inputs;
};

std::vector<Subject> subjects() {
  const Tensor image = noise({1, 3, 6, 6}, 1);
  return {{network(), {image, image, noise({2, 3, 40, 40}, 2)}},
          {steered(), {ones({3, 8}), -ones({3, 8}), ones({40, 8})}}};
}

struct Outcome {
  bool has_failed = false;
  bool is_right = true;
};

/// Calls `action` with one allocation refused. It may get by without, or throw.
template <class Action>
Outcome with_failure(std::int64_t count, const Action& action) {
  const FailingAllocation failing(count);
  try {
    const bool is_right = action();
    return {FailingAllocation::has_happened(), is_right};
  } catch (const Error& error) {
    return {true, error.code() == ErrorCode::OutOfMemory || error.code() == ErrorCode::Io};
  }
}

/// Calls `trial` with 0, 1 and so on, until it has no allocation left to refuse.
template <class Trial>
void fail_each_allocation(const Trial& trial) {
  set_cache_limit(0);
  // A thread keeps its tiles for good, and a worker of the tensor API would take them at any time.
  set_threads(1);
  trial(INT64_MAX);
  std::int64_t count = 0;
  for (bool has_failed = true; has_failed; ++count) {
    const std::int64_t before = bytes_held();
    const Outcome outcome = trial(count);
    const std::int64_t leaked = bytes_held() - before;
    if (!outcome.is_right || leaked != 0) FAIL("allocation " << count << ": leaked " << leaked);
    has_failed = outcome.has_failed;
  }
  CHECK(count > 50);
}

bool are_same(const Tensor& one, const Tensor& other) {
  return one.shape() == other.shape() &&
         std::memcmp(one.raw_data(), other.raw_data(), one.nbytes()) == 0;
}

std::vector<Tensor> results_of(const Subject& subject) {
  const Session session(subject.model, {.threads = 1});
  std::vector<Tensor> results;
  for (const Tensor& x : subject.inputs)
    results.push_back(session.run({{"x", x}})[0].tensor().clone());
  return results;
}

TEST_CASE("any allocation may fail while a model is loaded and prepared") {
  const std::filesystem::path path = "model.onnx";
  for (const Subject& subject : subjects()) {
    subject.model.save(path);
    const Tensor expected = results_of(subject)[0];
    fail_each_allocation([&](std::int64_t count) {
      std::optional<Session> session;
      Outcome outcome = with_failure(count, [&] {
        const Model model = Model::load(path);
        session.emplace(model, onnx::SessionOptions{.threads = 2});
        return onnx::check(model).is_runnable();
      });
      if (session)
        outcome.is_right &= are_same(session->run({{"x", subject.inputs[0]}})[0], expected);
      return outcome;
    });
  }
}

TEST_CASE("a warm call of a compiled function allocates only its results") {
  const Tensor x = noise({50, 70}, 1);
  const Tensor totals = zeros({50});
  const auto step =
      compile([&](double rate) { sum(exp(-x * x) * rate + x[0], 1, {}, into(totals)); });
  set_threads(1);
  step(1);
  const bool has_allocated = with_failure(0, [&] {
                               step(2);
                               return true;
                             }).has_failed;
  CHECK(!has_allocated);
}

TEST_CASE("any allocation may fail in a run, and the session goes on") {
  for (const Subject& subject : subjects()) {
    const std::vector<Tensor> expected = results_of(subject);
    std::vector<std::vector<onnx::NamedValue>> feeds;
    for (const Tensor& x : subject.inputs) feeds.push_back({{"x", x}});
    fail_each_allocation([&](std::int64_t count) {
      const Session session(subject.model, {.threads = 2});
      const auto run_all = [&] {
        bool is_right = true;
        for (std::size_t run = 0; run < feeds.size(); ++run)
          is_right &= are_same(session.run(feeds[run])[0], expected[run]);
        return is_right;
      };
      Outcome outcome = with_failure(count, run_all);
      outcome.is_right &= run_all();
      return outcome;
    });
  }
}

TEST_CASE("any allocation may fail in a bound run, and the binding goes on") {
  for (const Subject& subject : subjects()) {
    const Session session(subject.model, {.threads = 1});
    const Tensor expected = results_of(subject)[0];
    fail_each_allocation([&](std::int64_t count) {
      const Tensor y = zeros(expected.shape());
      onnx::Binding binding = session.bind({{"x", subject.inputs[0]}}, {{"y", y}});
      const auto run = [&] {
        binding.run();
        return allclose(y, expected, {.rtol = 1e-4});
      };
      Outcome outcome = with_failure(count, [&] {
        binding.run();
        return true;
      });
      for (int again = 0; again < 2; ++again) outcome.is_right &= run();
      return outcome;
    });
  }
}

TEST_CASE(
    "100,000 runs with changing shapes leave memory flat, and the session gives it all back") {
  const Model model = ModelBuilder()
                          .input("x")
                          .constant("matrix", noise({8, 8}, 1))
                          .node("MatMul", {"x", "matrix"}, "product")
                          .node("Softmax", {"product"}, "y")
                          .output("y")
                          .build();
  const Tensor source = noise({24, 24, 8}, 2);
  std::minstd_rand random(1);
  const auto peak_of = [&](const Session& session, int runs) {
    std::int64_t peak = 0;
    for (int run = 0; run < runs; ++run) {
      const auto size = [&] { return Slice{.stop = static_cast<std::int64_t>(random() % 25)}; };
      session.run({{"x", source.slice(0, size()).slice(1, size())}});
      peak = std::max(peak, bytes_held());
    }
    return peak;
  };
  peak_of(Session(model, {.threads = 1}), 1);
  const std::int64_t before = bytes_held();
  std::optional<Session> session(std::in_place, model, onnx::SessionOptions{.threads = 1});
  const std::int64_t early = peak_of(*session, 10'000) - before;
  const std::int64_t late = peak_of(*session, 90'000) - before;
  session.reset();
  const std::int64_t left = bytes_held() - before;
  CHECK(late <= early + (early / 10));
  CHECK(left == 0);
}

}  // namespace
}  // namespace tenon::test
