#pragma once

#include <string_view>

// Named places where a test can make the program fail. They exist only in the program tailrace-failpoints,
// and docs/testing.md says how to arm them. Use them in .cpp files only.
#ifdef TAILRACE_FAILPOINTS

#define TAILRACE_FAILPOINT(name) ::tailrace::failpoint::reach(name)
// True where a test asked for a wrong step, in order to show that its checker notices.
#define TAILRACE_SABOTAGE(name) ::tailrace::failpoint::reach(name)

namespace tailrace::failpoint {

// Does what this point is armed to do, and returns whether that is sabotage. Any thread may call.
bool reach(std::string_view name);

}  // namespace tailrace::failpoint

#else

#define TAILRACE_FAILPOINT(name) static_cast<void>(0)
#define TAILRACE_SABOTAGE(name) false

#endif
