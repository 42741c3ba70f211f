# Workarounds for the headers of Debian 12's libraries.

# absl/base/options.h includes <ciso646>, which is empty but for a #warning that -Werror rejects
# even in a system header. Defining its include guard skips it.
add_compile_definitions(_GLIBCXX_CISO646)

# absl/container/internal/container_memory.h uses uintptr_t without including <cstdint>.
add_compile_options("SHELL:-include cstdint")
