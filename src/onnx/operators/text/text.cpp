// Operators that join, split and clean strings.
#include <algorithm>
#include <locale>
#include <unordered_set>

#include "onnx/graph/string_pool.hpp"
#include "onnx/operators/framework/operator.hpp"

namespace tenon::onnx {
namespace {

using detail::reject;

OpKernel plan_concat(NodePlan& node) {
  node.gives(node.shared_element(), [&] { return node.broadcast_shape(); });
  return single([](const Inputs& inputs) {
    const Shape shape = broadcast_shapes(inputs[0].shape(), inputs[1].shape());
    std::vector<std::int64_t> numbers = inputs[0].broadcast_to(shape).to_vector<std::int64_t>();
    const std::vector<std::int64_t> ends = inputs[1].broadcast_to(shape).to_vector<std::int64_t>();
    StringPool& pool = inputs.strings();
    std::string joined;
    for (std::size_t index = 0; index < numbers.size(); ++index)
      numbers[index] =
          pool.intern(joined.assign(pool.at(numbers[index])).append(pool.at(ends[index])));
    return Tensor::from(numbers, shape);
  });
}

struct Splitter {
  static constexpr std::string_view whitespace = " \t\n\v\f\r";

  /// Empty for runs of whitespace.
  std::string delimiter;
  /// Negative for no limit.
  std::int64_t most_splits;

  static std::string_view without_indent(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(whitespace), text.size()));
  }

  /// Appends the pieces, and returns how many they are.
  std::int64_t operator()(std::string_view text, std::vector<std::string_view>& pieces) const {
    const bool by_space = delimiter.empty();
    if (by_space) text = without_indent(text.substr(0, text.find_last_not_of(whitespace) + 1));
    if (by_space && text.empty()) return 0;
    std::int64_t splits = 0;
    for (; splits != most_splits; ++splits) {
      const std::size_t end = by_space ? text.find_first_of(whitespace) : text.find(delimiter);
      if (end == std::string_view::npos) break;
      pieces.push_back(text.substr(0, end));
      text = by_space ? without_indent(text.substr(end)) : text.substr(end + delimiter.size());
    }
    pieces.push_back(text);
    return splits + 1;
  }
};

OpKernel plan_split(NodePlan& node) {
  node.gives(node.element(0), [&] {
    Sizes shape = node.shape(0);
    shape.emplace_back();
    return shape;
  });
  node.gives_like(DType::I64, 0);
  const Splitter split{node.text("delimiter", ""), node.integer("maxsplit", -1)};
  return [split](const Inputs& inputs, std::span<Value> outputs) {
    StringPool& pool = inputs.strings();
    std::vector<std::string_view> pieces;
    std::vector<std::int64_t> counts;
    for (const std::int64_t number : inputs[0].to_vector<std::int64_t>())
      counts.push_back(split(pool.at(number), pieces));
    Shape shape = inputs[0].shape();
    shape.push_back(counts.empty() ? 0 : std::ranges::max(counts));
    std::vector<std::int64_t> numbers(shape.numel());
    auto piece = pieces.begin();
    for (std::size_t row = 0; row < counts.size(); ++row) {
      for (std::int64_t column = 0; column < counts[row]; ++column)
        numbers[(row * shape.back()) + column] = pool.intern(*piece++);
    }
    outputs[0] = Tensor::from(numbers, shape);
    if (outputs.size() > 1) outputs[1] = Tensor::from(counts, inputs[0].shape());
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

std::string in_case(std::string_view text, Case wanted) {
  if (wanted == Case::Same || text.empty()) return std::string(text);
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

OpKernel plan_normalizer(NodePlan& node) {
  const auto wanted =
      static_cast<Case>(node.choice("case_change_action", {"NONE", "LOWER", "UPPER"}));
  if (wanted != Case::Same) unicode_locale();
  const Case compared = node.flag("is_case_sensitive") ? Case::Same : Case::Lower;
  std::unordered_set<std::string> stopwords;
  if (const auto words = node.attribute<std::vector<std::string>>("stopwords")) {
    for (const std::string& word : *words) stopwords.insert(in_case(word, compared));
  }
  node.gives(node.element(0), [&] {
    Sizes shape = node.shape(0);
    Size& count = shape.at(shape.size() - 1);
    count =
        stopwords.empty() && count.is_number() ? std::max<std::int64_t>(count.number(), 1) : Size();
    return shape;
  });
  return single([=](const Inputs& inputs) {
    Shape shape = inputs[0].shape();
    if (shape.size() != 1 && (shape.size() != 2 || shape[0] != 1))
      reject("its input must be a vector or one row, but has the shape {}", shape);
    StringPool& pool = inputs.strings();
    std::vector<std::int64_t> kept;
    for (const std::int64_t number : inputs[0].to_vector<std::int64_t>()) {
      const std::string_view text = pool.at(number);
      const std::string changed = in_case(text, wanted);
      if (stopwords.empty() ||
          !stopwords.contains(compared == wanted ? changed : in_case(text, compared)))
        kept.push_back(changed == text ? number : pool.intern(changed));
    }
    if (kept.empty()) kept.push_back(pool.intern(std::string_view()));
    shape.back() = std::ssize(kept);
    return Tensor::from(kept, shape);
  });
}

}  // namespace

extern constexpr Family text_operators{
    {"StringConcat", 20, {2}, takes::strings, plan_concat},
    {"StringNormalizer", 10, {1}, takes::strings, plan_normalizer},
    {"StringSplit", 20, {1}, takes::strings, plan_split},
};

}  // namespace tenon::onnx
