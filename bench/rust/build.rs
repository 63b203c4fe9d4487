fn main() {
    let names = ["laplacian", "hdiff", "smagorinsky", "vadv", "hadv5", "fastwaves_uv"];
    let files = names.map(|name| format!("kernels/{name}.cpp"));
    foehn::build::Build::new().files(files).compile("kernels");
}
