// The outside headers that most files of the program need.
#include <fmt/ranges.h>

#include <chrono>
#include <complex>
#include <filesystem>
#include <nlohmann/json.hpp>
