// tenon caps --html
#pragma once

#include <span>
#include <string>

#include "tenon/capabilities/row.hpp"

namespace tenon::cli {

/// A page that needs no other file. The rows are in the table's order.
std::string caps_page(std::span<const Capability> rows);

}  // namespace tenon::cli
