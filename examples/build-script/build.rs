fn main() {
    foehn::build::Build::new()
        .file("kernels/relax.cpp")
        .file("kernels/norms.rs")
        .file("kernels/probe.tensor")
        .format("stations", "dcsr")
        .include("kernels/common")
        .define("NEIGHBOURS", "4.0")
        .checked(std::env::var("PROFILE").is_ok_and(|it| it == "debug"))
        .compile("kernels");
}
