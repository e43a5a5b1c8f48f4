//! As much of `FileCheck` as the tests use, so that they need no LLVM.
//!
//! Directives: plain, `-NEXT`, `-SAME`, `-EMPTY`, `-NOT`, `-DAG`, `-LABEL` and `-COUNT-n`.
//! Patterns: `{{regex}}`, `[[NAME:regex]]`, `[[NAME]]` and `[[@LINE+n]]`.

use std::collections::HashMap;
use std::ops::Range;

use regex_lite::{Regex, escape};

#[derive(Clone)]
struct Directive {
    kind: String,
    pattern: String,
    line: usize,
}

fn squeeze(text: &str) -> String {
    Regex::new("[ \t]+")
        .unwrap()
        .replace_all(text, " ")
        .replace("\r\n", "\n")
}

fn directives(text: &str, prefixes: &[&str]) -> Vec<Directive> {
    let prefixes = prefixes.join("|");
    let form = Regex::new(&format!(
        r"(?:^|[^\w-])(?:{prefixes})(?:-(NEXT|SAME|EMPTY|NOT|DAG|LABEL)|-COUNT-(\d+))?:(.*)"
    ));
    let form = form.unwrap();
    let mut found = Vec::new();
    for (line, text) in (1..)
        .zip(text.lines())
        .filter(|line| !line.1.contains("RUN:"))
    {
        if let Some(parts) = form.captures(text) {
            let kind = parts.get(1).map_or("", |kind| kind.as_str()).into();
            let count = parts
                .get(2)
                .map_or(1, |count| count.as_str().parse().unwrap());
            found.extend(std::iter::repeat_n(
                Directive {
                    kind,
                    pattern: parts[3].trim().into(),
                    line,
                },
                count,
            ));
        }
    }
    found
}

struct Matcher<'a> {
    input: &'a str,
    variables: HashMap<String, String>,
    placeholder: Regex,
}

impl Matcher<'_> {
    /// The pattern as a regular expression, and the variable of each group `v0`, `v1`...
    fn compile(&self, directive: &Directive) -> Result<(Regex, Vec<String>), String> {
        let (mut regex, mut end) = (String::from("(?m)"), 0);
        let mut groups: Vec<(String, &str)> = Vec::new();
        for parts in self.placeholder.captures_iter(&directive.pattern) {
            let whole = parts.get(0).unwrap();
            regex += &escape(&directive.pattern[end..whole.start()]);
            end = whole.end();
            let name = parts.get(2).map_or("", |name| name.as_str());
            let on_this_line = || {
                groups
                    .iter()
                    .find(|group| group.0 == name)
                    .map(|group| group.1)
            };
            if let Some(anonymous) = parts.get(1) {
                regex += &format!("(?:{})", anonymous.as_str());
            } else if let Some(shape) = parts
                .get(3)
                .map(|shape| shape.as_str())
                .or_else(on_this_line)
            {
                regex += &format!("(?P<v{}>{shape})", groups.len());
                groups.push((name.into(), shape));
            } else if let Some(distance) = name.strip_prefix("@LINE") {
                regex +=
                    &(directive.line as i64 + distance.parse::<i64>().unwrap_or(0)).to_string();
            } else {
                regex += &escape(
                    self.variables
                        .get(name)
                        .ok_or(format!("{name} is not defined"))?,
                );
            }
        }
        regex += &escape(&directive.pattern[end..]);
        Ok((
            Regex::new(&regex).map_err(|cause| cause.to_string())?,
            groups.into_iter().map(|group| group.0).collect(),
        ))
    }

    /// The first match in `range` that starts in none of `taken`.
    fn find(
        &mut self,
        directive: &Directive,
        range: Range<usize>,
        taken: &[Range<usize>],
    ) -> Result<Option<Range<usize>>, String> {
        let (regex, names) = self.compile(directive)?;
        let mut start = range.start;
        while let Some(parts) = (start <= range.end)
            .then(|| regex.captures_at(&self.input[..range.end], start))
            .flatten()
        {
            let found = parts.get(0).unwrap().range();
            let text = |index: usize| parts[&*format!("v{index}")].to_string();
            let values: HashMap<_, _> = names
                .iter()
                .cloned()
                .zip((0..names.len()).map(text))
                .collect();
            let consistent = names
                .iter()
                .enumerate()
                .all(|(index, name)| values[name] == text(index));
            if consistent && !taken.iter().any(|taken| taken.contains(&found.start)) {
                self.variables.extend(values);
                return Ok(Some(found));
            }
            start = found.start + 1;
        }
        Ok(None)
    }

    fn complain(&self, directive: &Directive, complaint: &str, position: usize) -> String {
        let context: Vec<_> = self.input[position..].lines().take(25).collect();
        format!(
            "line {}: {complaint}: {}\nThe input from there on:\n{}",
            directive.line,
            directive.pattern,
            context.join("\n")
        )
    }

    fn require(
        &mut self,
        directive: &Directive,
        range: Range<usize>,
        taken: &[Range<usize>],
    ) -> Result<Range<usize>, String> {
        let start = range.start;
        let found = match directive.kind.as_str() {
            "EMPTY" => self.input[range]
                .find("\n\n")
                .map(|offset| start + offset + 1..start + offset + 1),
            _ => self.find(directive, range, taken)?,
        };
        let lines_between =
            |found: &Range<usize>| self.input[start..found.start].matches('\n').count();
        let placed_right = |found: &Range<usize>| match directive.kind.as_str() {
            "NEXT" | "EMPTY" => lines_between(found) == 1,
            "SAME" => lines_between(found) == 0,
            _ => true,
        };
        found
            .filter(placed_right)
            .ok_or_else(|| self.complain(directive, "not found in its place", start))
    }

    fn forbid<'d>(
        &mut self,
        directives: impl Iterator<Item = &'d Directive>,
        range: Range<usize>,
    ) -> Result<(), String> {
        for directive in directives {
            if let Some(found) = self.find(directive, range.clone(), &[])? {
                return Err(self.complain(directive, "must not occur", found.start));
            }
        }
        Ok(())
    }

    /// Checks the directives between two labels.
    fn section(
        &mut self,
        directives: &[Directive],
        never: &[Directive],
        Range { mut start, end }: Range<usize>,
    ) -> Result<(), String> {
        let mut forbidden = Vec::new();
        for group in
            directives.chunk_by(|first, second| first.kind == "DAG" && second.kind == "DAG")
        {
            if group[0].kind == "NOT" {
                forbidden.push(&group[0]);
                continue;
            }
            let mut taken = Vec::new();
            for directive in group {
                taken.push(self.require(directive, start..end, &taken)?);
            }
            let first = taken.iter().map(|found| found.start).min().unwrap();
            self.forbid(forbidden.drain(..).chain(never), start..first)?;
            start = taken.iter().map(|found| found.end).max().unwrap();
        }
        self.forbid(forbidden.into_iter().chain(never), start..end)
    }
}

pub(crate) fn run(arguments: &[String]) -> Result<(), String> {
    let (mut file, mut prefixes, mut never, mut may_be_empty) =
        (None, Vec::new(), Vec::new(), false);
    for argument in arguments {
        match argument.trim_start_matches('-').split_once('=') {
            _ if !argument.starts_with('-') => file = Some(argument),
            Some(("check-prefix" | "check-prefixes", names)) => prefixes.extend(names.split(',')),
            Some(("implicit-check-not", text)) => never.push(Directive {
                kind: "NOT".into(),
                pattern: text.into(),
                line: 0,
            }),
            None if argument.ends_with("allow-empty") => may_be_empty = true,
            _ => return Err(format!("FileCheck has no flag {argument}")),
        }
    }
    let text =
        std::fs::read(file.ok_or("FileCheck needs a file")?).map_err(|cause| cause.to_string())?;
    let directives = directives(
        &squeeze(&String::from_utf8_lossy(&text)),
        if prefixes.is_empty() {
            &["CHECK"]
        } else {
            &prefixes
        },
    );
    let input =
        squeeze(&std::io::read_to_string(std::io::stdin()).map_err(|cause| cause.to_string())?);
    if directives.is_empty() || (input.is_empty() && !may_be_empty) {
        return Err("there is nothing to check: no directive, or no input".into());
    }
    let placeholder =
        Regex::new(r"\{\{(.*?\}*)\}\}|\[\[([@\w+-]+)(?::((?:\[[^\]]*\]|.)*?))?\]\]").unwrap();
    let mut matcher = Matcher {
        input: &input,
        variables: HashMap::new(),
        placeholder,
    };
    let mut start = 0;
    for section in directives.split_inclusive(|directive| directive.kind == "LABEL") {
        let label = section.last().filter(|last| last.kind == "LABEL");
        let end = label.map_or(Ok(input.len()), |label| {
            matcher
                .require(label, start..input.len(), &[])
                .map(|found| found.end)
        })?;
        matcher.section(section, &never, start..end)?;
        start = end;
    }
    matcher.section(&[], &never, start..input.len())
}
