//! What the CLI, build scripts and tests share. Internal to foehn: this API may change in any release.

pub mod report;
