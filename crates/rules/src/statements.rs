//! Cuts a file into statements: rules and definitions.
//!
//! ```text
//! remainder_by_power_of_two:          # A rule may have a name.
//!     x u% y                          # An indented line continues the one before.
//!     =>+ x & (y + -1)
//!     if pow2_or_zero(y)
//! ```

pub(crate) struct Statement {
    /// Where it starts, counting from 1.
    pub(crate) line: usize,
    /// Its lines without their comments, joined by single spaces.
    pub(crate) text: String,
}

pub(crate) fn split(file: &str) -> Vec<Statement> {
    let mut statements: Vec<Statement> = Vec::new();
    for (line, written) in (1..).zip(file.lines()) {
        let text = written
            .split_once('#')
            .map_or(written, |(code, _comment)| code)
            .trim();
        if text.is_empty() {
            continue;
        }
        match statements.last_mut() {
            Some(open) if written.starts_with(char::is_whitespace) => {
                open.text.push(' ');
                open.text.push_str(text);
            }
            _ => statements.push(Statement {
                line,
                text: text.to_owned(),
            }),
        }
    }
    statements
}

/// The name before a rule, if it has one, and the rest.
pub(crate) fn take_name(text: &str) -> (Option<&str>, &str) {
    let is_word = |word: &str| {
        word.bytes()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == b'_')
    };
    match text.split_once(':') {
        Some((name, rule)) if !name.is_empty() && is_word(name) => (Some(name), rule.trim_start()),
        _ => (None, text),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Rule, Source, read};

    fn read_text(text: &str) -> Result<Vec<Rule>, String> {
        read(&[Source {
            name: "test".to_owned(),
            text: text.to_owned(),
        }])
    }

    #[test]
    fn a_rule_may_have_a_name_and_several_lines() {
        let rules = read_text(
            "c ? x : x => x\r\n\r\nhalve: # Why.\r\n  x u/ 2\r\n  # More.\r\n  => x u>> 1",
        )
        .unwrap();
        let parts: Vec<_> = rules
            .iter()
            .map(|rule| (&*rule.place, rule.name.as_deref(), &*rule.text))
            .collect();
        assert_eq!(
            parts,
            [
                ("test:1", None, "c ? x : x => x"),
                ("test:3", Some("halve"), "x u/ 2 => x u>> 1")
            ]
        );
    }

    #[test]
    fn a_name_is_used_once() {
        let fault = read_text("same: x {&,|} x => x\nsame: x + 0 => x").unwrap_err();
        assert_eq!(
            fault,
            "test:2: `same` is the name of the rule at test:1 too"
        );
    }
}
