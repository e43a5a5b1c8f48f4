//! Compares the tables of processors and features with LLVM 22.
//!
//! LLVM prints no resolved features, but its inliner compares them. Two functions that it inlines
//! into each other have the same, so each name is set beside the features that planish resolves it
//! to, spelled out.
//!
//! The tests pass where LLVM is not installed, unless `PLANISH_REQUIRE_TOOLS` is set.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use planish_ir::Triple;
use planish_target::{FeatureTable, Role, Subtarget, Target};

/// One triple for each table, with a processor that has few features, to try each feature on.
const TRIPLES: [(&str, &str); 12] = [
    ("i686-unknown-linux-gnu", "generic"),
    ("aarch64-unknown-linux-gnu", "generic"),
    ("arm-unknown-linux-gnueabi", "generic"),
    ("riscv64-unknown-linux-gnu", "generic-rv64"),
    ("powerpc-unknown-linux-gnu", "ppc"),
    ("s390x-unknown-linux-gnu", "generic"),
    ("loongarch64-unknown-linux-gnu", "loongarch64"),
    ("mips64-unknown-linux-gnuabi64", "mips3"),
    ("avr-unknown-unknown", "avr1"),
    ("msp430-unknown-unknown", "generic"),
    ("wasm32-unknown-unknown", "mvp"),
    ("amdgcn-amd-amdhsa", "generic"),
];

fn has_llvm() -> bool {
    let is_installed = Command::new("opt-22").arg("--version").output().is_ok();
    assert!(
        is_installed || std::env::var_os("PLANISH_REQUIRE_TOOLS").is_none(),
        "opt-22 is not installed"
    );
    is_installed
}

fn table_of(triple: &Triple) -> &'static FeatureTable {
    Target::of_triple(triple).features().unwrap()
}

#[test]
fn the_names_are_those_that_llc_lists() {
    if !has_llvm() {
        return;
    }
    for (triple, _) in TRIPLES {
        let output = Command::new("llc-22")
            .args(["-mcpu=help", "-mtriple", triple])
            .stdin(Stdio::null())
            .output();
        let help = String::from_utf8(output.unwrap().stderr).unwrap();
        let (processors, features) = help.split_once("Available features").unwrap();
        let names = |text: &str| -> BTreeSet<String> {
            let rows = text
                .lines()
                .filter(|line| line.starts_with("  ") && line.contains(" - "));
            rows.map(|row| row.split_whitespace().next().unwrap().to_string())
                .collect()
        };
        let table = table_of(&Triple::new(triple));
        assert_eq!(
            names(processors),
            table.processor_names().map(String::from).collect(),
            "{triple}"
        );
        let features = features.split("Use +feature").next().unwrap();
        assert_eq!(
            names(features),
            table.feature_names().map(String::from).collect(),
            "{triple}"
        );
    }
}

/// A processor and a list of features.
struct Setting {
    processor: String,
    list: String,
}

impl Setting {
    fn new(processor: &str, list: &str) -> Setting {
        Setting {
            processor: processor.into(),
            list: list.into(),
        }
    }
}

/// The same features as `setting` has by planish's table, each turned on or off by name.
fn spelled_out(triple: &Triple, setting: &Setting) -> Setting {
    let table = table_of(triple);
    let subtarget = Subtarget::new(triple, &setting.processor, &setting.list);
    assert!(subtarget.is_resolved());
    let (present, absent): (Vec<_>, Vec<_>) = table
        .feature_names()
        .partition(|name| subtarget.has(table.find(name).unwrap()));
    // Taking the absent ones away last also takes away whatever LLVM thinks implies them.
    let is_tuning = |name: &str| table.role(table.find(name).unwrap()) == Role::Tuning;
    let mut entries: Vec<_> = present.iter().map(|name| format!("+{name}")).collect();
    entries.extend(
        absent
            .iter()
            .filter(|name| !is_tuning(name))
            .map(|name| format!("-{name}")),
    );
    Setting::new(&setting.processor, &entries.join(","))
}

/// Takes away the tuning features that the table leaves out, since LLVM compares some of them.
fn without_tuning(triple: &Triple, setting: &Setting, model: &Subtarget) -> Setting {
    let table = table_of(triple);
    let mut list = setting.list.clone();
    for name in table.feature_names() {
        let feature = table.find(name).unwrap();
        // On x86-64, LLVM insists on `64bit`.
        if table.role(feature) == Role::Tuning && !model.has(feature) && name != "64bit" {
            write!(list, ",-{name}").unwrap();
        }
    }
    Setting::new(&setting.processor, list.trim_start_matches(','))
}

/// Whether LLVM gives the two settings of each pair the same features. `None` if it refuses one of
/// them.
fn are_equal_in_llvm(triple: &Triple, pairs: &[[Setting; 2]]) -> Option<Vec<bool>> {
    let mut module = format!("target triple = \"{}\"\n", triple.text());
    for (index, pair) in pairs.iter().enumerate() {
        for (side, Setting { processor, list }) in pair.iter().enumerate() {
            let cpu = if processor.is_empty() {
                String::new()
            } else {
                format!("\"target-cpu\"=\"{processor}\"")
            };
            let attributes = format!("{cpu} \"target-features\"=\"{list}\"");
            let other = 1 - side;
            writeln!(
                module,
                "define void @callee.{index}.{side}() {attributes} {{ ret void }}"
            )
            .unwrap();
            writeln!(
                module,
                "define void @caller.{index}.{side}() {attributes} {{"
            )
            .unwrap();
            writeln!(
                module,
                "  call void @callee.{index}.{other}()\n  ret void\n}}"
            )
            .unwrap();
        }
    }
    let mut opt = Command::new("opt-22");
    opt.args(["-S", "-passes=inline"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut opt = opt.spawn().unwrap();
    opt.stdin
        .take()
        .unwrap()
        .write_all(module.as_bytes())
        .unwrap();
    let output = opt.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let calls: Vec<_> = text
        .lines()
        .filter(|line| line.trim_start().starts_with("call"))
        .collect();
    let is_inlined = |index| {
        !calls
            .iter()
            .any(|call| call.contains(&format!("@callee.{index}.")))
    };
    output
        .status
        .success()
        .then(|| (0..pairs.len()).map(is_inlined).collect())
}

/// The same for each pair, halving the list until those that LLVM refuses stand alone.
fn verdicts(triple: &Triple, pairs: &[[Setting; 2]]) -> Vec<Option<bool>> {
    match are_equal_in_llvm(triple, pairs) {
        Some(verdicts) => verdicts.into_iter().map(Some).collect(),
        None if pairs.len() == 1 => vec![None],
        None => pairs
            .chunks(pairs.len().div_ceil(2))
            .flat_map(|half| verdicts(triple, half))
            .collect(),
    }
}

/// The settings that LLVM resolves differently. It must accept most of them.
fn disagreements(triple: &str, settings: &[Setting]) -> Vec<String> {
    let triple = &Triple::new(triple);
    let pair = |setting: &Setting| {
        let model = Subtarget::new(triple, &setting.processor, &setting.list);
        [setting, &spelled_out(triple, setting)].map(|side| without_tuning(triple, side, &model))
    };
    let pairs: Vec<_> = settings.iter().map(pair).collect();
    let verdicts: Vec<_> = pairs
        .chunks(32)
        .flat_map(|chunk| verdicts(triple, chunk))
        .collect();
    let accepted = verdicts.iter().flatten().count();
    assert!(
        2 * accepted > settings.len(),
        "{}: LLVM accepts {accepted} of {}",
        triple.text(),
        settings.len()
    );
    let differing = settings
        .iter()
        .zip(verdicts)
        .filter(|(_, verdict)| *verdict == Some(false));
    differing
        .map(|(setting, _)| format!("{} {} {}", triple.text(), setting.processor, setting.list))
        .collect()
}

#[test]
fn processors_and_features_imply_what_they_do_in_llvm() {
    if !has_llvm() {
        return;
    }
    let mut wrong = Vec::new();
    for (triple, plain_processor) in TRIPLES {
        let table = table_of(&Triple::new(triple));
        let mut settings: Vec<_> = table
            .processor_names()
            .map(|name| Setting::new(name, ""))
            .collect();
        let features = table
            .feature_names()
            .filter(|name| table.role(table.find(name).unwrap()) != Role::Tuning);
        settings.extend(features.map(|name| Setting::new(plain_processor, &format!("+{name}"))));
        wrong.extend(disagreements(triple, &settings));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn triples_imply_what_they_do_in_llvm() {
    const VARIANTS: [&str; 12] = [
        "i686-pc-windows-msvc",
        "x86_64-apple-macosx",
        "arm64e-apple-ios",
        "armv7-unknown-linux-gnueabihf",
        "thumbv6m-none-eabi",
        "thumbv8m.main-none-eabi",
        "riscv32-unknown-elf",
        "powerpc64-unknown-linux-gnu",
        "powerpc64le-unknown-linux-gnu",
        "loongarch64-unknown-linux-gnu",
        "mipsel-unknown-linux-gnu",
        "wasm64-unknown-unknown",
    ];
    if !has_llvm() {
        return;
    }
    let check = |triple| disagreements(triple, &[Setting::new("", "")]);
    let wrong: Vec<_> = VARIANTS.into_iter().flat_map(check).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
