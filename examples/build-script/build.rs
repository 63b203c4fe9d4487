fn main() {
    foehn::build::Build::new()
        .file("kernels/relax.cpp")
        .file("kernels/norms.rs")
        .include("kernels/common")
        .define("NEIGHBOURS", "4.0")
        .compile("kernels");
}
