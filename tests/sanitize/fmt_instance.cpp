#include <fmt/format.h>

// Clang and GCC give this function of fmt 9 different symbols, and the system's library has only GCC's.
#if FMT_VERSION / 10000 == 9
template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
#endif
