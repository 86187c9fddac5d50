//! Where a model runs: a child process here, or a device through adb.
