//! Rewriting old text as LLVM 22's.

use planish_ir::Name;
use planish_text::Draft;

use crate::{Error, Module, ReadOptions, read};

/// What [`upgrade_text`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UpgradedText {
    /// In the encoding of the input, and equal to that if it was up to date.
    pub text: Vec<u8>,
    /// What had to be dropped, such as debug info that is too old.
    pub warnings: Vec<String>,
}

/// Rewrites the text of any LLVM since 3.0 as that of LLVM 22, and keeps its comments, names and
/// layout. The result is read again, and is given only if it is the same module.
///
/// ```
/// let old = "@p = global i32* null  ; a pointer\n";
/// let new = planish::upgrade_text(old.as_bytes(), &planish::ReadOptions::default())?;
/// assert_eq!(new.text, b"@p = global ptr null  ; a pointer\n");
/// # Ok::<(), planish::Error>(())
/// ```
pub fn upgrade_text(bytes: &[u8], options: &ReadOptions) -> Result<UpgradedText, Error> {
    let (source, name) = (read::decode(bytes), &options.name);
    if planish_bitcode::is_bitcode(&source) {
        return Err(Error::in_file(
            name,
            "this is bitcode, which has no layout to keep; 'planish as' upgrades it",
        ));
    }
    Error::guard(name, || {
        let locate = |fault| Error::at(name, &source, &fault);
        let (read, draft) = Draft::read(&source, &options.settings()?).map_err(locate)?;
        let Module {
            mut program,
            warnings,
            ..
        } = Module::upgraded(
            read,
            false,
            &ReadOptions {
                threads: 1,
                ..options.clone()
            },
        )
        .map_err(locate)?;
        planish_upgrade::drop_leftovers(&mut program);
        let text = draft.rewrite(program);
        if text == *source {
            return Ok(UpgradedText {
                text: bytes.into(),
                warnings,
            });
        }
        let expected = essence(Module::read(&source, options)?)?;
        let doubt = match Module::read(&text, options).and_then(essence) {
            Ok(found) if found == expected => {
                return Ok(UpgradedText {
                    text: encode_like(bytes, text),
                    warnings,
                });
            }
            Ok(found) => format!(
                "it would have '{}'",
                found
                    .lines()
                    .zip(expected.lines())
                    .find(|pair| pair.0 != pair.1)
                    .unwrap_or_default()
                    .0
                    .trim()
            ),
            Err(error) => error.cause().into(),
        };
        Err(Error::in_file(
            name,
            format!(
                "the text cannot be upgraded in place ({doubt}); 'planish opt -S' prints it anew"
            ),
        ))
    })
}

/// The module without what a rewrite may change: the names of locals, and where intrinsics are
/// declared.
fn essence(mut module: Module) -> Result<String, Error> {
    let program = &mut module.program;
    planish_upgrade::drop_leftovers(program);
    for body in program.bodies.values_mut().flatten() {
        body.all_insts()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|inst| body.notes_mut(inst).name = Name::NONE);
    }
    let names: planish_ir::HashMap<_, _> = program
        .module
        .globals()
        .iter()
        .map(|&id| (id, program.module.global_name(id).to_vec()))
        .collect();
    program
        .module
        .sort_globals_by_key(|id| Some(&names[&id]).filter(|name| name.starts_with(b"llvm.")));
    module.try_to_text()
}

/// UTF-8 text in the encoding of `original`, and with its byte order mark.
fn encode_like(original: &[u8], text: Vec<u8>) -> Vec<u8> {
    let to_utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", String::from_utf8_lossy(&text))
            .encode_utf16()
            .flat_map(unit)
            .collect()
    };
    match original {
        [0xef, 0xbb, 0xbf, ..] => [&original[..3], &text].concat(),
        [0xff, 0xfe, ..] => to_utf16(u16::to_le_bytes),
        [0xfe, 0xff, ..] => to_utf16(u16::to_be_bytes),
        _ => text,
    }
}
