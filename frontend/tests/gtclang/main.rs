//! The gtclang and SIR front ends, from files on disk to the interpreter's values.

mod conformance;
mod departures;
mod files;
mod fuzz;
mod harness;
mod language;
mod limits;
mod names;
mod preprocessor;
mod sir;
