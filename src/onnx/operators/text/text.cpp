// Operators that join, split and clean strings.
#include <algorithm>
#include <locale>

#include "onnx/operators/framework/entries.hpp"
#include "onnx/operators/framework/operator.hpp"
#include "onnx/operators/framework/text_step.hpp"
#include "tenon/ops/comparison.hpp"
#include "tenon/ops/creation.hpp"
#include "tenon/ops/indexing.hpp"
#include "tenon/ops/reduction.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

OpKernel plan_concat(NodePlan& node) {
  node.gives(node.shared_element(), [&] { return node.broadcast_shape(); });
  return single([](const Inputs& inputs) {
    return map_text(inputs[0], inputs[1],
                    [](StringPool& pool, std::int64_t start, std::int64_t end) {
                      return pool.intern_joined(pool.at(start), pool.at(end));
                    });
  });
}

bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

struct Splitter {
  /// Empty for runs of whitespace.
  std::string delimiter;
  /// Negative for no limit.
  std::int64_t most_splits;

  /// The size of the text if it has none.
  std::size_t find_delimiter(std::string_view text) const {
    if (delimiter.empty()) return std::ranges::find_if(text, is_space) - text.begin();
    return std::min(delimiter.size() == 1 ? text.find(delimiter[0]) : text.find(delimiter),
                    text.size());
  }

  /// Calls `take` with each piece, and returns how many they are.
  template <class Take>
  std::int64_t split(std::string_view text, const Take& take) const {
    const bool by_space = delimiter.empty();
    if (by_space) text = trimmed(text);
    if (by_space && text.empty()) return 0;
    std::int64_t splits = 0;
    for (; splits != most_splits; ++splits) {
      const std::size_t end = find_delimiter(text);
      if (end == text.size()) break;
      take(text.substr(0, end));
      text = by_space ? trimmed(text.substr(end)) : text.substr(end + delimiter.size());
    }
    take(text);
    return splits + 1;
  }

  /// Gives each string a row of its pieces, and then empty strings.
  void fill_rows(const TextFrame& frame, std::int64_t count, std::int64_t width) const {
    const std::int64_t* texts = frame.input(0);
    const auto row = [&](std::int64_t index) {
      return frame.output<std::int64_t>() + (index * width);
    };
    for_each_memoised(
        count, [&](std::int64_t index) { return std::pair(texts[index], 0); },
        [&](std::int64_t index) {
          std::int64_t* next = row(index);
          split(frame.pool.at(texts[index]),
                [&](std::string_view piece) { *next++ = frame.pool.add_part(piece); });
          std::fill(next, row(index + 1), 0);
        },
        [&](std::int64_t index, std::int64_t earlier) {
          std::copy_n(row(earlier), width, row(index));
        });
  }
};

OpKernel plan_split(NodePlan& node) {
  node.gives(node.element(0), [&] {
    Sizes shape = node.shape(0);
    shape.emplace_back();
    return shape;
  });
  node.gives_like(DType::I64, 0);
  const Splitter splitter{node.text("delimiter", ""), node.integer("maxsplit", -1)};
  return [splitter](const Inputs& inputs, std::span<Value> outputs) {
    const Tensor& x = inputs[0];
    const Tensor counts = map_text(x, [splitter](const StringPool& pool, std::int64_t number) {
      return splitter.split(pool.at(number), [](std::string_view /*piece*/) {});
    });
    const std::int64_t width = x.numel() == 0 ? 0 : max(counts).item<std::int64_t>();
    Shape shape = x.shape();
    shape.push_back(width);
    outputs[0] = compute_text({x}, DType::I64, shape,
                              [splitter, count = x.numel(), width](const TextFrame& frame) {
                                splitter.fill_rows(frame, count, width);
                              });
    if (outputs.size() > 1) outputs[1] = counts;
  };
}

enum class Case : std::uint8_t { Same, Lower, Upper };

/// A model's own locale is not used, so that results do not depend on which ones are installed.
const std::locale& unicode_locale() {
  static const std::locale found = [] {
    for (const char* name : {"C.UTF-8", "en_US.UTF-8"}) {
      try {
        return std::locale(std::locale::classic(), name, std::locale::ctype);
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next may exist
      }
    }
    detail::fail(ErrorCode::Unsupported, "changing case needs the locale C.UTF-8 or en_US.UTF-8");
  }();
  return found;
}

std::string unicode_in_case(std::string_view text, Case wanted) {
  static const auto& coding =
      std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode_locale());
  static const auto& letters = std::use_facet<std::ctype<wchar_t>>(unicode_locale());
  std::mbstate_t state{};
  std::wstring wide(text.size(), 0);
  const char* read = nullptr;
  wchar_t* wide_end = nullptr;
  const auto status = coding.in(state, text.data(), text.data() + text.size(), read, wide.data(),
                                wide.data() + wide.size(), wide_end);
  if (status != std::codecvt_base::ok || std::mbsinit(&state) == 0)
    reject("{} is not UTF-8", detail::quoted(text));
  wanted == Case::Lower ? letters.tolower(wide.data(), wide_end)
                        : letters.toupper(wide.data(), wide_end);
  std::string changed(wide.size() * coding.max_length(), 0);
  const wchar_t* written = nullptr;
  char* end = nullptr;
  coding.out(state, wide.data(), wide_end, written, changed.data(), changed.data() + changed.size(),
             end);
  changed.resize(end - changed.data());
  return changed;
}

/// The result is `text` itself, or lies in `buffer`.
std::string_view in_case(std::string_view text, Case wanted, std::string& buffer) {
  if (wanted == Case::Same) return text;
  const char first = wanted == Case::Lower ? 'A' : 'a';
  const auto changes = [first](char letter) {
    return static_cast<unsigned char>(letter - first) < 26;
  };
  unsigned all_bits = 0;
  bool is_changed = false;
  for (const char letter : text) {
    all_bits |= static_cast<unsigned char>(letter);
    is_changed |= changes(letter);
  }
  const bool is_ascii = all_bits < 0x80;
  if (!is_ascii) return buffer = unicode_in_case(text, wanted);
  if (!is_changed) return text;
  buffer = text;
  for (char& letter : buffer)
    letter = static_cast<char>(letter ^ (changes(letter) ? 'a' ^ 'A' : 0));
  return buffer;
}

struct Normalizer {
  static constexpr std::int64_t dropped = -1;

  Case wanted;
  /// That in which a string is looked up among the stopwords.
  Case compared;
  Vocabulary stopwords;

  std::int64_t normalize(StringPool& pool, std::int64_t number) const {
    const std::string_view text = pool.at(number);
    std::string buffer;
    const std::string_view changed = in_case(text, wanted, buffer);
    if (stopwords.size() != 0) {
      std::string other;
      if (stopwords.contains(compared == wanted ? changed : in_case(text, compared, other)))
        return dropped;
    }
    return changed.data() == text.data() ? number : pool.intern(changed);
  }
};

OpKernel plan_string_normalizer(NodePlan& node) {
  const auto wanted =
      static_cast<Case>(node.choice("case_change_action", {"NONE", "LOWER", "UPPER"}));
  if (wanted != Case::Same) unicode_locale();
  const Case compared = node.flag("is_case_sensitive") ? Case::Same : Case::Lower;
  auto stopwords =
      node.attribute<std::vector<std::string>>("stopwords").value_or(std::vector<std::string>());
  std::string buffer;
  for (std::string& word : stopwords) word = in_case(word, compared, buffer);
  const auto normalizer = std::make_shared<const Normalizer>(
      Normalizer{wanted, compared, Vocabulary(Entries(stopwords))});
  node.gives(node.element(0), [&] {
    Sizes shape = node.shape(0);
    Size& count = shape.at(shape.size() - 1);
    count =
        stopwords.empty() && count.is_number() ? std::max<std::int64_t>(count.number(), 1) : Size();
    return shape;
  });
  return single([normalizer](const Inputs& inputs) {
    Shape shape = inputs[0].shape();
    if (shape.size() != 1 && (shape.size() != 2 || shape[0] != 1))
      reject("its input must be a vector or one row, but has the shape {}", shape);
    Tensor kept = map_text(inputs[0], [normalizer](StringPool& pool, std::int64_t number) {
      return normalizer->normalize(pool, number);
    });
    if (normalizer->stopwords.size() != 0)
      kept = masked_select(kept, not_equal(kept, Normalizer::dropped));
    if (kept.numel() == 0) kept = zeros({1}, DType::I64);
    shape.back() = kept.numel();
    return kept.reshape(shape);
  });
}

}  // namespace

extern constexpr Family text_operators{
    {"StringConcat", 20, {2}, takes::strings, plan_concat},
    {"StringNormalizer", 10, {1}, takes::strings, plan_string_normalizer},
    {"StringSplit", 20, {1}, takes::strings, plan_split},
};

}  // namespace tenon::onnx
