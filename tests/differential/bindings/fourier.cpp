#include "differential/bridge.hpp"
#include "tenon/ops/fft.hpp"

namespace tenon::test {
namespace {

FftNorm norm_named(const std::optional<std::string>& name) {
  if (name == "ortho") return FftNorm::Ortho;
  return name == "forward" ? FftNorm::Forward : FftNorm::Backward;
}

template <Tensor (*function)(const Tensor&, const FftOptions&, const Output&)>
Tensor along_axis(const Tensor& x, std::optional<std::int64_t> n, std::optional<std::int64_t> axis,
                  const std::optional<std::string>& norm) {
  return function(x, {n, axis.value_or(-1), norm_named(norm)}, {});
}

template <Tensor (*function)(const Tensor&, const FftnOptions&, const Output&)>
Tensor along_axes(const Tensor& x, const std::optional<IntList>& s, const Axes& axes,
                  const std::optional<std::string>& norm) {
  return function(x, {s.value_or(IntList()), axes, norm_named(norm)}, {});
}

const Bindings fourier_bindings({
    {"fft", along_axis<fft>},
    {"ifft", along_axis<ifft>},
    {"rfft", along_axis<rfft>},
    {"irfft", along_axis<irfft>},
    {"fftn", along_axes<fftn>},
    {"ifftn", along_axes<ifftn>},
    {"rfftn", along_axes<rfftn>},
    {"irfftn", along_axes<irfftn>},
    {"fft2", along_axes<fft2>},
    {"ifft2", along_axes<ifft2>},
    {"rfft2", along_axes<rfft2>},
    {"irfft2", along_axes<irfft2>},
    {"fftshift", fftshift},
    {"ifftshift", ifftshift},
    {"fftfreq", fftfreq},
    {"rfftfreq", rfftfreq},
});

}  // namespace
}  // namespace tenon::test
