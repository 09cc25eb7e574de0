# What builds for aarch64, and runs the result, on x86-64.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-aarch64=14
  - sysroot_linux-aarch64=2.34
  - qemu-execve-aarch64=10
