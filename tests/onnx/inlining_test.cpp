#include "tenon/onnx/inlining.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <mutex>

#include "plain_models.hpp"

namespace tenon::test {
namespace {

namespace proto = onnx::proto;
using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;
using onnx::inline_functions;

proto::Function function(const std::string& name, Nodes nodes,
                         std::vector<proto::Attribute> attributes = {}) {
  return {"own",
          name,
          {"in"},
          {"out"},
          std::move(nodes),
          std::move(attributes),
          {{"", 21}, {"own", 1}}};
}

/// A node that is not standard ONNX.
proto::Node doubling(const std::string& input, const std::string& output) {
  static std::once_flag once;
  std::call_once(once, [] {
    onnx::register_operator({"own",
                             "Double",
                             {DType::F32},
                             [](const onnx::NodeInfo&, const std::vector<Tensor>& inputs) {
                               return std::vector{inputs[0] * 2};
                             }});
  });
  return own("Double", {input}, {output});
}

Nodes twice(const std::string& name, const std::string& input, const std::string& output) {
  return {own(name, {input}, {"between"}), own(name, {"between"}, {output})};
}

proto::Model calling(Nodes nodes, std::vector<proto::Function> functions) {
  proto::Model model = model_of(std::move(nodes));
  model.functions = std::move(functions);
  return model;
}

/// Inlines it, and checks the count, the functions that stay, and the result before and after.
proto::Model check_inlining(proto::Model model, std::size_t count, const Names& staying,
                            const Floats& expected) {
  CHECK(on_one_two_three(model) == expected);
  CHECK(inline_functions(model) == count);
  Names left;
  for (const proto::Function& each : model.functions) left.push_back(each.name);
  CHECK(left == staying);
  CHECK(on_one_two_three(model) == expected);
  CHECK(inline_functions(model) == 0);
  return model;
}

TEST_CASE("functions that are standard throughout are inlined, leaves first") {
  const auto model =
      calling(twice("Outer", "x", "y"), {function("Outer", twice("Inner", "in", "out")),
                                         function("Inner", {{"Add", {"in", "in"}, {"out"}}})});
  CHECK(check_inlining(model, 4, {}, {16, 32, 48}).graph.nodes.size() == 4);
}

TEST_CASE("another function is inlined only if it has one call site") {
  const proto::Function custom = function("Custom", {doubling("in", "out")});
  const proto::Function outer = function("Outer", {own("Custom", {"in"}, {"out"})});
  check_inlining(calling({own("Custom", {"x"}, {"y"})}, {custom}), 1, {}, {2, 4, 6});
  check_inlining(calling(twice("Custom", "x", "y"), {custom}), 0, {"Custom"}, {4, 8, 12});
  check_inlining(calling(twice("Outer", "x", "y"), {outer, custom}), 1, {"Outer"}, {4, 8, 12});
  check_inlining(calling({{"Neg", {"x"}, {"y"}}}, {custom}), 0, {"Custom"}, {-1, -2, -3});
}

TEST_CASE("a wire anywhere in its closure inlines a function") {
  const proto::Function wired =
      function("Wired", {{"Send", {"in"}, {"wire"}, {}, "", "tenon.wire"},
                         {"Recv", {"wire"}, {"out"}, {}, "", "tenon.wire"}});
  const proto::Function outer = function(
      "Outer",
      {own("Custom", {"in"}, {"a"}), own("Wired", {"a"}, {"b"}), own("Custom", {"b"}, {"out"})});
  const proto::Function custom = function("Custom", {doubling("in", "out")});
  const proto::Model inlined = check_inlining(
      calling(twice("Outer", "x", "y"), {outer, wired, custom}), 3, {"Custom"}, {16, 32, 48});
  CHECK(onnx::partition(onnx::Model(inlined)).parts.size() == 3);
  // Once the function that nothing calls is gone, one call site is left.
  check_inlining(calling({own("Custom", {"x"}, {"y"})}, {outer, wired, custom}), 1, {}, {2, 4, 6});
}

TEST_CASE("calls of a function that stays share its body") {
  proto::Model model = calling(twice("Layer", "x", "y"),
                               {function("Layer", {doubling("in", "a"), {"Neg", {"a"}, {"out"}}})});
  const onnx::Report report = onnx::check(onnx::Model(model));
  REQUIRE((report.steps.size() == 2 && report.nodes.size() == 4));
  CHECK(report.steps[1].op == "own.Layer");
  CHECK(report.nodes[2].name == "y/a");
  CHECK(on_one_two_three(model, {.backends = {"reference"}}) == Floats{4, 8, 12});

  model.functions[0].nodes[0].op_type = "Unheard";
  CHECK_THAT(onnx::check(onnx::Model(model)).blockers.at(1),
             ContainsSubstring("node \"y\"") && ContainsSubstring("own.Unheard"));
  model.functions[0].nodes[0].inputs = {"nothing"};
  CHECK_THROWS_WITH(onnx::Model(model),
                    ContainsSubstring("nothing produces its input \"nothing\""));
}

TEST_CASE("a shared body may hold strings") {
  const proto::Attribute text{"value", proto::Constant(onnx::Strings{{}, {"5"}})};
  const auto layer = function("Layer", {{"Constant", {}, {"text"}, {text}},
                                        {"Cast", {"text"}, {"five"}, {{"to", std::int64_t{1}}}},
                                        doubling("in", "a"),
                                        {"Add", {"a", "five"}, {"out"}}});
  for (const bool optimize : {true, false})
    CHECK(on_one_two_three(calling(twice("Layer", "x", "y"), {layer}), {.optimize = optimize}) ==
          Floats{19, 23, 27});
}

TEST_CASE("attributes and their defaults pass through a function that stays") {
  const proto::Function leak = function(
      "Leak", {{"LeakyRelu", {"in"}, {"out"}, {{"alpha", 0.0F, "slope"}}}}, {{"slope", 0.5F}});
  const proto::Function outer = function(
      "Outer", {own("Leak", {"in"}, {"a"}, {{"slope", 0.0F, "given"}}), doubling("a", "out")},
      {{"given"}});
  const Nodes nodes{{"Neg", {"x"}, {"a"}},
                    own("Outer", {"a"}, {"b"}, {{"given", 4.0F}}),
                    own("Outer", {"b"}, {"y"})};
  check_inlining(calling(nodes, {leak, outer}), 1, {"Outer"}, {-8, -16, -24});
}

TEST_CASE("inlined values get names that are free, in subgraphs too, and keep their types") {
  const proto::Graph branch{.outputs = {{"a"}}, .nodes = {{"Add", {"t", "in"}, {"a"}}}};
  proto::Function body =
      function("F", {{"Mul", {"in", "in"}, {"t"}},
                     {"Constant", {}, {"yes"}, {{"value", proto::Constant(ones({}, DType::Bool))}}},
                     {"If", {"yes"}, {"out"}, {{"then_branch", branch}, {"else_branch", branch}}}});
  body.outputs = {"out", "in", "out"};
  body.value_info = {{"t", DType::F32, std::vector{onnx::Dimension{3}}}};
  const proto::Model model = calling({{"Neg", {"x"}, {"F/t"}},
                                      own("F", {"x"}, {"a", "t", "again"}),
                                      own("F", {"t"}, {"", "", "in"}),
                                      {"Sum", {"a", "F/t", "again", "in"}, {"y"}}},
                                     {body});
  const proto::Model inlined = check_inlining(model, 2, {}, {5, 16, 33});
  REQUIRE(inlined.graph.value_info.size() == 2);
  CHECK(inlined.graph.value_info[0].name == "F/t_1");
  CHECK(inlined.graph.value_info[1].name == "F_1/t");
  CHECK(to_string(inlined.graph.value_info[1]) == "f32[3]");
}

TEST_CASE("inlining refuses recursion and growth before it changes anything") {
  proto::Model looping = calling(
      {{"Neg", {"x"}, {"y"}}},
      {function("A", {own("B", {"in"}, {"out"})}), function("B", {own("A", {"in"}, {"out"})})});
  CHECK_THROWS_WITH(inline_functions(looping), ContainsSubstring("calls itself"));
  CHECK(looping.functions.size() == 2);

  std::vector functions{function("F0", {{"Neg", {"in"}, {"out"}}})};
  for (int level = 1; level <= 40; ++level)
    functions.push_back(
        function("F" + std::to_string(level), twice(functions.back().name, "in", "out")));
  proto::Model growing = calling({own("F40", {"x"}, {"y"})}, functions);
  CHECK_THROWS_WITH(inline_functions(growing), ContainsSubstring("over 2000000 nodes"));
  CHECK(growing.graph.nodes.size() == 1);
  functions.push_back(function("Uncalled", {doubling("in", "a"), own("F40", {"a"}, {"out"})}));
  proto::Model hidden = calling({{"Neg", {"x"}, {"y"}}}, functions);
  CHECK_THROWS_WITH(inline_functions(hidden), ContainsSubstring("over 2000000 nodes"));
}

TEST_CASE("a body moves to another opset only if it means the same there") {
  proto::Model model =
      calling({own("Old", {"x"}, {"y"})}, {function("Old", {{"Neg", {"in"}, {"out"}}})});
  model.functions[0].opsets[""] = 11;
  check_inlining(model, 1, {}, {-1, -2, -3});
  model.functions[0].nodes[0].op_type = "Softmax";
  CHECK_THROWS_WITH(inline_functions(model), ContainsSubstring("its Softmax is of opset 11"));
  CHECK(model.graph.nodes[0].op_type == "Old");
}

TEST_CASE("a body does not move to an opset that lacks one of its attributes") {
  const proto::Node shape{"Shape", {"in"}, {"out"}, {{"start", std::int64_t{1}}}};
  proto::Model model = calling({own("New", {"x"}, {"y"})}, {function("New", {shape})});
  model.functions[0].opsets[""] = 16;
  model.opsets[""] = 14;
  CHECK_THROWS_WITH(inline_functions(model), ContainsSubstring("its Shape is of opset 16"));
  model.opsets[""] = 15;
  CHECK(inline_functions(model) == 1);
}

TEST_CASE("a body stays on its side of a change to what an operator gives") {
  constexpr std::int64_t f8e4m3fnuz = 18;
  const std::vector<std::pair<proto::Node, std::int64_t>> changes{
      {{"Dropout", {"in"}, {"out"}}, 10},
      {{"OneHot", {"in", "in", "in"}, {"out"}}, 11},
      {{"Attention", {"in", "in", "in"}, {"out"}}, 24},
      {{"Cast", {"in"}, {"out"}, {{"to", f8e4m3fnuz}}}, 24},
      {{"CastLike", {"in", "in"}, {"out"}}, 24},
  };
  for (const auto& [node, opset] : changes) {
    proto::Model model = calling({own("Old", {"x"}, {"y"})}, {function("Old", {node})});
    model.opsets[""] = opset;
    model.functions[0].opsets[""] = opset - 1;
    CHECK_THROWS_WITH(inline_functions(model), ContainsSubstring("its " + node.op_type + " is of"));
  }
}

}  // namespace
}  // namespace tenon::test
