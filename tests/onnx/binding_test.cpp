// What a caller can settle beforehand: its tensors, its sizes and its constant inputs.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>

#include "model_builder.hpp"
#include "support/failure.hpp"
#include "tenon/kernel_log.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;
using onnx::Session;

Floats floats(const Tensor& tensor) {
  return tensor.to_vector<float>();
}

Session sum_and_difference() {
  return Session(ModelBuilder()
                     .input("a")
                     .input("b")
                     .node("Add", {"a", "b"}, "sum")
                     .node("Sub", {"a", "b"}, "difference")
                     .output("sum")
                     .output("difference")
                     .build());
}

TEST_CASE("a binding outlives its session, and may feed interleaved outputs back") {
  const Tensor pairs = Tensor::from<float>({1, 2, 3, 5}, {2, 2});
  const Tensor left = pairs.select(1, 0);
  const Tensor right = pairs.select(1, 1);
  onnx::Binding binding = sum_and_difference().bind({{"a", left}, {"b", right}},
                                                    {{"sum", left}, {"difference", right}});
  binding.run();
  CHECK(floats(pairs) == Floats{3, -1, 8, -2});
  binding.run();
  CHECK(floats(pairs) == Floats{2, 4, 6, 10});
}

TEST_CASE("a binding computes only the outputs that it is given") {
  const Tensor x = Tensor::from<float>({1, 2});
  const Tensor sum = zeros({2}, DType::F32);
  onnx::Binding binding = sum_and_difference().bind({{"a", x}, {"b", x}}, {{"sum", sum}});
  const KernelLog log;
  binding.run();
  CHECK(floats(sum) == Floats{2, 4});
  CHECK(std::ranges::count(log.kernels(), Op::Add, &KernelUse::op) == 1);
  CHECK(std::ranges::count(log.kernels(), Op::Sub, &KernelUse::op) == 0);
}

TEST_CASE("a binding says what is wrong with its tensors") {
  const Tensor x = Tensor::from<float>({1, 2});
  const Tensor y = zeros({3}, DType::F32);
  const auto refusal = [&](const std::vector<onnx::NamedValue>& outputs) {
    return MESSAGE_OF(sum_and_difference().bind({{"a", x}, {"b", x}}, outputs).run());
  };
  CHECK(refusal({{"z", y}}) ==
        R"(output "z": the model has no such output; it gives ["sum", "difference"])");
  CHECK(refusal({{"sum", y}, {"sum", y}}) == R"(output "sum" is given twice)");
  CHECK(refusal({{"sum", y}}) ==
        R"(output "sum": the model gives f32[2], but it is bound to f32[3])");
  CHECK(refusal({{"sum", x.to(DType::I32)}}) ==
        R"(output "sum": the model gives f32[...], but it is bound to i32[2])");
  CHECK(refusal({{"sum", y[0].broadcast_to({2})}}) ==
        R"(output "sum": it is bound to a read-only tensor)");
  CHECK(refusal({{"sum", Tensor::borrow(y.data<float>(), {2, 2}, {1, 1})}}) ==
        R"(output "sum": with the strides [1, 1], its elements share memory)");
  CHECK(refusal({{"sum", y.slice(0, {.stop = 2})}, {"difference", y.slice(0, {.start = 1})}}) ==
        R"(output "difference": it shares memory with another output)");
  CHECK(
      MESSAGE_OF(sum_and_difference().bind({{"a", x}}, {})).starts_with(R"(input "b" is missing)"));
  const Session lists(
      ModelBuilder().input("x").node("SequenceConstruct", {"x"}, "y").output("y").build());
  CHECK(failure_of([&] { lists.bind({{"x", x}}, {}); }).code == ErrorCode::Unsupported);
}

TEST_CASE("a bound run that fails names its node, and leaves the state as it was") {
  const Session session(ModelBuilder()
                            .input("state", DType::I64)
                            .input("divisor", DType::I64)
                            .node("Neg", {"state"}, "next")
                            .node("Div", {"next", "divisor"}, "quotient")
                            .output("next")
                            .output("quotient")
                            .build());
  std::int64_t state = 6;
  std::int64_t divisor = 2;
  const Tensor fed_back = Tensor::borrow(&state, {});
  const Tensor quotient = zeros({}, DType::I64);
  onnx::Binding binding =
      session.bind({{"state", fed_back}, {"divisor", Tensor::borrow(&divisor, {})}},
                   {{"next", fed_back}, {"quotient", quotient}});
  binding.run();
  divisor = 0;
  CHECK(MESSAGE_OF(binding.run()).starts_with(R"(node "quotient" (Div, opset 21): )"));
  CHECK(state == -6);
  divisor = 3;
  binding.run();
  CHECK(binding.is_warm());
  CHECK(quotient.item<int>() == 2);
}

TEST_CASE("a binding of a random model draws anew in each warm run") {
  const Session session(
      ModelBuilder().input("x").node("RandomUniformLike", {"x"}, "y").output("y").build());
  const Tensor y = zeros({16}, DType::F32);
  onnx::Binding binding = session.bind({{"x", y}}, {{"y", y}});
  binding.run();
  const Floats first = floats(y);
  binding.run();
  CHECK(floats(y) != first);
  CHECK(binding.is_warm());
}

onnx::Model scaled_rows() {
  const std::vector<onnx::Dimension> rows{{.name = "batch"}, {.size = 2}};
  return onnx::Model(
      {.graph = {.inputs = {{"x", DType::F32, rows}, {"scale", DType::F32}},
                 .outputs = {{"y"}},
                 .nodes = {{"Neg", {"scale"}, {"negated"}}, {"Mul", {"x", "negated"}, {"y"}}}}});
}

TEST_CASE("options fix named sizes and make inputs constant") {
  const Tensor scale = full({}, 3.0F);
  const onnx::SessionOptions options{.dimensions = {{"batch", 1}}, .constants = {{"scale", scale}}};
  const onnx::Report report = onnx::check(scaled_rows(), options);
  REQUIRE(report.steps.size() == 1);
  CHECK(report.steps[0].op == "Mul");

  const Session session(scaled_rows(), options);
  *scale.data<float>() = 0;
  CHECK(session.inputs().size() == 1);
  CHECK(to_string(session.outputs()[0]) == "f32[1, 2]");
  CHECK(floats(session.run({{"x", Tensor::from<float>({1, 2}, {1, 2})}})[0]) == Floats{-3, -6});
  CHECK(MESSAGE_OF(session.run({{"x", zeros({2, 2}, DType::F32)}})) ==
        R"(input "x": the model takes f32[1, 2], but was given f32[2, 2])");
}

TEST_CASE("options that do not fit the model are refused") {
  const auto refusal = [](const onnx::SessionOptions& options) {
    return MESSAGE_OF(Session(scaled_rows(), options));
  };
  const Tensor x = zeros({2, 2}, DType::F32);
  CHECK(refusal({.dimensions = {{"time", 1}}}) ==
        R"(dimension "time": no input has an open size of that name)");
  CHECK(refusal({.dimensions = {{"batch", -1}}}) == R"(dimension "batch": a size cannot be -1)");
  CHECK(
      refusal({.constants = {{"z", x}}}).starts_with(R"(input "z": the model has no such input)"));
  CHECK(refusal({.constants = {{"x", x}, {"x", x}}}) == R"(input "x" is given twice)");
  CHECK(refusal({.dimensions = {{"batch", 1}}, .constants = {{"x", x}}}) ==
        R"(input "x": the model takes f32[1, 2], but was given f32[2, 2])");
}

}  // namespace
}  // namespace tenon::test
