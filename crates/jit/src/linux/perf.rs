//! Lists functions in `/tmp/perf-PID.map`, where `perf` looks for the names of code that is in no file.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt;

use planish_codegen::image::{Definition, Image, SymbolKind};

use super::layout::Layout;

/// A line has the address and the size in hexadecimal, then the name.
pub(super) fn list_functions(image: &Image, layout: &Layout, base: usize) -> Result<(), String> {
    let mut lines = String::new();
    for symbol in &image.symbols {
        if let (SymbolKind::Function, Definition::At(place)) = (symbol.kind, symbol.definition) {
            let address = base + layout.offset_of(place);
            let name = String::from_utf8_lossy(image.name(symbol.name));
            let name = name.replace(char::is_control, " ");
            _ = writeln!(lines, "{address:x} {:x} {name}", symbol.size);
        }
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    // Anyone can leave a link in that folder, and the addresses are for this user alone.
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW)
        .open(&path)
        .and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|cause| format!("{path} cannot be written: {cause}"))
}
