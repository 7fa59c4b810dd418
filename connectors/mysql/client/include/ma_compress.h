#pragma once

// libmariadb's public header for plugins, mysql/client_plugin.h, includes a header of this name, which
// libmariadb does not install. It needs only this name from it, for compression plugins.
struct ma_compress_ctx;  // NOLINT(readability-identifier-naming): libmariadb's name.
