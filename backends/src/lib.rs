//! Loop IR to source code. Internal to foehn: this API may change in any release.
