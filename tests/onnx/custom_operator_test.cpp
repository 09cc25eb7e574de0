#include "tenon/onnx/custom_operator.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "plain_models.hpp"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Tensors = std::vector<Tensor>;
using Types = std::vector<onnx::ValueInfo>;
using onnx::NodeInfo;
using onnx::register_operator;
using enum DType;

Tensors unchanged(const NodeInfo& /*node*/, const Tensors& inputs) {
  return inputs;
}

TEST_CASE("a custom operator gets its attributes and contiguous inputs") {
  register_operator(
      {"own", "Shift", {F32}, [](const NodeInfo& node, const Tensors& inputs) {
         REQUIRE((inputs.size() == 1 && inputs[0].is_contiguous() && !inputs[0].is_writable()));
         return Tensors{inputs[0] + node.attribute<float>("by").value_or(1)};
       }});
  auto model = model_of({{"Slice", {"x", "last", "far", "", "last"}, {"a"}},
                         own("Shift", {"a", ""}, {"b"}, {{"by", 10.0F}}),
                         own("Shift", {"b"}, {"c"}),
                         {"Neg", {"c"}, {"y"}}});
  model.graph.initializers = {{"last", Tensor::from<std::int64_t>({-1})},
                              {"far", Tensor::from<std::int64_t>({-9})}};
  CHECK(on_one_two_three(model) == Floats{-14, -13, -12});
  CHECK(onnx::operator_info("Shift", "own").value().dtypes.contains(F32));
  CHECK_THROWS_WITH(
      on_one_two_three(model_of({own("Shift", {"x"}, {"y"}, {{"by", std::string("ten")}})})),
      ContainsSubstring("the attribute by has the wrong type"));
  CHECK_THROWS_WITH(on_one_two_three(model_of({own("Shift", {"x"}, {"y", "z"})})),
                    ContainsSubstring("gives 1 at most"));
}

TEST_CASE("a dtype reaches a custom operator by a copy only if that loses nothing") {
  static DType seen = Bool;
  register_operator(
      {"own", "Watch", {F16, F32, I16, I32, C128}, [](const NodeInfo&, const Tensors& inputs) {
         seen = inputs[0].dtype();
         return inputs;
       }});
  const auto watched = [](DType dtype) {
    return model_of({own("Watch", {"x"}, {"y"})}, {"y"}, dtype);
  };
  const std::map<DType, DType> reached{{F32, F32}, {BF16, F32}, {F8E5M2, F16}, {F8E8M0, F32},
                                       {U8, I16},  {I4, I16},   {U16, I32},    {C64, C128}};
  for (const auto& [dtype, via] : reached) {
    CAPTURE(to_string(dtype));
    const Tensor y = result_of(watched(dtype), Tensor::from<float>({1, 2, 4}).to(dtype));
    CHECK((seen == via && y.dtype() == dtype));
    CHECK(y.to(C64).to_vector<std::complex<float>>() == std::vector<std::complex<float>>{1, 2, 4});
    const onnx::Report report =
        onnx::check(onnx::Model(watched(dtype)), {.fallback = Fallback::Forbid});
    CHECK(report.is_runnable() == (dtype == via));
  }
  for (const DType dtype : {F64, U32, I64, Bool})
    CHECK_THAT(onnx::check(onnx::Model(watched(dtype))).blockers.at(0),
               ContainsSubstring("supported dtypes: i16, i32, f16, f32, c128"));
}

TEST_CASE("the outputs of a custom operator may have shapes that follow from the values") {
  register_operator(
      {.domain = "own",
       .op_type = "Head",
       .dtypes = {F32},
       .run =
           [](const NodeInfo&, const Tensors& inputs) {
             const auto count = inputs[0][1].item<std::int64_t>();
             return Tensors{inputs[0].slice(0, {.stop = count}), full({}, count, I64)};
           },
       .infer = [](const NodeInfo&) { return Types{{.dtype = F32}, {.dtype = I64}}; }});
  CHECK(on_one_two_three(
            model_of({{"Abs", {"x"}, {"a"}}, own("Head", {"a"}, {"b"}), {"Neg", {"b"}, {"y"}}})) ==
        Floats{-1, -2});
}

TEST_CASE("a custom operator that is not deterministic runs every time") {
  static float calls = 0;
  register_operator(
      {.domain = "own",
       .op_type = "Count",
       .dtypes = {},
       .run = [](const NodeInfo&, const Tensors&) { return Tensors{full({}, ++calls, F32)}; },
       .infer = [](const NodeInfo&) { return Types{{"", F32, std::vector<onnx::Dimension>()}}; },
       .is_deterministic = false});
  CHECK(on_one_two_three(model_of({own("Count", {}, {"a"}), {"Mul", {"a", "x"}, {"y"}}})) ==
        Floats{3, 6, 9});
}

TEST_CASE("a custom operator that breaks its word is an error") {
  register_operator({"own", "Shrink", {F32}, [](const NodeInfo&, const Tensors& inputs) {
                       return Tensors{inputs[0][0]};
                     }});
  CHECK_THROWS_WITH(on_one_two_three(model_of({own("Shrink", {"x"}, {"y"})})),
                    ContainsSubstring("its output 0 is f32[], but must be f32[3]"));
}

TEST_CASE("a custom operator needs a name and a domain of its own") {
  for (const char* domain : {"", "ai.onnx", "ai.onnx.ml", "com.microsoft", "tenon.wire"})
    CHECK_THROWS_WITH(register_operator({domain, "Same", {F32}, unchanged}),
                      ContainsSubstring("reserved"));
  CHECK_THROWS_WITH(register_operator({"own", "Same", {F32}, nullptr}),
                    ContainsSubstring("a function to run"));
  register_operator({"own", "Same", {F32}, unchanged});
  CHECK_THROWS_WITH(register_operator({"own", "Same", {F32}, unchanged}),
                    ContainsSubstring("already"));
}

}  // namespace
}  // namespace tenon::test
