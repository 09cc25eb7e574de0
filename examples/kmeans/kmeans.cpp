// Clusters points by Lloyd's algorithm.
#include <tenon/tenon.hpp>

using tenon::Tensor;

namespace {

/// As k-means++ does, it draws each next centre by its squared distance from those so far.
Tensor first_centres(const Tensor& points, std::int64_t count, tenon::Generator& generator) {
  Tensor centres = generator.choice(points, {1});
  while (centres.size(0) < count) {
    const Tensor weights = square(min(cdist(points, centres), 1));
    centres = tenon::concat({centres, generator.choice(points, {1}, {.probabilities = weights})});
  }
  return centres;
}

Tensor kmeans(const Tensor& points, Tensor centres) {
  for (Tensor before; !array_equal(before, centres);) {
    const Tensor labels = argmin(cdist(points, centres), 1);
    const Tensor sizes = bincount(labels, {.minlength = centres.size(0)}).unsqueeze(1);
    const Tensor sums = scatter_nd(zeros_like(centres), labels.unsqueeze(1), points,
                                   {tenon::ScatterReduction::Sum});
    before = centres;
    centres = where(sizes > 0, sums / sizes, before);
  }
  return centres;
}

}  // namespace

int main() try {
  tenon::Generator generator(3);
  const Tensor truth = Tensor::from<float>({{2, 2}, {10, 4}, {6, 12}});
  const Tensor points = generator.choice(truth, {30'000}) + generator.normal({30'000, 2});

  const Tensor centres = kmeans(points, first_centres(points, truth.size(0), generator));
  for (const Tensor& centre : centres[argsort(centres.select(1, 0))])
    fmt::print("{:.1f}\n", centre);
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
