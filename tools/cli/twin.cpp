// tenon links no MPI. For a folder of parts it becomes tenon-mpi, which lies beside it.
#include <unistd.h>

#include <cerrno>

#include "commands.hpp"
#include "text.hpp"

namespace tenon::cli {

Status run_parts(const Arguments& arguments) {
  const std::filesystem::path twin =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("tenon-mpi");
  execv(twin.c_str(), arguments.words);
  throw Error(ErrorCode::Unsupported,
              fmt::format("running parts needs {:?}, which the Meson option mpi builds: {}",
                          twin.native(), std::generic_category().message(errno)));
}

Status bench_parts(const Arguments& arguments) {
  return run_parts(arguments);
}

}  // namespace tenon::cli
