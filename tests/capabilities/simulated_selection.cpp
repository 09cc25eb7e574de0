// Stands in for the library's selection, so that one build can act as any that has less: the
// variables TENON_DTYPES and TENON_FAMILIES take the values of the options. A kernel of a row that
// is left out refuses to be chosen, as if it had not been compiled.
#include <cstdlib>

#include "core/execution/table.hpp"
#include "tenon/capabilities/selection.hpp"

namespace tenon::detail {

Selection run_time_selection() {
  const char* dtype_names = std::getenv("TENON_DTYPES");
  const char* family_names = std::getenv("TENON_FAMILIES");
  const Selection asked = Selection::parse(dtype_names != nullptr ? dtype_names : "",
                                           family_names != nullptr ? family_names : "");
  Selection selection = build_selection;
  selection.dtypes = selection.dtypes & asked.dtypes;
  selection.families = selection.families & asked.families;
  return selection;
}

}  // namespace tenon::detail
