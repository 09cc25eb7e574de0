#include "tenon/onnx/backend.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <mutex>
#include <random>

#include "plain_models.hpp"

namespace tenon::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;
using onnx::BackendHandle;
using onnx::Model;

constexpr Backend adder_table("adder",
                              {{{Op::Add, Op::Neg}, {DType::F32}, modes::all, "gears"},
                               {{Op::Add}, {DType::F16}, modes::all, "gears", {}, DType::F32}});
constexpr Backend scaler_table("scaler", {{{Op::Add, Op::Mul}, {DType::F32}}});

class Failing : public onnx::CompiledGraph {
 public:
  explicit Failing(std::string how) : how_(std::move(how)) {}

  std::vector<Tensor> run(const std::vector<Tensor>& inputs) const override {
    if (how_ == "throws") throw std::runtime_error("the gears jammed");
    return how_ == "is silent" ? std::vector<Tensor>() : std::vector{inputs[0].to(DType::F64)};
  }

 private:
  std::string how_;
};

/// Hands its subgraphs to the CPU, unless its state says how to fail.
class Delegate : public onnx::ExecutionBackend {
 public:
  explicit Delegate(const Backend& table) : table_(table) {}

  const Backend& table() const override { return table_; }
  std::optional<std::string> decline(const onnx::NodeInfo& node) const override {
    if (node.inputs[0].dtype != DType::F32) return "the planner should have widened it";
    return node.name == "unwanted" ? std::optional("its name") : std::nullopt;
  }
  std::unique_ptr<onnx::CompiledGraph> compile(const Model& subgraph) override {
    compiled.push_back(subgraph);
    if (state_.empty()) return BackendHandle("cpu").instance()->compile(subgraph);
    return std::make_unique<Failing>(state_);
  }
  std::string state() const override { return state_; }
  void load_state(std::string_view state) override {
    state_ = state;
    if (state == "spoilt") throw std::runtime_error("it cannot be read");
  }

  std::vector<Model> compiled;

 private:
  const Backend& table_;
  std::string state_;
};

BackendHandle backend(const std::string& name) {
  static std::once_flag once;
  std::call_once(once, [] {
    onnx::register_backend("adder", [] { return std::make_unique<Delegate>(adder_table); });
    onnx::register_backend("scaler", [] { return std::make_unique<Delegate>(scaler_table); });
  });
  return name;
}

std::vector<Model>& compiled_by(const BackendHandle& handle) {
  return static_cast<Delegate&>(*handle.instance()).compiled;
}

Names runners_of(const onnx::Report& report) {
  Names names;
  for (const onnx::NodeReport& node : report.nodes) names.push_back(node.backend);
  return names;
}

TEST_CASE("each node goes to the first backend that has its rows and accepts it") {
  const auto model = model_of({{"Add", {"x", "x"}, {"a"}},
                               {"Mul", {"a", "x"}, {"b"}},
                               {"Neg", {"b"}, {"c"}, {}, "unwanted"},
                               {"Abs", {"c"}, {"y"}}});
  const onnx::SessionOptions options{.backends = {backend("adder"), backend("scaler")}};
  const onnx::Report report = onnx::check(Model(model), options);
  CHECK(runners_of(report) == Names{"adder", "scaler", "cpu", "cpu"});
  CHECK(report.nodes[2].declined ==
        Names{"adder: its name", "scaler: its table has no neg on f32"});
  CHECK(compiled_by(options.backends[0]).empty());
  CHECK(on_one_two_three(model, options) == Floats{2, 8, 18});
  CHECK(compiled_by(options.backends[0]).size() == 1);
  CHECK(runners_of(onnx::check(Model(model), {.backends = {"scaler", "adder"}}))[0] == "scaler");
  CHECK(runners_of(onnx::check(Model(model), {.backends = {"cpu", "adder"}})) == Names(4, "cpu"));
}

TEST_CASE("neighbours share a subgraph, unless a path between them leaves it") {
  auto model = model_of({{"Neg", {"x"}, {"a"}},
                         {"Abs", {"x"}, {"b"}},
                         {"Add", {"a", "b"}, {"c"}},
                         {"Add", {"c", "w"}, {"d"}},
                         {"Sqrt", {"d"}, {"e"}},
                         {"Add", {"e", "a"}, {"y"}}});
  model.graph.initializers = {{"w", Tensor::from<float>({4, 9, 16})}};
  const onnx::SessionOptions options{.backends = {backend("adder")}};
  const onnx::Report report = onnx::check(Model(model), options);
  REQUIRE(report.subgraphs.size() == 2);
  CHECK(report.subgraphs[0].nodes == Names{"a", "c", "d"});
  CHECK(report.subgraphs[0].inputs == Names{"x", "b"});
  CHECK(report.subgraphs[0].outputs == Names{"a", "d"});
  Names steps;
  for (const onnx::StepReport& step : report.steps) steps.push_back(step.op);
  CHECK(steps == Names{"Abs", "CopyTo", "CopyTo", "Subgraph", "CopyFrom", "CopyFrom", "Sqrt",
                       "CopyTo", "CopyTo", "Subgraph", "CopyFrom"});
  CHECK(on_one_two_three(model, options) == Floats{1, 1, 1});
  CHECK(compiled_by(options.backends[0]).at(0).definition().graph.initializers.at(0).name == "w");
}

TEST_CASE("random graphs give the same results across backends") {
  const Names operators{"Add", "Mul", "Sub", "Neg", "Abs"};
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::minstd_rand random(seed + 1);
    Nodes nodes;
    Names values{"x"};
    const auto any_value = [&] { return values[random() % values.size()]; };
    while (nodes.size() < 14) {
      const std::size_t kind = random() % operators.size();
      nodes.push_back({operators[kind], {any_value()}, {"v" + std::to_string(nodes.size())}});
      if (kind < 3) nodes.back().inputs.push_back(any_value());
      values.push_back(nodes.back().outputs[0]);
    }
    nodes.push_back(
        {"Concat", {values.back(), any_value(), any_value()}, {"y"}, {{"axis", std::int64_t{0}}}});
    const auto model =
        model_of(nodes, {"y"}, DType::F32, seed % 2 == 0 ? std::optional(3) : std::nullopt);
    CAPTURE(seed);
    CHECK(on_one_two_three(model, {.optimize = seed % 3 != 0,
                                   .backends = {backend("adder"), backend("scaler")}}) ==
          on_one_two_three(model));
  }
}

TEST_CASE("nodes inside a branch go to backends too") {
  const auto branch = [](const char* op) {
    return onnx::proto::Graph{.outputs = {{"inner"}}, .nodes = {{op, {"a", "x"}, {"inner"}}}};
  };
  auto model = model_of(
      {{"Neg", {"x"}, {"a"}},
       {"If", {"no"}, {"y"}, {{"then_branch", branch("Add")}, {"else_branch", branch("Mul")}}}});
  model.graph.initializers = {{"no", zeros({}, DType::Bool)}};
  const onnx::SessionOptions options{.backends = {backend("scaler")}};
  CHECK(onnx::check(Model(model), options).subgraphs.size() == 2);
  CHECK(on_one_two_three(model, options) == Floats{-1, -4, -9});
}

TEST_CASE("the planner makes the fallback copies that a backend's table asks for") {
  auto model =
      model_of({{"Add", {"x", "w"}, {"a"}}, {"Add", {"a", "w"}, {"y"}}}, {"y"}, DType::F16);
  model.graph.initializers = {{"w", ones({3}, DType::F16)}};
  const onnx::SessionOptions options{.backends = {backend("adder")}};
  const onnx::NodeReport first = onnx::check(Model(model), options).nodes[0];
  CHECK((first.backend == "adder" && first.support == Support::FallbackCopy &&
         first.via == DType::F32));
  // 2048 + 1 rounds back to 2048 in f16, after each node.
  const Tensor y = result_of(model, Tensor::from<float>({1, 2, 2048}).to(DType::F16), options);
  CHECK(y.dtype() == DType::F16);
  CHECK(y.to_vector<float>() == Floats{3, 4, 2048});
  const onnx::Report strict =
      onnx::check(Model(model), {.fallback = Fallback::Forbid, .backends = options.backends});
  CHECK((strict.is_runnable() && strict.nodes[0].backend == "cpu"));
}

TEST_CASE("what goes wrong in a backend is an error that names the node") {
  const std::map<std::string, std::string> messages{
      {"throws", "the gears jammed"},
      {"is silent", "it gave 0 outputs in place of 1"},
      {"widens", "its output 0 is f64[3], but must be f32["}};
  for (const auto& [how, message] : messages) {
    for (const std::optional<std::int64_t> size :
         {std::optional<std::int64_t>(3), std::optional<std::int64_t>()}) {
      const BackendHandle handle = backend("adder");
      handle.instance()->load_state(how);
      CHECK_THROWS_WITH(
          on_one_two_three(model_of({{"Neg", {"x"}, {"y"}}}, {"y"}, DType::F32, size),
                           {.backends = {handle}}),
          ContainsSubstring(message) && ContainsSubstring("node \"y\" (adder.Subgraph"));
    }
  }
}

TEST_CASE("a backend's state is restored whole or not at all") {
  const auto saved_from = [](const std::string& name, const std::string& state) {
    const BackendHandle handle = backend(name);
    try {
      handle.instance()->load_state(state);
    } catch (const std::runtime_error&) {
      REQUIRE(state == "spoilt");
    }
    return handle.save_state();
  };
  const std::string state("tuned\n\0bytes", 12);
  const std::string saved = saved_from("adder", state);
  BackendHandle handle = backend("adder");
  const BackendHandle twin = handle;
  handle.restore_state(saved);
  CHECK(twin.instance()->state() == state);

  std::string newer = saved;
  newer[newer.find('1')] = '2';
  CHECK_THROWS_WITH(handle.restore_state(newer), ContainsSubstring("version \"2\""));
  CHECK_THROWS_WITH(handle.restore_state(saved_from("scaler", "")),
                    ContainsSubstring("of the backend \"scaler\""));
  CHECK_THROWS_WITH(handle.restore_state(saved_from("adder", "spoilt")),
                    ContainsSubstring("it cannot be read"));
  for (std::size_t at = 0; at < saved.size(); ++at) {
    std::string damaged = saved;
    damaged[at] ^= 4;
    CHECK_THROWS_AS(handle.restore_state(damaged), Error);
    CHECK_THROWS_AS(handle.restore_state(saved.substr(0, at)), Error);
  }
  CHECK(handle.save_state() == saved);
}

TEST_CASE("a state of version 1 is read") {
  BackendHandle handle = backend("adder");
  handle.restore_state("tenon backend state 1\nadder\n1 af63dc4c8601ec8c\na");
  CHECK(handle.instance()->state() == "a");
}

TEST_CASE("backends are found by their names") {
  backend("adder");
  CHECK(onnx::backend_names() == Names{"adder", "cpu", "reference", "scaler"});
  CHECK(BackendHandle("adder").instance()->table().row(Op::Add, DType::F32).engine_name() ==
        "gears");
  CHECK_THROWS_WITH(BackendHandle("gpu"), ContainsSubstring("choose from adder, cpu"));
  CHECK_THROWS_WITH(onnx::register_backend("cpu", [] { return nullptr; }),
                    ContainsSubstring("already"));
  CHECK_THROWS_WITH(onnx::register_backend("two\nlines", [] { return nullptr; }),
                    ContainsSubstring("printable"));
}

}  // namespace
}  // namespace tenon::test
