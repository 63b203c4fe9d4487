//! Compiles the kernels in a few groups, so that the C compiler reads its headers only a few times.

fn main() {
    let groups = ["fast_waves", "advection", "diffusion", "forcing"];
    let mut build = foehn::build::Build::new();
    build.files(groups.map(|group| format!("groups/{group}.cpp")));
    // Optimising this much C takes minutes, which a debug build should not have to wait for.
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "debug") {
        build.flag("-O0");
    }
    build.compile("kernels");
}
