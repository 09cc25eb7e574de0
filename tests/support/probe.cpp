#include "support/probe.hpp"

#include <algorithm>
#include <cstdlib>

namespace tenon::test {
namespace {

std::vector<Probe>& registry() {
  static std::vector<Probe> all;
  return all;
}

}  // namespace

ProbeList::ProbeList(const std::vector<Probe>& list) {
  registry().insert(registry().end(), list.begin(), list.end());
  std::ranges::sort(registry(), {}, &Probe::name);
}

const std::vector<Probe>& probes() {
  return registry();
}

std::vector<Probe> chosen_probes() {
  std::vector<Probe> chosen = probes();
  if (const char* names = std::getenv("TENON_PROBES")) {
    const std::string list = std::string(",") + names + ",";
    std::erase_if(chosen, [&](const Probe& probe) {
      return list.find("," + probe.name + ",") == std::string::npos;
    });
  }
  return chosen;
}

Tensors tensors_of(const Arrays& arrays) {
  Tensors tensors;
  for (const Array& array : arrays) tensors.push_back(array.tensor());
  return tensors;
}

}  // namespace tenon::test
