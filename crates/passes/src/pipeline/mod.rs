//! A pipeline is the list of steps that `-passes=` names. It prints in the form that it is parsed
//! from.
//!
//! ```text
//! cgscc(inline<threshold=50>,function(sroa)),globaldce
//!
//! BottomUp
//!     Pass inline, with the option threshold=50
//!     Pass sroa
//! Pass globaldce
//! ```

mod parse;

use std::fmt;

use crate::Options;
use crate::registry::PassInfo;

#[derive(Clone)]
pub enum Step {
    Pass(&'static PassInfo, Options),
    /// `cgscc(...)`: each function goes through all of these steps before its callers do.
    BottomUp(Vec<Step>),
    /// `gpu(...)`: these steps run only for a GPU's triple.
    Gpu(Vec<Step>),
    /// A function pass of the caller's: its name, and its number for [`crate::RunOptions::custom`].
    Custom(String, usize),
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
}

impl Pipeline {
    /// Every built-in pass that the pipeline names, in order.
    pub fn passes(&self) -> impl Iterator<Item = &'static PassInfo> {
        let mut pending: Vec<&Step> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Step::Pass(pass, _) => return Some(*pass),
                    Step::BottomUp(inner) | Step::Gpu(inner) => pending.extend(inner.iter().rev()),
                    Step::Custom(..) => {}
                }
            }
        })
    }
}

fn comma_separated(steps: &[Step]) -> String {
    let texts: Vec<String> = steps.iter().map(Step::to_string).collect();
    texts.join(",")
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Step::Pass(pass, Options(options)) if options.is_empty() => out.write_str(pass.name),
            Step::Pass(pass, Options(options)) => {
                write!(out, "{}<{}>", pass.name, options.join(";"))
            }
            Step::Custom(name, _) => out.write_str(name),
            Step::BottomUp(steps) => write!(out, "cgscc({})", comma_separated(steps)),
            Step::Gpu(steps) => write!(out, "gpu({})", comma_separated(steps)),
        }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&comma_separated(&self.steps))
    }
}
