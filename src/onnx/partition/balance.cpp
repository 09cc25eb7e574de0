#include <algorithm>
#include <limits>
#include <numeric>

#include "core/fail.hpp"
#include "onnx/partition/outline.hpp"

namespace tenon::onnx {
namespace {

constexpr std::size_t most_places = 512;
/// A cut of the usual size costs as much as a part whose load is off by a tenth.
constexpr double traffic_weight = 0.01;
/// Breaks ties in favour of cuts before products, which leave fusions whole.
constexpr double fusion_weight = 0.001;
/// A core does about this many operations in the time that it reads a byte of weights from memory.
constexpr double operations_per_byte = 4;

/// A place to cut: just before an entry.
struct Place {
  std::size_t position;
  /// Of all the entries before it, as a share of the whole.
  double load;
  double cost = 0;
};

std::vector<double> loads_of(const Outline& outline, Balance balance) {
  std::vector<double> loads;
  Outline::Constants held;
  for (const Outline::Entry& entry : outline.entries()) {
    if (entry.is_constant) {
      loads.push_back(0);
      continue;
    }
    const double bytes =
        outline.gather_constants(entry.reads, held) + inner_weight_bytes(*entry.node);
    loads.push_back(1 + (balance == Balance::Memory ? bytes
                                                    : operations_of(outline, *entry.node) +
                                                          (operations_per_byte * bytes)));
  }
  return loads;
}

/// For each position, the bytes that cross a cut there; nothing if a wire cannot carry them.
std::vector<std::optional<double>> traffic_of(const Outline& outline) {
  const std::size_t count = outline.entries().size();
  std::map<std::string, std::size_t> last_consumers;
  for (std::size_t position = 0; position < count; ++position) {
    for (const std::string& value : outline.entries()[position].reads) {
      if (!outline.is_constant(value)) last_consumers[value] = position;
    }
  }
  std::vector<double> bytes(count + 1);
  std::vector<int> obstacles(count + 1);
  for (const auto& [value, last] : last_consumers) {
    const std::size_t first = outline.producer_of(value) ? *outline.producer_of(value) + 1 : 0;
    bytes[first] += outline.typical_bytes(value);
    bytes[last + 1] -= outline.typical_bytes(value);
    obstacles[first] += outline.fits_a_wire(value) ? 0 : 1;
    obstacles[last + 1] -= outline.fits_a_wire(value) ? 0 : 1;
  }
  // Other parts than the first send their outputs to it.
  for (const ValueInfo& output : outline.outputs()) {
    if (output.kind == ValueKind::Tensor || outline.is_constant(output.name) ||
        !outline.producer_of(output.name))
      continue;
    ++obstacles[0];
    --obstacles[*outline.producer_of(output.name) + 1];
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  std::partial_sum(obstacles.begin(), obstacles.end(), obstacles.begin());
  std::vector<std::optional<double>> traffic(count);
  for (std::size_t position = 0; position < count; ++position) {
    if (obstacles[position] == 0) traffic[position] = bytes[position];
  }
  return traffic;
}

std::vector<Place> places_of(const Outline& outline, Balance balance) {
  const std::vector<double> loads = loads_of(outline, balance);
  const std::vector<std::optional<double>> traffic = traffic_of(outline);
  const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
  std::vector<Place> places;
  double before = 0;
  for (std::size_t position = 0; position < loads.size(); before += loads[position++]) {
    if (before > 0 && loads[position] > 0 && traffic[position])
      places.push_back({position, before / total, *traffic[position]});
  }
  if (places.empty()) return places;
  std::vector<Place> by_cost = places;
  std::ranges::sort(by_cost, {}, &Place::cost);
  const double usual = std::max(by_cost[by_cost.size() / 2].cost, 1.0);
  for (Place& place : places) {
    const bool is_light = loads[place.position] < total / static_cast<double>(loads.size());
    place.cost = (traffic_weight * place.cost / usual) + (is_light ? fusion_weight : 0);
  }
  return places;
}

/// Keeps the cheapest of each run of places that are close in load and in number.
std::vector<Place> thinned(const std::vector<Place>& places) {
  if (places.size() <= most_places) return places;
  std::vector<Place> kept;
  std::size_t last_run = 0;
  for (std::size_t index = 0; index < places.size(); ++index) {
    const std::size_t run = static_cast<std::size_t>(places[index].load * most_places) +
                            (index * most_places / places.size());
    if (kept.empty() || run != last_run) kept.push_back(places[index]);
    if (places[index].cost <= kept.back().cost) kept.back() = places[index];
    last_run = run;
  }
  return kept;
}

/// The positions at which the parts begin. `places` starts with the beginning, and ends with the
/// end.
std::vector<std::size_t> best_starts(const std::vector<Place>& places, std::size_t parts) {
  struct Choice {
    double cost = std::numeric_limits<double>::infinity();
    std::size_t start = 0;
  };
  // For each number of parts and each place, the best way to end the last of them there.
  std::vector best(parts + 1, std::vector<Choice>(places.size()));
  best[0][0].cost = 0;
  for (std::size_t part = 1; part <= parts; ++part) {
    for (std::size_t end = part; end < places.size(); ++end) {
      for (std::size_t start = part - 1; start < end; ++start) {
        const double load = (places[end].load - places[start].load) * static_cast<double>(parts);
        const double cost = best[part - 1][start].cost + (load * load) + places[end].cost;
        if (cost <= best[part][end].cost) best[part][end] = {cost, start};
      }
    }
  }
  std::vector<std::size_t> starts(parts);
  for (std::size_t part = parts, end = places.size() - 1; part > 0; --part) {
    end = best[part][end].start;
    starts[part - 1] = places[end].position;
  }
  return starts;
}

}  // namespace

Assignment assign_by_load(const Outline& outline, std::size_t parts, Balance balance) {
  std::vector<Place> places = thinned(places_of(outline, balance));
  if (places.size() + 1 < parts) {
    detail::reject(
        "the model can be cut into {} parts at most, not {}: a cut lies between nodes, "
        "where only tensors of numbers with a known rank cross",
        places.size() + 1, parts);
  }
  places.insert(places.begin(), {0, 0});
  places.push_back({outline.entries().size(), 1});
  const std::vector<std::size_t> starts = best_starts(places, parts);
  Assignment assignment{parts, {}};
  for (std::size_t position = 0; position < outline.entries().size(); ++position)
    assignment.parts.push_back(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
  return assignment;
}

}  // namespace tenon::onnx
