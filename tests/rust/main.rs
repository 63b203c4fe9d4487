//! `stencil!` as a user meets it. The language itself is tested with its front end.

mod calls;
mod checked;
mod guest;
mod halos;
mod hygiene;
mod language;
mod maths;
mod physics;
mod tensors;

/// `TRYBUILD=overwrite` refreshes the expected messages.
#[test]
fn errors_land_on_the_users_tokens() {
    trybuild::TestCases::new().compile_fail("tests/rust/ui/*.rs");
}
