#include "tenon/onnx/session.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "core/memory/allocator.hpp"
#include "model_builder.hpp"
#include "network.hpp"
#include "tenon/error.hpp"
#include "tenon/onnx/check.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<std::int64_t>;
using onnx::Session;

Floats floats(const Tensor& tensor) {
  return tensor.to_vector<float>();
}

template <class Action>
Error error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("no error was thrown");
}

template <class Action>
std::string message_of(const Action& action) {
  return error_of(action).what();
}

TEST_CASE("a session from bytes gives its outputs by name and in graph order") {
  const Session session(ModelBuilder()
                            .input("x")
                            .constant("w", Tensor::from<float>({10, 20}))
                            .node("Neg", {"sum"}, "negated")
                            .node("Add", {"x", "w"}, "sum")
                            .output("sum")
                            .output("negated")
                            .build());
  const onnx::Outputs outputs = session.run({{"x", Tensor::from<float>({1, 2})}});
  CHECK(floats(outputs[0]) == Floats{11, 22});
  CHECK(floats(outputs.at("negated")) == Floats{-11, -22});
  CHECK(message_of([&] { outputs.at("z"); }) ==
        R"(output "z": the run gave no such output; it gave ["sum", "negated"])");
  CHECK(message_of([&] { outputs.at(2); }) == "output 2: the run gave 2 outputs");
  CHECK(message_of([&] { session.run({{"x", Tensor::from<int>({1})}}); }) ==
        R"(input "x": the model takes f32[...], but was given i32[1])");
  CHECK(error_of([] { onnx::Model::from_bytes({}); }).code() == ErrorCode::InvalidFile);
}

TEST_CASE("a session gives what a fresh one would as shapes, strides and values change") {
  const onnx::Model model = network();
  const Session session(model, {.threads = 1});
  std::minstd_rand generator(1);
  for (unsigned run = 1; run <= 80; ++run) {
    const std::int64_t batch = 1 + std::int64_t(generator() % 2);
    const std::int64_t height = 3 + (9 * std::int64_t(generator() % 3));
    Tensor x = noise({batch, 3, height, 32}, run);
    if (generator() % 2 == 0) x = x.flip(3);
    const bool agrees = answer(session, x) == answer(Session(model, {.threads = 1}), x);
    REQUIRE(agrees);
  }
}

TEST_CASE("a run follows the input values that steer it") {
  const Session session(ModelBuilder()
                            .input("x")
                            .input("length", DType::I64)
                            .input("power")
                            .constant("one", Tensor::from<std::int64_t>({1}))
                            .node("Add", {"length", "one"}, "end")
                            .node("Slice", {"x", "one", "end"}, "part")
                            .node("Pow", {"part", "power"}, "y")
                            .node("Shape", {"y"}, "shape")
                            .output("y")
                            .output("shape")
                            .build());
  const std::vector<std::pair<std::int64_t, float>> runs{{2, 2}, {2, 2}, {3, 2}, {3, 2}, {3, 1},
                                                         {3, 1}, {0, 1}, {1, 2}, {2, 1}, {3, 2}};
  for (const auto& [length, power] : runs) {
    const onnx::Outputs outputs = session.run({{"x", Tensor::from<float>({1, 2, 4, 8})},
                                               {"length", Tensor::from({length})},
                                               {"power", Tensor::from({power}, {})}});
    Floats expected = power == 2 ? Floats{4, 16, 64} : Floats{2, 4, 8};
    expected.resize(length);
    CHECK(floats(outputs[0]) == expected);
    CHECK(outputs[1].tensor().to_vector<std::int64_t>() == Integers{length});
  }
}

TEST_CASE("a long chain of nodes works in the memory of its output, which the next run reuses") {
  ModelBuilder builder;
  builder.input("0").output("100");
  for (int link = 0; link < 100; ++link) {
    builder.node("Neg", {std::to_string(link)}, std::to_string(link + 1));
  }
  const Tensor x = noise({1 << 18}, 1);
  // A thread's first run also makes its tile arena.
  Session(builder.build(), {.threads = 1}).run({{"0", x}});
  for (const bool optimize : {false, true}) {
    const Session session(builder.build(), {.threads = 1, .optimize = optimize});
    const auto buffers_of_a_run = [&] {
      const std::size_t before = detail::bytes_allocated();
      const bool is_right = bits(session.run({{"0", x}})[0]) == bits(x);
      CHECK(is_right);
      return (detail::bytes_allocated() - before) / x.nbytes();
    };
    CHECK(buffers_of_a_run() == 1);
    CHECK(buffers_of_a_run() == 0);
  }
}

TEST_CASE("a run never writes to an input, and its outputs alias nothing") {
  for (const std::int64_t size : {4, 1 << 16}) {
    const Tensor x = Tensor::from(Floats(size, 1));
    std::vector<onnx::Outputs> runs;
    {
      const Session session(ModelBuilder()
                                .input("x")
                                .constant("w", x)
                                .node("Neg", {"x"}, "negated")
                                .node("Neg", {"negated"}, "y")
                                .node("Identity", {"y"}, "same")
                                .node("Abs", {"w"}, "folded")
                                .node("Abs", {"negated"}, "alone")
                                .output("x")
                                .output("w")
                                .output("y")
                                .output("same")
                                .output("folded")
                                .output("alone")
                                .build());
      for (int run = 0; run < 3; ++run) runs.push_back(session.run({{"x", x}}));
    }
    for (const onnx::Outputs& outputs : runs) {
      for (const auto& [name, value] : outputs) {
        CAPTURE(size, name);
        CHECK(std::ranges::count(floats(value), 1) == size);
        std::fill_n(value.tensor().data<float>(), size, 7);
      }
    }
    CHECK(std::ranges::count(floats(x), 1) == size);
  }
}

TEST_CASE("a session gives the same bits for any thread count") {
  const Tensor x = noise({3, 3, 90, 70}, 1);
  for (const bool optimize : {false, true}) {
    const auto answer_on = [&](int threads) {
      return answer(Session(network(), {.threads = threads, .optimize = optimize}), x);
    };
    const std::string expected = answer_on(1);
    for (const int threads : {2, 3, 7}) {
      const bool agrees = answer_on(threads) == expected;
      CHECK(agrees);
    }
  }
}

TEST_CASE("a session makes the fallback copy that check reports, unless that is forbidden") {
  const onnx::Model model =
      ModelBuilder().input("x", DType::F8E5M2).node("Neg", {"x"}, "y").output("y").build();
  CHECK(onnx::check(model).nodes.at(0).support == Support::FallbackCopy);
  CHECK_FALSE(onnx::check(model, {.fallback = Fallback::Forbid}).is_runnable());
  const Error error = error_of([&] { Session(model, {.fallback = Fallback::Forbid}); });
  CHECK(error.code() == ErrorCode::CopyForbidden);
  CHECK(std::string(error.what()).starts_with(R"(node "y" (Neg, opset 21): )"));

  const Session session(model);
  const Tensor x = Tensor::from<float>({1, -2}).to(DType::F8E5M2);
  for (int run = 0; run < 2; ++run) {
    const CopyGuard guard;
    const onnx::Outputs outputs = session.run({{"x", x}});
    CHECK(guard.copies() > 0);
    CHECK(floats(outputs[0]) == Floats{-1, 2});
  }
}

TEST_CASE("a kernel that fails in a warm run names its node, and the session still works") {
  const Session session(ModelBuilder()
                            .input("index", DType::I64)
                            .constant("table", Tensor::from<std::int64_t>({0, 2, 3}))
                            .constant("six", Tensor::from<std::int64_t>({6}))
                            .node("Gather", {"table", "index"}, "divisor")
                            .node("Div", {"six", "divisor"}, "quotient")
                            .output("quotient")
                            .build());
  const auto run = [&](std::int64_t index) {
    return session.run({{"index", Tensor::from({index})}})[0].tensor().item<int>();
  };
  CHECK(run(1) == 3);
  CHECK(message_of([&] { run(3); }).starts_with(R"(node "divisor" (Gather, opset 21): )"));
  CHECK(run(2) == 2);
  CHECK(message_of([&] { run(0); }).starts_with(R"(node "quotient" (Div, opset 21): )"));
  CHECK(run(1) == 3);
  CHECK(run(-1) == 2);
}

TEST_CASE("a run computes only the outputs that it names") {
  const Session session(ModelBuilder()
                            .input("x", DType::I64)
                            .node("Neg", {"x"}, "negated")
                            .node("Mul", {"negated", "x"}, "product")
                            .node("Div", {"product", "x"}, "quotient")
                            .node("SequenceConstruct", {"x"}, "list")
                            .output("quotient")
                            .output("product")
                            .output("negated")
                            .output("list")
                            .build());
  const auto run = [&](std::int64_t x, const std::vector<std::string>& names) {
    Integers results;
    for (const auto& [name, value] : session.run({{"x", Tensor::from({x})}}, {.outputs = names}))
      results.push_back(value.tensor().item<std::int64_t>());
    return results;
  };
  // There are more lists than a session keeps.
  for (int round = 0; round < 2; ++round) {
    CHECK(run(0, {"product"}) == Integers{0});
    CHECK(run(3, {"product"}) == Integers{-9});
    CHECK(run(3, {"negated"}) == Integers{-3});
    CHECK(run(3, {"quotient"}) == Integers{-3});
    CHECK(run(3, {"negated", "product"}) == Integers{-3, -9});
    CHECK(run(3, {"product", "negated", "product"}) == Integers{-9, -3, -9});
  }
  CHECK(message_of([&] { run(0, {"quotient"}); }).starts_with(R"(node "quotient" (Div)"));
  CHECK(message_of([&] { run(1, {"x"}); }).starts_with(R"(output "x": the model has no such)"));
}

TEST_CASE("a table is a sequence of maps") {
  const onnx::Value table =
      onnx::Value::table(onnx::Strings{{2}, {"a", "b"}}, Tensor::from<float>({1, 2, 3, 4}, {2, 2}));
  CHECK(to_string(info_of(table)) == "sequence(map(string[], f32[]))");
  CHECK(table.keys().strings().values == table.items().at(1).keys().strings().values);
  CHECK(floats(table.items().at(1).values()) == Floats{3, 4});
  CHECK(
      message_of([&] { onnx::Value::table(table.keys(), noise({2, 3}, 1)); }) ==
      "a table needs a vector of keys and an f32 column for each, not the shape [2] and f32[2, 3]");
}

TEST_CASE("a profile lists nodes, and not the copying of outputs") {
  const Tensor strided = noise({2, 3}, 1).transpose();
  const Session empty(ModelBuilder().input("x").output("x").build());
  const Session one(ModelBuilder().input("x").node("Exp", {"x"}, "y").output("y").build());
  for (int run = 0; run < 2; ++run) {
    CHECK(empty.profile({{"x", strided}}).empty());
    const std::vector<onnx::NodeTime> times = one.profile({{"x", strided}});
    REQUIRE(times.size() == 1);
    CHECK(times[0].name == "y");
    CHECK(times[0].op == "Exp");
  }
}

TEST_CASE("a profile looks inside branches") {
  const Session session(ModelBuilder()
                            .input("x")
                            .input("is_first", DType::Bool)
                            .branch("is_first", {"Exp", {"x"}}, {"Neg", {"x"}}, "y")
                            .output("y")
                            .build());
  for (const bool is_first : {true, false, true}) {
    const std::vector<onnx::NodeTime> times =
        session.profile({{"x", noise({4}, 1)}, {"is_first", Tensor::from({is_first})}});
    REQUIRE(times.size() == 1);
    CHECK(times[0].op == (is_first ? "Exp" : "Neg"));
  }
}

}  // namespace
}  // namespace tenon::test
