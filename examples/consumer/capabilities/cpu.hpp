// The consumer's own header. tenon has a capabilities/cpu.hpp too, and neither shadows the other.
#pragma once

namespace consumer {

inline constexpr int threads = 1;

}  // namespace consumer
