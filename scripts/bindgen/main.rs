//! The part of the wasm-bindgen command that Trunk calls. No package has that command built, and most of the time to
//! compile it goes to its test runner's web server.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut bindgen, mut folder) = (Bindgen::new(), String::new());
    // The command's defaults, where they are not the library's.
    bindgen.typescript(true).omit_default_module_path(false);
    for argument in std::env::args().skip(1) {
        match argument.split_once('=').unwrap_or((&argument, "")) {
            ("--version", _) => {
                println!("wasm-bindgen {}", env!("BINDGEN_VERSION"));
                return Ok(());
            }
            ("--target", "web") => _ = bindgen.web(true)?,
            ("--target", "no-modules") => _ = bindgen.no_modules(true)?,
            ("--out-dir", path) => folder = path.into(),
            ("--out-name", name) => _ = bindgen.out_name(name),
            ("--no-typescript", _) => _ = bindgen.typescript(false),
            (flag, _) if flag.starts_with("--") => return Err(format!("{argument} is not supported").into()),
            _ => _ = bindgen.input_path(&argument),
        }
    }
    Ok(bindgen.generate(folder)?)
}
