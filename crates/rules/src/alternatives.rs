//! Writes out the rules that one line stands for.
//!
//! ```text
//! x {&,|} {0,-1} => {0,-1}        x & 0 => 0
//!                                 x | -1 => -1
//! ```
//!
//! Lists in the same kind of brackets advance together. Different kinds give every combination.

const BRACKETS: [(&str, &str); 3] = [("{{", "}}"), ("{", "}"), ("[", "]")];

pub(crate) fn expand(line: &str) -> Result<Vec<String>, String> {
    BRACKETS
        .iter()
        .try_fold(vec![line.to_owned()], |lines, &brackets| {
            let expanded: Result<Vec<_>, _> = lines
                .iter()
                .map(|line| expand_family(line, brackets))
                .collect();
            Ok(expanded?.concat())
        })
}

fn expand_family(mut line: &str, (open, close): (&str, &str)) -> Result<Vec<String>, String> {
    let mut lines = vec![String::new()];
    while let Some((before, rest)) = line.split_once(open) {
        let (list, after) = rest
            .split_once(close)
            .ok_or_else(|| format!("`{open}` is not closed"))?;
        let choices = split(list);
        if lines.len() == 1 {
            lines = vec![lines[0].clone(); choices.len()];
        } else if lines.len() != choices.len() {
            return Err(format!("lists in `{open}{close}` differ in length"));
        }
        lines
            .iter_mut()
            .zip(choices)
            .for_each(|(line, choice)| line.extend([before, choice.trim()]));
        line = after;
    }
    Ok(lines.into_iter().map(|start| start + line).collect())
}

/// Splits at the commas that are in no brackets.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    list.split(|letter| {
        depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        letter == ',' && depth == 0
    })
    .collect()
}
