// The forms of einsum and dot_general that the Python package lacks, against the plain forms.
// tests/differential/test_contraction.py holds those against NumPy, on the same subscripts.
#include <catch2/catch_test_macros.hpp>
#include <limits>
#include <map>
#include <set>

#include "support/random.hpp"
#include "tenon/ops/contraction.hpp"
#include "tenon/ops/einsum.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::test {
namespace {

using Tensors = std::vector<Tensor>;
/// Takes the operands, and the positions of those to conjugate.
using Product = std::function<Tensor(const Tensors&, const IntList&)>;

constexpr std::array arithmetic_dtypes{DType::Bool, DType::I8,  DType::I16,  DType::I32,
                                       DType::I64,  DType::U8,  DType::U16,  DType::U32,
                                       DType::U64,  DType::F16, DType::BF16, DType::F32,
                                       DType::F64,  DType::C64, DType::C128};

Tensors sample(Random& random, DType dtype, const std::vector<Shape>& shapes, Real bound = 4) {
  Tensors operands;
  for (const Shape& shape : shapes)
    operands.push_back(random.view_of(random.array(dtype, shape, {.low = -bound, .high = bound})));
  return operands;
}

/// A complex result is within 4 ULPs of the value or of the largest sum of magnitudes.
void check_conjugated(const Product& product, const Tensors& operands, const IntList& positions) {
  const Tensor actual = product(operands, positions);
  const DType dtype = operands[0].dtype();
  if (!is_complex(dtype)) {
    CHECK(same_bits(actual, product(operands, {})));
    return;
  }
  Tensors wide;
  Tensors magnitudes;
  for (const Tensor& operand : operands) {
    wide.push_back(operand.to(DType::C128));
    magnitudes.push_back(abs(wide.back()));
  }
  for (const int64_t position : positions) wide[position] = conj(wide[position]);
  const Tensor expected = product(wide, {}).to(dtype);
  REQUIRE(actual.dtype() == dtype);
  REQUIRE(actual.shape() == expected.shape());
  if (actual.numel() == 0) return;
  const double relative = 4 * (dtype == DType::C64 ? std::numeric_limits<float>::epsilon()
                                                   : std::numeric_limits<double>::epsilon());
  const auto largest = max(product(magnitudes, {})).item<double>();
  CHECK(allclose(actual, expected, {.rtol = relative, .atol = relative * largest}));
}

void check_einsum(Random& random, std::string_view subscripts, const std::vector<Shape>& shapes) {
  const Product product = [&](const Tensors& operands, const IntList& positions) {
    return einsum(subscripts, operands, {.conjugate = positions});
  };
  for (const DType dtype : arithmetic_dtypes) {
    IntList positions;
    for (int64_t position = 0; position < std::ssize(shapes); ++position) {
      if (random.coin()) positions.push_back(position);
    }
    CAPTURE(subscripts, info(dtype).name, positions);
    const Real bound = is_float(dtype) || is_complex(dtype) ? 1 : 4;
    const Tensors operands = sample(random, dtype, shapes, bound);
    check_conjugated(product, operands, positions);
    if (positions.empty()) check_conjugated(product, operands, {0});
  }
}

std::vector<Shape> shapes_of(std::string_view subscripts) {
  const std::map<char, int64_t> sizes{{'i', 3}, {'j', 4},  {'k', 2}, {'l', 5},
                                      {'m', 1}, {'n', 20}, {'A', 2}, {'B', 3}};
  std::vector<Shape> shapes(1);
  for (const char letter : subscripts.substr(0, subscripts.find("->"))) {
    if (letter == ',') shapes.emplace_back();
    if (sizes.contains(letter)) shapes.back().push_back(sizes.at(letter));
  }
  return shapes;
}

std::string letters_of(const IntList& labels) {
  std::string letters;
  for (const int64_t label : labels) letters += static_cast<char>('a' + label);
  return letters;
}

TEST_CASE("einsum conjugates the chosen operands") {
  Random random(1);
  for (const char* subscripts : {"",
                                 "i",
                                 "ji",
                                 "ii",
                                 "ii->i",
                                 "iji->j",
                                 "ij->",
                                 "iAjB",
                                 "nl->l",
                                 "jn->j",
                                 "ij->ji",
                                 ",",
                                 ",ij",
                                 "i,i",
                                 "i,j",
                                 "ij,j",
                                 "n,nl",
                                 "ij,ij->ij",
                                 "ij,jk",
                                 "ij,kl->",
                                 "nl,nl->n",
                                 "Aij,Ajk->kAi",
                                 "iij,jkk->ik",
                                 "imj,jm->mi",
                                 " i j , j k -> k i ",
                                 "ij,ik,il->jkl",
                                 "ij,jk,kl,li",
                                 "i,j,k->kij",
                                 "ij,jk,kl,lA,AB,Bi,ik,jl,n,A->An"}) {
    check_einsum(random, subscripts, shapes_of(subscripts));
  }
}

TEST_CASE("einsum conjugates operands that broadcast or are empty") {
  Random random(2);
  check_einsum(random, "...", {{2, 3}});
  check_einsum(random, "...ii", {{2, 3, 3}});
  check_einsum(random, "i...i->...i", {{3, 2, 4, 3}});
  check_einsum(random, "...ij,...jk", {{2, 1, 3, 4}, {5, 4, 2}});
  check_einsum(random, "i...,...j->j...i", {{3, 2, 1}, {4, 5}});
  check_einsum(random, "ij,j->...i", {{3, 4}, {4}});
  check_einsum(random, "ij,jk", {{3, 1}, {4, 2}});
  check_einsum(random, "ij,ij->ij", {{1, 4}, {3, 1}});
  check_einsum(random, "ij,jk", {{3, 0}, {0, 2}});
  check_einsum(random, "ij,jk", {{3, 1}, {0, 2}});
  check_einsum(random, "ij,jk", {{0, 3}, {3, 2}});
}

TEST_CASE("dot_general conjugates either side") {
  const Product product = [](const Tensors& operands, const IntList& positions) {
    const std::set<int64_t> sides(positions.begin(), positions.end());
    return dot_general(operands[0], operands[1], {{3, 0}, {0, 2}, {1}, {3}},
                       {.conjugate_left = sides.contains(0), .conjugate_right = sides.contains(1)});
  };
  Random random(3);
  for (const DType dtype : arithmetic_dtypes) {
    for (const int64_t columns : {1, 5}) {
      const Tensors operands = sample(random, dtype, {{3, 2, 4, 6}, {6, columns, 3, 2}});
      for (const IntList& positions : {IntList{0}, IntList{1}, IntList{0, 1}}) {
        CAPTURE(info(dtype).name, columns, positions);
        check_conjugated(product, operands, positions);
      }
    }
  }
}

TEST_CASE("integer labels mean what letters do, in random networks") {
  constexpr int64_t label_count = 7;
  Random random(4);
  for (int round = 0; round < 400; ++round) {
    Index sizes(label_count);
    for (int64_t& size : sizes) size = random.integer(1, 3);
    std::vector<IntList> inputs(random.integer(1, 11));
    std::vector<Shape> shapes;
    std::set<int64_t> used;
    std::string subscripts;
    for (IntList& labels : inputs) {
      shapes.emplace_back();
      for (int64_t rank = random.integer(0, 3); rank > 0; --rank) {
        labels.push_back(random.integer(0, label_count - 1));
        shapes.back().push_back(sizes[labels.back()]);
      }
      used.insert(labels.begin(), labels.end());
      subscripts += letters_of(labels) + ",";
    }
    subscripts.pop_back();
    const int64_t rank = random.integer(0, 4);
    IntList output;
    for (const int64_t label : random.permutation(label_count)) {
      if (used.contains(label) && std::ssize(output) < rank) output.push_back(label);
    }
    CAPTURE(subscripts, output);
    const Tensors operands = sample(random, DType::I64, shapes);
    CHECK(same_bits(einsum({.inputs = inputs}, operands), einsum(subscripts, operands)));
    CHECK(same_bits(einsum({.inputs = inputs, .output = output}, operands),
                    einsum(subscripts + "->" + letters_of(output), operands)));
  }
}

}  // namespace
}  // namespace tenon::test
