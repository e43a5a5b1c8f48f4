//! `--report`: one page without scripts or outside files. All text from the module goes through
//! [`escaped`].

mod graph;

use std::collections::HashMap;
use std::fmt::Write;

use planish::{Graph, Pipeline, Run};

use crate::diff::{Change, hunks};
use crate::watch::Total;

fn escaped(text: &str) -> std::borrow::Cow<'_, str> {
    html_escape::encode_quoted_attribute(text)
}

/// What happened to one function.
#[derive(Default)]
struct Story {
    changes: usize,
    html: String,
}

#[derive(Default)]
pub(crate) struct Page {
    /// In the order of their first changes. `None` stands for the globals without a body.
    stories: Vec<(Option<String>, Story)>,
    positions: HashMap<Option<String>, usize>,
}

impl Page {
    fn story(&mut self, function: &Option<String>) -> &mut Story {
        let position = *self.positions.entry(function.clone()).or_insert_with(|| {
            self.stories.push((function.clone(), Story::default()));
            self.stories.len() - 1
        });
        &mut self.stories[position].1
    }

    pub(crate) fn add(&mut self, run: &Run, remarks: &[String]) {
        let pass = escaped(&run.pass);
        for excerpt in run
            .excerpts
            .iter()
            .filter(|excerpt| excerpt.before != excerpt.after)
        {
            let (hunks, story) = (
                hunks(&excerpt.before, &excerpt.after),
                self.story(&excerpt.function),
            );
            let [gone, new] = [Change::Delete, Change::Insert].map(|tag| {
                hunks
                    .iter()
                    .flat_map(|hunk| &hunk.lines)
                    .filter(|line| line.0 == tag)
                    .count()
            });
            story.changes += 1;
            _ = write!(
                story.html,
                "<details><summary>{pass} <del>&minus;{gone}</del> <ins>+{new}</ins></summary>"
            );
            for hunk in hunks {
                story.html += "<pre>";
                for (tag, line) in hunk.lines {
                    let line = escaped(line.trim_end());
                    _ = match tag {
                        Change::Delete => write!(story.html, "<del>-{line}</del>"),
                        Change::Insert => write!(story.html, "<ins>+{line}</ins>"),
                        Change::Equal => writeln!(story.html, " {line}"),
                    };
                }
                story.html += "</pre>";
            }
            story.html += "</details>\n";
        }
        for remark in remarks {
            _ = writeln!(
                self.story(&run.function).html,
                "<p class=remark>{pass}: {}</p>",
                escaped(remark)
            );
        }
    }

    pub(crate) fn finish(
        mut self,
        module: &str,
        pipeline: &Pipeline,
        totals: &[(String, Total)],
        graphs: &[Graph],
    ) -> String {
        let (title, style) = (escaped(module), include_str!("style.css"));
        let mut html = format!(
            "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <title>planish: {title}</title><style>{style}</style>\n<h1>{title}</h1><p><code>-passes={}</code></p>\n\
             <h2>Passes</h2><table><tr><th>Pass<th>Runs<th>Instructions<th>ms<th>\n",
            escaped(&pipeline.to_string()).replace(',', ",<wbr>")
        );
        for (
            pass,
            Total {
                runs,
                time,
                removed,
                ..
            },
        ) in totals
        {
            let (milliseconds, share) = (
                1e3 * time.as_secs_f64(),
                100.0 * time.div_duration_f64(totals[0].1.time),
            );
            let (pass, added) = (escaped(pass), -removed);
            _ = writeln!(
                html,
                "<tr><td>{pass}<td>{runs}<td>{added:+}<td>{milliseconds:.2}<td><div class=bar style='width:{share:.0}%'></div>"
            );
        }
        html += "</table><h2>Functions</h2>\n";
        for graph in graphs {
            let story = self.story(&Some(graph.function.clone()));
            _ = write!(
                story.html,
                "<details><summary>control flow at the end</summary>{}</details>",
                graph::svg(graph)
            );
        }
        let open = if self.stories.len() <= 3 { " open" } else { "" };
        for (
            function,
            Story {
                changes,
                html: story,
            },
        ) in &self.stories
        {
            let name = function
                .as_ref()
                .map_or("variables and declarations".into(), |name| {
                    format!("@{}", escaped(name))
                });
            let plural = if *changes == 1 { "" } else { "s" };
            _ = writeln!(
                html,
                "<details class=function{open}><summary><code>{name}</code> <small>{changes} change{plural}</small></summary>{story}</details>"
            );
        }
        html
    }
}
