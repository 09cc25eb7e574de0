// Recording and replaying plain tensor code, and the log of the kernels that run.
#include <catch2/catch_test_macros.hpp>
#include <functional>

#include "ops/dispatch/dispatch.hpp"
#include "tenon/tenon.hpp"
#include "trace/workspace.hpp"

namespace tenon::test {
namespace {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

/// A function of one tensor, with the workspace in which it is traced.
class Traced : public tracing::Function {
 public:
  using Code = std::function<Tensor(const Tensor&, tracing::Observer&)>;

  explicit Traced(Code code) : code_(std::move(code)) {}

  Tensor operator()(const Tensor& x) {
    tracing::Invocation run{
        .function = *this, .threads = threads_, .inputs = {x}, .outputs = {std::nullopt}};
    workspaces_->run(run);
    return run.outputs[0].value();
  }

  std::vector<Tensor> call(std::vector<Tensor> inputs, tracing::Observer& observer) const override {
    return {code_(inputs[0], observer)};
  }

 private:
  Code code_;
  detail::ThreadPool threads_{1};
  std::shared_ptr<tracing::WorkspacePool> workspaces_ = std::make_shared<tracing::WorkspacePool>();
};

Names names_in(const KernelLog& log) {
  Names names;
  for (const KernelUse& use : log.kernels()) names.push_back(to_string(use));
  return names;
}

TEST_CASE("a trace replays a lambda on new inputs, and branches at a guard") {
  int calls = 0;
  Traced traced([&](const Tensor& x, tracing::Observer&) {
    ++calls;
    const Tensor doubled = x + x;
    return sum(doubled).item<float>() > 0 ? doubled * x : -doubled;
  });
  CHECK(traced(Tensor::from<float>({1, 2})).to_vector<float>() == Floats{2, 8});
  CHECK(traced(Tensor::from<float>({4, -1})).to_vector<float>() == Floats{32, 2});
  CHECK(calls == 1);
  CHECK(traced(Tensor::from<float>({1, -2})).to_vector<float>() == Floats{-2, 4});
  CHECK(calls == 2);
  CHECK(traced(Tensor::from<float>({-3, 2})).to_vector<float>() == Floats{6, -4});
  CHECK(traced(Tensor::from<float>({2, 1})).to_vector<float>() == Floats{8, 2});
  CHECK(calls == 2);
  CHECK(traced(Tensor::from<float>({3})).to_vector<float>() == Floats{18});
  CHECK(calls == 3);
}

TEST_CASE("a node whose result is an output writes it row-major, with no copy") {
  const tracing::Origin origin{.name = "y", .op = "Neg", .text = "y", .output_rank = 2};
  Traced traced([&](const Tensor& x, tracing::Observer& observer) {
    observer.turn_to(&origin);
    return -x;
  });
  const Tensor x = Tensor::from<float>({1, 2, 3, 4}).reshape({2, 2}).transpose();
  const KernelLog log;
  CHECK(traced(x).is_contiguous());
  CHECK(traced(x).to_vector<float>() == Floats{-1, -3, -2, -4});
  CHECK(names_in(log) == Names(2, "neg f32 simd"));
}

TEST_CASE("a replay counts the copies that an operator makes of its own") {
  Traced traced([](const Tensor& x, tracing::Observer&) {
    return -detail::counted_conversion(x, DType::F32);
  });
  const Tensor x = ones({10}, DType::F16);
  const CopyGuard guard;
  traced(x);
  traced(x);
  CHECK(guard.copies() == 2);
  CHECK(guard.bytes() == 80);
}

TEST_CASE("logs list the kernels of steps and of direct calls, and nest") {
  const Tensor x = ones({2, 600});
  const KernelLog outer;
  std::ignore = x + x;
  {
    const KernelLog inner;
    std::ignore = sum(x);
    CHECK(names_in(inner) == Names{"reduce_sum f32 simd"});
  }
  std::ignore = x * x[0];
  CHECK(names_in(outer) == Names{"add f32 simd direct", "reduce_sum f32 simd", "mul f32 simd"});
}

}  // namespace
}  // namespace tenon::test
