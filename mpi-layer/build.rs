//! Links the C layer into the library, and exports its names, which Rust would hide.

fn main() {
    println!("cargo:rerun-if-changed=src");
    cc::Build::new()
        .file("src/layer.c")
        .link_lib_modifier("+whole-archive")
        .compile("layer");
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    println!("cargo:rustc-cdylib-link-arg=-Xlinker");
    println!("cargo:rustc-cdylib-link-arg=--version-script={package}/src/exports.map");
}
