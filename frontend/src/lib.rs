//! Source text to stencil IR. Internal to foehn: this API may change in any release.
