//! Gives the shared library the name that the Makefile installs it under.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS")
        .unwrap_or_default()
        .as_str()
    {
        "windows" => {}
        "macos" => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libplanish.0.dylib")
        }
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libplanish.so.0"),
    }
}
