#include "onnx/operators/text/tokenizer.hpp"

#include <numeric>

#include "onnx/operators/framework/text_step.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::malformed;
using std::int64_t;
using Take = detail::FunctionRef<void(std::string_view)>;

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

/// Where the character at `start` ends. It is always past `start`.
std::size_t character_end(std::string_view text, std::size_t start) {
  std::size_t end = start + 1;
  while (end < text.size() && is_continuation(text[end])) ++end;
  return end;
}

/// Throws unless each character has as many bytes as its first one says.
void check_utf8(std::string_view text) {
  if (std::reduce(text.begin(), text.end(), 0, std::bit_or()) >> 7 == 0) return;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = character_end(text, start);
    const int ones = std::countl_one(static_cast<unsigned char>(text[start]));
    if (ones == 1 || ones > 4 || std::cmp_not_equal(end - start, std::max(ones, 1)))
      detail::reject("{} is not UTF-8", detail::quoted(text));
  }
}

/// With neither kind of pattern, each character is a token.
struct Tokenizer {
  PatternSearch token = {};
  /// Each cuts the pieces that those before it leave.
  std::vector<PatternSearch> separators = {};
  int64_t least_characters;
  bool has_marks;
  std::string padding;

  bool is_long_enough(std::string_view piece) const {
    if (std::ssize(piece) < least_characters) return false;
    return least_characters == 1 ||
           std::ssize(piece) - std::ranges::count_if(piece, is_continuation) >= least_characters;
  }

  void find_tokens(std::string_view text, Take take) const {
    for (std::size_t from = 0; from < text.size();) {
      detail::check_stop();
      const std::optional<std::string_view> match = token(text, from);
      if (!match) return;
      const std::size_t start = match->data() - text.data();
      const bool is_kept = is_long_enough(*match);
      if (is_kept) take(*match);
      from = is_kept ? start + match->size() : character_end(text, start);
    }
  }

  /// A separator that matches the empty string takes the next character with it.
  void split(std::string_view text, const PatternSearch& separator, Take take) const {
    for (std::size_t from = 0; from < text.size();) {
      detail::check_stop();
      const std::string_view gap = separator(text, from).value_or(text.substr(text.size()));
      const std::size_t end = gap.data() - text.data();
      if (const std::string_view piece = text.substr(from, end - from); is_long_enough(piece))
        take(piece);
      from = gap.empty() ? character_end(text, end) : end + gap.size();
    }
  }

  void split_by_all(std::string_view text, Take take) const {
    std::vector<std::string_view> pieces{text};
    for (const PatternSearch& separator : separators) {
      for (const std::string_view whole : std::exchange(pieces, {}))
        split(whole, separator, [&](std::string_view piece) { pieces.push_back(piece); });
    }
    std::ranges::for_each(pieces, take);
  }

  /// No token is empty.
  void tokenize(std::string_view text, Take take) const {
    check_utf8(text);
    if (token) return find_tokens(text, take);
    if (!separators.empty()) return split_by_all(text, take);
    for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
      end = character_end(text, start);
      take(text.substr(start, end - start));
    }
  }
};

/// The tokens of a string, which get consecutive numbers in the pool. So the patterns run once,
/// although the width of the result must be known before it is filled.
struct TokenRun {
  int64_t first = 0;
  int64_t count = 0;
};

void number_tokens(const Tokenizer& tokenizer, const TextFrame& frame, int64_t strings) {
  const int64_t* texts = frame.input(0);
  auto* runs = frame.output<TokenRun>();
  for_each_memoised(
      strings, [&](int64_t index) { return std::pair(texts[index], 0); },
      [&](int64_t index) {
        TokenRun run;
        tokenizer.tokenize(frame.pool.at(texts[index]), [&](std::string_view token) {
          run.first = frame.pool.add_part(token) - run.count;
          ++run.count;
        });
        runs[index] = run;
      },
      [&](int64_t index, int64_t earlier) { runs[index] = runs[earlier]; });
}

void fill_rows(const Tokenizer& tokenizer, const TextFrame& frame, int64_t strings, int64_t width) {
  const int64_t padding = frame.pool.intern(tokenizer.padding);
  const int64_t start_mark = frame.pool.intern("\2");
  const int64_t end_mark = frame.pool.intern("\3");
  auto* next = frame.output<int64_t>();
  for (const TokenRun& run :
       std::span(reinterpret_cast<const TokenRun*>(frame.input(0)), strings)) {
    int64_t* const end = next + width;
    if (tokenizer.has_marks) *next++ = start_mark;
    std::iota(next, next + run.count, run.first);
    next += run.count;
    if (tokenizer.has_marks) *next++ = end_mark;
    std::fill(next, end, padding);
    next = end;
  }
}

Tokenizer read_tokenizer(const NodePlan& node, PatternSearch (*compile)(const std::string&)) {
  Tokenizer tokenizer{.least_characters = node.required<int64_t>("mincharnum"),
                      .has_marks = node.required<int64_t>("mark") != 0,
                      .padding = node.required<std::string>("pad_value")};
  const std::string token = node.text("tokenexp", "");
  const auto separators =
      node.attribute<std::vector<std::string>>("separators").value_or(std::vector<std::string>());
  if (token.empty() == separators.empty())
    malformed("it must have either tokenexp or separators, and not both");
  if (tokenizer.least_characters < 1)
    malformed("mincharnum must be positive, not {}", tokenizer.least_characters);
  if (token == "." || (separators.size() == 1 && separators[0].empty())) {
    if (tokenizer.least_characters != 1) malformed("mincharnum must be 1 to split into characters");
    return tokenizer;
  }
  if (!token.empty()) tokenizer.token = compile(token);
  std::ranges::transform(separators, std::back_inserter(tokenizer.separators), compile);
  return tokenizer;
}

}  // namespace

OpKernel plan_tokenizer(NodePlan& node, PatternSearch (*compile)(const std::string& pattern)) {
  const auto tokenizer = std::make_shared<const Tokenizer>(read_tokenizer(node, compile));
  node.gives(node.element(0), [&] {
    Sizes shape = node.shape(0);
    shape.emplace_back();
    return shape;
  });
  return single([tokenizer](const Inputs& inputs) {
    Shape shape = inputs[0].shape();
    if (shape.size() != 1 && shape.size() != 2)
      detail::reject("its input must have 1 or 2 axes, but has the shape {}", shape);
    const int64_t strings = shape.numel();
    const Tensor runs =
        compute_text({inputs[0]}, DType::I64, {strings, 2},
                     [=](const TextFrame& frame) { number_tokens(*tokenizer, frame, strings); });
    const int64_t most = strings == 0 ? 0 : max(runs.select(1, 1)).item<int64_t>();
    const int64_t width = most != 0 && tokenizer->has_marks ? most + 2 : most;
    shape.push_back(width);
    return compute_text({runs}, DType::I64, shape, [=](const TextFrame& frame) {
      fill_rows(*tokenizer, frame, strings, width);
    });
  });
}

}  // namespace tenon::onnx
