//! The pass in `docs/contributing.md` compiles, and does what that page shows.

mod pass;

use planish_ir::{Editor, EditorMemory, ReadOptions, Release, Threads};

/// The contents of the page's code blocks in this language.
fn blocks_of_guide(language: &str) -> Vec<String> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/contributing.md");
    let guide = std::fs::read_to_string(path).unwrap();
    let blocks = guide.split("```").skip(1).step_by(2);
    blocks
        .filter_map(|block| block.strip_prefix(language))
        .map(|code| code.trim().to_owned())
        .collect()
}

fn run_pass(source: &str) -> String {
    let read = planish_text::read(source.as_bytes(), &ReadOptions::default()).unwrap();
    let mut program = read.program;
    let id = program.module.find_global("f").unwrap();
    let mut body = program.function(id).unwrap().body.clone();
    let memory = &mut EditorMemory::default();
    Editor::edit(&program.module, id, &mut body, memory, pass::run);
    program.set_body(id, Some(body));

    let mut text = Vec::new();
    planish_text::write(&program, "", Release::CURRENT, Threads::ALL, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// The lines of the function in a module's text, without comments.
fn function_lines(module: &str) -> Vec<&str> {
    module
        .lines()
        .skip_while(|line| !line.starts_with("define"))
        .take_while(|&line| line != "}")
        .map(|line| line.split(';').next().unwrap().trim_end())
        .collect()
}

#[test]
fn the_guide_shows_this_pass() {
    assert_eq!(blocks_of_guide("rust"), [include_str!("pass.rs").trim()]);
}

#[test]
fn the_pass_does_what_the_guide_shows() {
    let [before, after] = &blocks_of_guide("llvm")[..] else {
        panic!("the guide should show one function before and after");
    };
    assert_ne!(function_lines(before), function_lines(after));
    assert_eq!(function_lines(&run_pass(before)), function_lines(after));
}
