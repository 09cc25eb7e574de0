#include <array>

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"
#include "kernels/trees/quick_scorer.hpp"

#include "kernels/simd/stored_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {
namespace {

using Bits = hn::RebindToUnsigned<Floats>;
constexpr int64_t vectors = 4;
/// A number for each example of a pass.
using Lanes = std::array<hn::Vec<Bits>, vectors>;
constexpr int64_t pitch = QuickScorer::most_examples;
static_assert(pitch % (vectors * float_lanes) == 0);
static_assert(QuickScorer::weight_granule % float_lanes == 0);

template <bool is_greater>
HWY_INLINE void strike_out(Lanes& alive, const float* features, const QuickScorer::Test*& test,
                           int64_t count) {
  for (const QuickScorer::Test* end = test + count; test != end; ++test) {
    const float* values = features + (test->feature * pitch);
    const FloatVector threshold = hn::Set(Floats(), test->threshold);
    const auto kept = hn::Set(Bits(), test->kept);
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const FloatVector value = hn::Load(Floats(), values + (vector * float_lanes));
      const auto holds =
          hn::RebindMask(Bits(), is_greater ? threshold < value : threshold >= value);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
      alive[vector] = hn::IfThenElse(holds, alive[vector] & kept, alive[vector]);
#else
      alive[vector] = hn::AndNot(hn::AndNot(kept, hn::VecFromMask(Bits(), holds)), alive[vector]);
#endif
    }
  }
}

/// Looks the weights up in registers, one vector of them at a time, since gathers are slow.
HWY_INLINE void add_weights(const Lanes& leaves, const float* weights, int64_t count,
                            float* scores) {
  const auto within = hn::Set(Bits(), float_lanes - 1);
  HWY_UNROLL(4)
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const auto indices = hn::IndicesFromVec(Floats(), leaves[vector] & within);
    const auto leaf = hn::BitCast(hn::RebindToSigned<Floats>(), leaves[vector]);
    FloatVector found = hn::TableLookupLanes(hn::LoadU(Floats(), weights), indices);
    for (std::int32_t first = float_lanes; first < count; first += float_lanes) {
      const auto is_later = leaf > hn::Set(hn::RebindToSigned<Floats>(), first - 1);
      found = hn::IfThenElse(hn::RebindMask(Floats(), is_later),
                             hn::TableLookupLanes(hn::LoadU(Floats(), weights + first), indices),
                             found);
    }
    float* sums = scores + (vector * float_lanes);
    hn::Store(hn::Load(Floats(), sums) + found, Floats(), sums);
  }
}

void score_pass(const QuickScorer& scorer, const float* features, float* scores) {
  const QuickScorer::Word* word = scorer.words.data();
  const QuickScorer::Test* test = scorer.tests.data();
  const std::int32_t* target = scorer.targets.data();
  const float* weights = scorer.weights.data();
  for (const QuickScorer::Tree& tree : scorer.trees) {
    Lanes leaves;
    leaves.fill(hn::Zero(Bits()));
    for (int64_t first = 0; first < tree.leaves; first += QuickScorer::word_leaves, ++word) {
      Lanes alive;
      alive.fill(hn::Set(Bits(), ~std::uint32_t{0}));
      strike_out<false>(alive, features, test, word->less_equal);
      strike_out<true>(alive, features, test, word->greater);
      // A word with no leaf left moves an example on to the first leaf of the next.
      HWY_UNROLL(4)
      for (int64_t vector = 0; vector < vectors; ++vector) {
        const auto is_here = leaves[vector] == hn::Set(Bits(), static_cast<std::uint32_t>(first));
        leaves[vector] =
            leaves[vector] + hn::IfThenElseZero(is_here, hn::LeadingZeroCount(alive[vector]));
      }
    }
    for (int64_t done = 0; done < tree.targets; ++done, ++target) {
      add_weights(leaves, weights, tree.leaves, scores + (*target * pitch));
      weights += round_up(tree.leaves, QuickScorer::weight_granule);
    }
  }
}

void quick_score(const QuickScorer& scorer, const float* features, float* scores,
                 int64_t examples) {
  for (int64_t first = 0; first < examples; first += vectors * float_lanes) {
    check_stop();
    score_pass(scorer, features + first, scores + first);
  }
}

}  // namespace
}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

TENON_EXPORT(quick_score,
             (const QuickScorer& scorer, const float* features, float* scores, int64_t examples),
             (scorer, features, scores, examples))
