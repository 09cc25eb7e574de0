// TfIdfVectorizer: counting n-grams.
#include <algorithm>

#include "core/integer_math.hpp"
#include "core/parallel/stop.hpp"
#include "onnx/operators/framework/entries.hpp"
#include "onnx/operators/framework/hash_index.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/tiling.hpp"
#include "ops/ml/row_step.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using Integers = std::vector<std::int64_t>;

/// A trie of the n-grams. A token is its position in the vocabulary of the pool.
class GramCounter {
 public:
  GramCounter(const NodePlan& node, const Vocabulary& pool)
      : shortest_(node.required<std::int64_t>("min_gram_length")),
        longest_(node.required<std::int64_t>("max_gram_length")),
        most_skips_(node.required<std::int64_t>("max_skip_count")),
        token_count_(pool.size() + 1),
        columns_(node.required<Integers>("ngram_indexes")) {
    if (shortest_ < 1 || longest_ < shortest_ || most_skips_ < 0) {
      malformed("it cannot count n-grams of {} to {} items with {} skips", shortest_, longest_,
                most_skips_);
    }
    if (columns_.empty() || std::ranges::min(columns_) < 0)
      malformed("ngram_indexes must list positions in the output");
    width_ = detail::checked_add(std::ranges::max(columns_), 1);
    read_weights(node);
    read_pool(pool.own_positions().to_vector<std::int64_t>(),
              node.required<Integers>("ngram_counts"));
  }

  std::int64_t width() const { return width_; }

  void count(std::span<const std::int64_t> tokens, float* row) const {
    std::fill_n(row, width_, 0.0F);
    const std::int64_t skips = longest_ == 1 ? 0 : std::min(most_skips_, std::ssize(tokens));
    for (std::int64_t step = 1; step <= skips + 1; ++step) {
      detail::check_stop();
      for (std::size_t first = 0; first < tokens.size(); ++first)
        count_prefixes(tokens.subspan(first), step, row);
    }
  }

 private:
  static constexpr std::int64_t no_gram = -1;

  void read_weights(const NodePlan& node) {
    enum Mode : std::uint8_t { Frequency, Presence, Both };
    const std::size_t mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
    counts_once_ = mode == Presence;
    if (mode != Frequency)
      weights_ = node.attribute<std::vector<float>>("weights").value_or(weights_);
    if (weights_.empty()) weights_.assign(columns_.size(), 1);
    if (weights_.size() != columns_.size())
      malformed("it has {} weights for {} n-grams", weights_.size(), columns_.size());
  }

  void read_pool(std::span<const std::int64_t> tokens, Integers starts) {
    starts.push_back(std::ssize(tokens));
    if (starts[0] < 0 || !std::ranges::is_sorted(starts))
      malformed("ngram_counts must list ascending positions in the pool");
    edges_ = HashIndex<std::int64_t>(tokens.size());
    std::int64_t gram = 0;
    for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
      if ((starts[length] - starts[length - 1]) % length != 0)
        malformed("the pool's part for {}-grams does not hold a whole number of them", length);
      for (std::int64_t first = starts[length - 1]; first < starts[length]; first += length)
        add(tokens.subspan(first, length), gram++);
    }
    if (gram > std::ssize(columns_))
      malformed("it has {} ngram_indexes for {} n-grams", columns_.size(), gram);
  }

  std::int64_t edge(std::int64_t state, std::int64_t token) const {
    return (state * token_count_) + token;
  }

  void add(std::span<const std::int64_t> tokens, std::int64_t gram) {
    std::int64_t state = 0;
    for (const std::int64_t token : tokens) state = 1 + edges_.find_or_add(edge(state, token));
    grams_.resize(edges_.size() + 1, no_gram);
    grams_[state] = gram;
  }

  /// The n-grams that begin with the first token, and take every `step`th.
  void count_prefixes(std::span<const std::int64_t> tokens, std::int64_t step, float* row) const {
    // A lone token is the same for every step, and counts once.
    const std::int64_t shortest = std::max<std::int64_t>(shortest_, step == 1 ? 1 : 2);
    std::int64_t state = 0;
    for (std::int64_t length = 1; length <= longest_; ++length) {
      const std::int64_t position = (length - 1) * step;
      const bool is_known = position < std::ssize(tokens) && tokens[position] != token_count_ - 1;
      if (!is_known) return;
      state = 1 + edges_.find(edge(state, tokens[position]));
      if (state == 0) return;
      const std::int64_t gram = grams_[state];
      if (gram == no_gram || length < shortest) continue;
      float& total = row[columns_[gram]];
      total = weights_[gram] + (counts_once_ ? 0 : total);
    }
  }

  std::int64_t shortest_;
  std::int64_t longest_;
  std::int64_t most_skips_;
  std::int64_t token_count_;
  Integers columns_;
  std::int64_t width_ = 0;
  bool counts_once_ = false;
  std::vector<float> weights_;
  /// The edge at each position leads to the state that is one greater. The root is 0.
  HashIndex<std::int64_t> edges_;
  /// For each state, the n-gram that ends there.
  Integers grams_{no_gram};
};

Tensor count_rows(const std::shared_ptr<const GramCounter>& counter, const Tensor& tokens) {
  const std::int64_t length = tokens.size(1);
  const auto compute = [counter, length](const kernels::ConstBlock& rows, std::int64_t count,
                                         std::byte* totals) {
    for (std::int64_t row = 0; row < count; ++row) {
      counter->count(std::span(rows.row_as<const std::int64_t>(row), length),
                     reinterpret_cast<float*>(totals) + (row * counter->width()));
    }
  };
  const detail::Cost cost = detail::Cost::of_scalar_steps(16 * length);
  return detail::compute_rows(detail::table_row(Op::ScatterSum, DType::F32), tokens,
                              {DType::I64, counter->width(), cost, compute, {"ngrams"}});
}

OpKernel plan_vectorizer(NodePlan& node) {
  const Vocabulary pool(Entries(node, {"pool_int64s", "pool_strings"}));
  pool.expect(node.moves(Op::Searchsorted, node.element(0)));
  if (!node.element(0).is_string) node.uses(Op::ScatterSum, DType::F32);
  const auto counter = std::make_shared<const GramCounter>(node, pool);
  node.gives(DType::F32, [&] {
    return node.rank(0) == 2 ? Sizes{node.size(0, 0), counter->width()} : Sizes{counter->width()};
  });
  return single([=](const Inputs& inputs) {
    const Tensor& x = inputs[0];
    if (x.rank() > 2)
      detail::reject("its input must be a vector or a matrix, but has the shape {}", x.shape());
    const Tensor tokens = pool.find(x);
    if (x.rank() == 2) return count_rows(counter, tokens);
    return count_rows(counter, tokens.reshape({1, x.numel()}))[0];
  });
}

}  // namespace

extern constexpr Family ngram_operators{
    {"TfIdfVectorizer",
     9,
     {1},
     {{DType::I32, DType::I64}, true},
     by_examples<plan_vectorizer>,
     also::sorting},
};

}  // namespace tenon::onnx
