// A plugin with tenon inside. It exports none of the library, so its host may hold another version.
#include <tenon/tenon.hpp>

extern "C" double sum_of_squares(double first, double second) {
  const auto values = tenon::Tensor::from<double>({first, second}, {2});
  return tenon::sum(values * values).item<double>();
}
