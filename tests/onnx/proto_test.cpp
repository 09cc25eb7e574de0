// Building, inspecting and editing models in memory, and the values that they take.
#include <catch2/catch_test_macros.hpp>

#include "onnx/graph/size.hpp"
#include "support/failure.hpp"
#include "tenon/onnx/check.hpp"
#include "tenon/onnx/operators.hpp"

namespace tenon::test {
namespace {

using namespace onnx;
using Floats = std::vector<float>;

proto::Model scaled_rows() {
  return {.graph = {.inputs = {{"x", DType::F32, {{{.name = "rows"}, {.size = 2}}}}},
                    .outputs = {{"y"}},
                    .nodes = {{"LeakyRelu", {"scaled"}, {"y"}, {{"alpha", 0.5F}}},
                              {"Mul", {"x", "w"}, {"scaled"}}},
                    .initializers = {{"w", Tensor::from<float>({10, -10})}}}};
}

Floats result_for_ones(const Model& model) {
  return Session(model)
      .run({{"x", Tensor::from<float>({1, 1}, {1, 2})}})
      .at("y")
      .tensor()
      .to_vector<float>();
}

TEST_CASE("a graph that never was a file runs, and can be edited and saved") {
  const Model model(scaled_rows());
  CHECK(result_for_ones(model) == Floats{10, -5});
  CHECK(to_string(check(model).outputs[0]) == "f32[rows, 2]");

  model.save("built.onnx");
  proto::Model edited = Model::load("built.onnx").definition();
  CHECK(edited.graph.initializers[0].constant.value().tensor().to_vector<float>() ==
        Floats{10, -10});
  edited.graph.nodes[0].attributes[0].content = 2.0F;
  Model(edited).save("built.onnx");
  CHECK(result_for_ones(Model::load("built.onnx")) == Floats{10, -20});
  CHECK(result_for_ones(model) == Floats{10, -5});

  edited.graph.initializers.clear();
  CHECK(MESSAGE_OF(Model(edited)) ==
        "node \"scaled\" (Mul, opset 21): nothing produces its input \"w\"");
}

TEST_CASE("check gives the bytes of a fallback copy, and warns of shapes that do not fit") {
  const Report report =
      check(Model({.graph = {.inputs = {{"x", DType::I4, {{{.size = 3}, {.size = 5}}}},
                                        {"a", DType::F32, {{{.size = 2}}}},
                                        {"b", DType::F32, {{{.size = 3}}}}},
                             .outputs = {{"y"}, {"z"}},
                             .nodes = {{"Transpose", {"x"}, {"y"}}, {"Add", {"a", "b"}, {"z"}}}}}));
  CHECK(report.nodes[0].via == DType::I8);
  CHECK(report.nodes[0].bytes == 30);
  CHECK(report.warnings ==
        std::vector<std::string>{"node \"z\" (Add, opset 21): cannot broadcast [2] with [3]"});
}

TEST_CASE("every kind of value goes through a model and through a file") {
  const ValueInfo text{.kind = ValueKind::Strings};
  const ValueInfo table{.kind = ValueKind::Map, .parts = {text, {.dtype = DType::F32}}};
  const ValueInfo type{.name = "x",
                       .kind = ValueKind::Optional,
                       .parts = {{.kind = ValueKind::Sequence, .parts = {table}}}};
  const Session session(Model({.graph = {.inputs = {type}, .outputs = {{"x"}}}}));
  CHECK(!session.run({}).at("x").has_value());

  const Value given =
      Value::sequence({Value::map(Strings{{2}, {"", "b"}}, Tensor::from<float>({1, 2}))});
  save_value("value.pb", {"x", session.run({{"x", given}}).at("x")}, type);
  const Value back = load_value("value.pb", ValueKind::Optional).value.items().at(0);
  CHECK(back.keys().strings().values == std::vector<std::string>{"", "b"});
  CHECK(back.values().tensor().to_vector<float>() == Floats{1, 2});

  CHECK(MESSAGE_OF(back.tensor()) == "the value is a map, not a tensor of numbers");
  CHECK(MESSAGE_OF(session.run({{"x", back}})) ==
        "input \"x\": the model takes optional(sequence(map(string[], f32[]))), but was given "
        "map(string[], f32[])");
}

TEST_CASE("operators can be asked for their dtypes") {
  CHECK(operator_info("Add", "ai.onnx").value().dtypes.contains(DType::BF16));
  CHECK(operator_info("Concat").value().takes_strings);
  CHECK(operator_info("ZipMap", "ai.onnx.ml").value().last_opset == 5);
  CHECK(!operator_info("ZipMap"));
}

TEST_CASE("sizes are polynomials where they can be, and otherwise unknown") {
  const Size batch(Dimension{.name = "batch"});
  const Size tokens(Dimension{.name = "tokens"});
  CHECK((tokens * 12 * batch / (batch * 4) - 1).dimension().name == "3*tokens - 1");
  CHECK((2 * tokens - 1) / 2 == tokens - 1);
  CHECK((batch + tokens) - tokens == batch);
  CHECK((tokens / 2).is_unknown());
  CHECK((Size(INT64_MAX) + 1).is_unknown());
  CHECK(to_string(broadcast({batch, 1, tokens, batch}, {tokens, 3, tokens})) ==
        "[batch, tokens, 3, ?]");
}

}  // namespace
}  // namespace tenon::test
