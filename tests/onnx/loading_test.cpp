// How a model holds the weights of its files.
#include <catch2/catch_test_macros.hpp>
#include <fstream>

#include "onnx/model_builder.hpp"
#include "support/failure.hpp"
#include "support/scratch_folder.hpp"
#include "tenon/onnx.hpp"

namespace tenon::test {
namespace {

using onnx::Model, onnx::WeightAccess;
namespace fs = std::filesystem;

constexpr std::int64_t side = 1500;
constexpr std::size_t weight_bytes = side * side * sizeof(float);

/// Multiplies by `count` matrices, each of which is `factor` times the identity.
Model chain(int count, float factor) {
  ModelBuilder builder;
  builder.input("v0");
  for (int layer = 0; layer < count; ++layer) {
    const std::string weights = fmt::format("w{}", layer);
    builder.constant(weights, eye(side) * factor)
        .node("MatMul", {fmt::format("v{}", layer), weights}, fmt::format("v{}", layer + 1));
  }
  return builder.output(fmt::format("v{}", count)).build();
}

/// Every weight takes part.
float least_result(const onnx::Session& session) {
  return min(session.run({{"v0", ones({1, side})}})[0].tensor()).item<float>();
}

void empty_every_file(const fs::path& folder) {
  for (const auto& file : fs::directory_iterator(folder)) std::ofstream{file.path()};
}

TEST_CASE("a model outlives any change to its files") {
  for (const bool is_external : {false, true}) {
    const ScratchFolder folder;
    chain(1, 2).save(folder.path / "model", {.external_data = is_external});
    const Model model = Model::load(folder.path / "model");
    empty_every_file(folder.path);
    for (int use = 0; use < 2; ++use) CHECK(least_result(onnx::Session(model)) == 2);
  }
}

TEST_CASE("lazy weights are an error once their file has changed, but a session has its own") {
  for (const bool is_external : {false, true}) {
    const ScratchFolder folder;
    chain(1, 2).save(folder.path / "model", {.external_data = is_external});
    const Model model = Model::load(folder.path / "model", {WeightAccess::Lazy});
    const onnx::Session session(model);
    empty_every_file(folder.path);
    CHECK(least_result(session) == 2);
    CHECK(onnx::check(model).is_runnable());
    CHECK(failure_of([&] { onnx::Session{model}; }).says("changed before all of it was read"));
  }
}

TEST_CASE("the last copy of a model gives up each weight as it is packed") {
  const ScratchFolder folder;
  chain(4, 2).save(folder.path / "model");
  for (const WeightAccess access : {WeightAccess::Copy, WeightAccess::Lazy, WeightAccess::Map}) {
    const LimitGuard guard({.bytes = 6 * weight_bytes});
    CHECK(least_result(onnx::Session(Model::load(folder.path / "model", {access}))) == 16);
  }
}

TEST_CASE("weights that anything else sees stay whole when a session uses up its model") {
  const ScratchFolder folder;
  chain(2, 2).save(folder.path / "model");
  Model model = Model::load(folder.path / "model");
  const onnx::proto::Initializer first = model.definition().graph.initializers[0];
  const Tensor second = model.definition().graph.initializers[1].constant.value();
  const onnx::Session session(std::move(model));
  CHECK(least_result(session) == 4);
  CHECK(trace(first.constant.value()).item<float>() == 2 * side);
  CHECK(trace(second).item<float>() == 2 * side);
}

}  // namespace
}  // namespace tenon::test
