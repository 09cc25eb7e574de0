// The plans, limits and messages of einsum.
#include "tenon/ops/einsum.hpp"

#include <catch2/catch_test_macros.hpp>

#include "core/memory/allocator.hpp"
#include "support/expected.hpp"
#include "support/failure.hpp"
#include "support/random.hpp"
#include "tenon/copy_guard.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/creation.hpp"

namespace tenon::test {
namespace {

TEST_CASE("a permuted rank-6 c128 contraction runs with copies forbidden") {
  Random random(1);
  const Array left = random.array(DType::C128, {3, 4, 2, 5, 3, 2});
  const Array right = random.array(DType::C128, {2, 4, 5, 3, 4, 2});
  const auto element = [&](const Index& at) {
    Number total = 0;
    for (const Index& term : indices_of({4, 5, 2})) {
      total += std::conj(left.at({at[1], term[0], at[5], term[1], at[3], term[2]})) *
               right.at({term[2], at[0], term[1], at[4], term[0], at[2]});
    }
    return total;
  };
  const Expected expected{Array::generate(DType::C128, {4, 3, 2, 3, 3, 2}, element), {8, 512}};
  const std::vector operands{random.view_of(left), random.view_of(right)};
  const Tensor out = random.view_of(random.array(DType::C128, expected.exact.shape));
  const Tensor paired = random.view_of(random.array(DType::C128, {3, 2, 3, 4, 3, 2}));

  const CopyGuard guard(Fallback::Forbid);
  const std::size_t before = detail::bytes_allocated();
  einsum("aibjck,kdjeif->dafceb", operands, {.conjugate = {0}}, into(out));
  dot_general(operands[0], operands[1], {{1, 3, 5}, {4, 2, 0}}, {.conjugate_left = true},
              into(paired));
  CHECK(detail::bytes_allocated() == before);
  CHECK(expected.mismatch(out).empty());
  CHECK(expected.mismatch(paired.permute({3, 0, 5, 2, 4, 1})).empty());
}

TEST_CASE("a plan finds the cheapest order, and serves any dtype") {
  // The textbook chain of six matrices.
  const std::vector<Shape> shapes{{30, 35}, {35, 15}, {15, 5}, {5, 10}, {10, 20}, {20, 25}};
  const EinsumPlan plan("ab,bc,cd,de,ef,fg", shapes);
  CHECK(plan.cost() == 15125);
  CHECK(plan.shape() == Shape{30, 25});
  REQUIRE(plan.steps().size() == 5);
  CHECK(plan.steps()[0].inputs == IntList{1, 2});
  CHECK(plan.steps()[0].elements == 35 * 5);
  for (const DType dtype : {DType::I8, DType::F64}) {
    std::vector<Tensor> operands;
    for (const Shape& shape : shapes) operands.push_back(ones(shape, dtype));
    CHECK(plan(operands).to_vector<int>() == std::vector(30 * 25, 35 * 15 * 5 * 10 * 20));
  }
  CHECK(MESSAGE_OF(plan({ones({2})})) == "einsum: the plan is for 6 operands, not 1");
  CHECK(MESSAGE_OF(EinsumPlan("i", {{3}})({ones({2})})) ==
        "einsum: operand 0 has the shape [2], but the plan is for [3]");
}

TEST_CASE("a ring of 90 matrices is contracted link by link") {
  constexpr int64_t count = 90;
  EinsumLabels labels{.output = {}};
  for (const int64_t link : Random(2).permutation(count)) {
    labels.inputs.push_back({link, (link + 1) % count});
  }
  const EinsumPlan plan(labels, std::vector(count, Shape{2, 2}));
  CHECK(plan.cost() <= 8 * count);
  const Tensor fibonacci = Tensor::from<int64_t>({1, 1, 1, 0}, {2, 2});
  // The trace of its 90th power is the 90th Lucas number.
  CHECK(plan(std::vector(count, fibonacci)).item<int64_t>() == 6'440'026'026'380'244'498);
}

TEST_CASE("intermediates of einsum neither round nor wrap") {
  const Tensor large = full({2}, 1024, DType::F16);
  const Tensor small = full({}, 0x1p-12, DType::F16);
  CHECK(einsum("i,i,->", {large, large, small}).item<float>() == 512);
  const Tensor truths = ones({1 << 16}, DType::Bool);
  CHECK(einsum("i,j->", {truths, truths}).item<bool>());
}

TEST_CASE("an einsum over nothing is zero, whatever the other operands hold") {
  CHECK(einsum("i,j->i", {full({2}, std::nan("")), empty({0})}).to_vector<double>() ==
        std::vector{0.0, 0.0});
  CHECK(einsum("ij->j", {empty({0, 2})}, accumulate_into(ones({2}))).to_vector<int>() ==
        std::vector{1, 1});
}

TEST_CASE("einsum says what is wrong with its subscripts") {
  const Tensor x = ones({2, 3});
  CHECK(MESSAGE_OF(einsum("i.j", {x})) == R"(einsum: unexpected "." at position 1 of "i.j")");
  CHECK(MESSAGE_OF(einsum("ij,jk", {x})) == "einsum: the subscripts are for 2 operands, not 1");
  CHECK(MESSAGE_OF(einsum("ijk", {x})) == "einsum: operand 0 has 3 labels, but the shape [2, 3]");
  CHECK(MESSAGE_OF(einsum("ij,jk", {x, x})) ==
        "einsum: label 'j' has size 3 in operand 0, of shape [2, 3], but 2 in operand 1, of shape "
        "[2, 3]");
  CHECK(MESSAGE_OF(einsum("ij->k", {x})) == "einsum: no operand has the output's label 'k'");
  CHECK(MESSAGE_OF(einsum({.inputs = {{0, 7}}, .output = {7, 7}}, {x})) ==
        "einsum: the output has label 7 twice");
  CHECK(MESSAGE_OF(einsum({.inputs = {{0, -3}}}, {x})) == "einsum: the label -3 is negative");
  CHECK(MESSAGE_OF(einsum("ij", {x}, {.conjugate = {1}})) ==
        "einsum: cannot conjugate operand 1 of 1");
  const Shape long_vector{int64_t{1} << 40};
  CHECK(failure_of([&] { EinsumPlan("i,j", {long_vector, long_vector}); }).code ==
        ErrorCode::LimitExceeded);
}

}  // namespace
}  // namespace tenon::test
