#include "core/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <utility>

namespace tenon::detail {
namespace {

using Names = std::vector<std::string_view>;

/// The fewest letters to add, drop, change or swap.
std::size_t edits_between(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < to.size(); ++j) {
      row[j + 1] = std::min({row[j] + 1, above[j + 1] + 1, above[j] + (from[i] != to[j])});
      if (i > 0 && j > 0 && from[i] == to[j - 1] && from[i - 1] == to[j])
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char each : name) {
    if (each != '_') letters += static_cast<char>(std::tolower(each));
  }
  return letters;
}

Names nearest_names(std::string_view name, const Names& known) {
  constexpr std::size_t longest = 64;
  constexpr std::size_t most = 4;
  const std::string typed = letters_of(name.substr(0, longest));
  std::map<std::size_t, Names> by_edits;
  for (const std::string_view candidate : known) {
    const std::string letters = letters_of(candidate);
    std::size_t edits = edits_between(typed, letters);
    const bool is_part = typed.size() > 2 && letters.find(typed) != std::string::npos;
    if (is_part) edits = std::min<std::size_t>(edits, 1);
    if (edits <= (typed.size() + 1) / 3) by_edits[edits].push_back(candidate);
  }
  if (by_edits.empty()) return {};
  Names& best = by_edits.begin()->second;
  best.resize(std::min(best.size(), most));
  return best;
}

}  // namespace tenon::detail
