#include "commands.hpp"

int main(int argc, char** argv) {
  return tenon::cli::execute(argc, argv);
}
