// The programs of programs.py.
#include <numbers>

#include "../ops/library.hpp"

namespace tenon::bench {
namespace {

constexpr Slice whole{};
constexpr Slice inner{1, -1};
constexpr Slice later{2};
constexpr Slice earlier{0, -2};

Tensor heat(In in) {
  Tensor u = in[0].clone();
  for (int step = 0; step < 20; ++step) {
    const Tensor around = u(later, inner) + u(earlier, inner) + u(inner, later) + u(inner, earlier);
    u(inner, inner) += 0.2 * (around - 4 * u(inner, inner));
  }
  return u;
}

Tensor bodies(In in) {
  Tensor places = in[0];
  Tensor speeds = in[1];
  for (int step = 0; step < 3; ++step) {
    const Tensor apart = places(newaxis) - places(whole, newaxis);
    const Tensor pull = in[2] * pow(sum(apart * apart, -1) + 0.01, -1.5);
    speeds = speeds + 0.001 * sum(apart * pull(ellipsis, newaxis), 1);
    places = places + 0.001 * speeds;
  }
  return places;
}

Tensor asian_option(In in) {
  const Tensor paths = 100 * exp(cumsum(0.0001 + 0.0126 * in[0], 1));
  return mean(maximum(mean(paths, 1) - 100, 0));
}

Tensor k_means(In in) {
  const Tensor& points = in[0];
  Tensor centres = points(Slice{0, in[1].size(0)});
  for (int step = 0; step < 5; ++step) {
    const Tensor distances = sum(centres * centres, 1) - 2 * matmul(points, centres.transpose());
    const Tensor members = equal(argmin(distances, 1)(whole, newaxis), in[1]).to(points.dtype());
    centres = matmul(members.transpose(), points) / sum(members, 0)(whole, newaxis);
  }
  return centres;
}

Tensor tensor_network(In in) {
  const Tensor& sites = in[0];
  const std::int64_t bond = sites.size(1);
  Tensor left = sites[0];
  Tensor kept;
  for (std::int64_t index = 1; index < sites.size(0); ++index) {
    const Tensor pair =
        einsum("klij,aijc->aklc", {in[1], einsum("aib,bjc->aijc", {left, sites[index]})});
    const auto [u, values, vh] = svd(pair.reshape({2 * bond, 2 * bond}));
    kept = values(Slice{0, bond}) / norm(values(Slice{0, bond}));
    left = (kept(whole, newaxis) * vh(Slice{0, bond})).reshape({bond, 2, bond});
  }
  return kept;
}

Tensor logistic_regression(In in) {
  const Tensor& features = in[0];
  Tensor weights = in[2];
  for (int step = 0; step < 20; ++step) {
    const Tensor errors = 1 / (1 + exp(-matmul(features, weights))) - in[1];
    weights = weights - 0.5 * matmul(features.transpose(), errors) / features.size(0);
  }
  return weights;
}

Tensor principal_components(In in) {
  const Tensor centred = in[0] - mean(in[0], 0);
  return abs(matmul(centred, svd(centred).vh(Slice{0, 10}).transpose()));
}

Tensor spectrogram(In in) {
  const Tensor spectra = rfft(sliding_window_view(in[0], {512}, 0)(Slice{.step = 128}) * in[1]);
  return log(matmul(pow(abs(spectra), 2), in[2]) + 1e-6);
}

Tensor edges(In in) {
  const Tensor grey = matmul(in[0].to(in[1].dtype()), in[1]);
  const Tensor down = grey(earlier) + 2 * grey(inner) + grey(later);
  const Tensor across = grey(whole, earlier) + 2 * grey(whole, inner) + grey(whole, later);
  const Tensor strength = sqrt(pow(down(whole, later) - down(whole, earlier), 2) +
                               pow(across(later) - across(earlier), 2));
  return where(strength > mean(strength), strength, 0);
}

Tensor surface_normals(In in) {
  const Tensor near = take(in[0], in[1], 0);
  const Tensor centred = near - mean(near, 1, {.keepdims = true});
  const Tensor normals = eigh(matmul(matrix_transpose(centred), centred)).eigenvectors(ellipsis, 0);
  const Tensor sides = cross(near(whole, 1) - near(whole, 0), near(whole, 2) - near(whole, 0));
  return normals * sign(sum(normals * sides, 1, {.keepdims = true}));
}

Tensor kalman_filter(In in) {
  const Tensor& motion = in[1];
  const Tensor& view = in[2];
  const Tensor& unit = in[3];
  Tensor state = motion[0];
  Tensor spread = unit;
  for (std::int64_t index = 0; index < in[0].size(0); ++index) {
    state = matmul(motion, state);
    spread = matmul(matmul(motion, spread), motion.transpose()) + 0.01 * unit;
    const Tensor doubt =
        matmul(matmul(view, spread), view.transpose()) + unit(Slice{0, 2}, Slice{0, 2});
    const Tensor gain = matmul(matmul(spread, view.transpose()), inv(doubt));
    state = state + matmul(gain, in[0][index] - matmul(view, state));
    spread = matmul(unit - matmul(gain, view), spread);
  }
  return state;
}

Tensor normalised(const Tensor& y) {
  const Tensor centred = y - mean(y, -1, {.keepdims = true});
  return centred / sqrt(mean(centred * centred, -1, {.keepdims = true}) + 1e-5);
}

Tensor transformer_block(In in) {
  Tensor x = in[0];
  const Tensor parts = matmul(normalised(x), in[1]).reshape({x.size(0), 18, 64}).transpose(0, 1);
  const Tensor scores = matmul(parts(Slice{0, 6}), matrix_transpose(parts(Slice{6, 12}))) / 8;
  const Tensor weights = exp(scores - max(scores, -1, {.keepdims = true}));
  const Tensor heads = matmul(weights / sum(weights, -1, {.keepdims = true}), parts(Slice{12}));
  x = x + matmul(heads.transpose(0, 1).reshape(x.shape()), in[2]);
  const Tensor hidden = matmul(normalised(x), in[3]);
  return x + matmul(0.5 * hidden * (1 + erf(hidden * (std::numbers::sqrt2 / 2))), in[4]);
}

}  // namespace

Functions programs() {
  return {{"heat", heat},
          {"bodies", bodies},
          {"option_prices", black_scholes},
          {"asian_option", asian_option},
          {"k_means", k_means},
          {"tensor_network", tensor_network},
          {"least_squares", [](In in) { return lstsq(in[0], in[1]).solution; }},
          {"logistic_regression", logistic_regression},
          {"principal_components", principal_components},
          {"spectrogram", spectrogram},
          {"edges", edges},
          {"surface_normals", surface_normals},
          {"kalman_filter", kalman_filter},
          {"transformer_block", transformer_block}};
}

}  // namespace tenon::bench
