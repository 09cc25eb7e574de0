// It has an object file to itself, so that a test can link another selection in its place.
#include "core/execution/table.hpp"
#include "tenon/capabilities/selection.hpp"

namespace tenon::detail {

Selection run_time_selection() {
  return build_selection;
}

}  // namespace tenon::detail
