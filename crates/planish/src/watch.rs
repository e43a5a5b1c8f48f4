//! Seeing what the passes do: timings, changes, remarks and control-flow graphs.

use std::sync::Arc;
use std::time::Duration;

use planish_ir::{EntityRef, Field, FunctionRef, GlobalId, HashMap, Program, Threads};
use planish_passes::{Record, Scope};
use planish_text::Excerpts;

use crate::{Error, Module};

/// What to find out while passes run. None of it changes their result, except `limit`.
#[derive(Default)]
#[non_exhaustive]
pub struct Watch<'a> {
    /// Is called after each run of a pass, in an order that does not depend on the threads.
    pub on_run: Option<&'a mut dyn FnMut(Run) -> Result<(), Error>>,
    /// Checks that the module is well formed after each pass, and names the pass if it is not.
    pub verify_each: bool,
    /// Does that too, and then a [`Module::check`] of what the pass has changed. The error names
    /// the pass, the function and the input.
    pub check_each: Option<crate::CheckOptions>,
    /// Fills [`Run::excerpts`].
    pub excerpts: bool,
    /// Fills [`Run::remarks`].
    pub remarks: bool,
    /// Skips the runs with a higher [`Run::number`], to find the one that breaks a program.
    pub limit: Option<usize>,
    /// Is given every function's graph where the pipeline names `dot-cfg`.
    pub on_graphs: Option<&'a dyn Fn(Vec<Graph>) -> Result<(), Error>>,
    /// Is told, from any thread, about what share of the work is done.
    pub on_progress: Option<&'a (dyn Fn(f64) + Sync)>,
}

/// One run of one pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The pass, with its options.
    pub pass: String,
    /// The function that it ran on; `None` if it was given more than one.
    pub function: Option<String>,
    /// Counted from 1.
    pub number: usize,
    /// Whether the run was past [`Watch::limit`].
    pub skipped: bool,
    /// How long it took.
    pub time: Duration,
    /// The number of instructions before and after.
    pub instructions: [usize; 2],
    /// What the pass was given, before and after.
    pub excerpts: Vec<Excerpt>,
    /// What the pass left, and why.
    pub remarks: Vec<Remark>,
}

/// The text of a function around a pass. Metadata keeps its numbers from run to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Excerpt {
    /// `None` stands for all globals that have no body.
    pub function: Option<String>,
    /// The text before the pass.
    pub before: Arc<str>,
    /// The text after it; empty if the function is gone.
    pub after: Arc<str>,
}

/// Why a pass left an instruction as it was, or what it has done there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// A clause such as "the alloca stays: its address escapes".
    pub reason: &'static str,
    /// Whether it tells of a change that was made, such as "the loop is vectorised, with 4 lanes".
    pub applied: bool,
    /// Where the instruction is in the text that the module was read from, in bytes.
    pub offset: Option<usize>,
    /// Its file, line and column by the debug info.
    pub source: Option<(String, u64, u64)>,
}

/// The control-flow graph of a function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Graph {
    /// The function's name.
    pub function: String,
    /// The text of each block and the indices of its successors. The entry block is the first.
    pub blocks: Vec<(String, Vec<usize>)>,
}

fn function_name(program: &Program, id: GlobalId) -> String {
    match program.module.global_name(id) {
        [] => {
            format!(
                "(unnamed {})",
                program
                    .module
                    .globals()
                    .iter()
                    .take_while(|&&other| other != id)
                    .count()
            )
        }
        name => String::from_utf8_lossy(name).into(),
    }
}

pub(crate) fn graphs(program: &Program, threads: Threads) -> Vec<Graph> {
    let mut excerpts = Excerpts::new(program, threads);
    let graph = |f: FunctionRef| {
        let text = excerpts.function(program, f);
        // The printer escapes line ends in strings, and leaves an empty line only between blocks.
        let body = text
            .split_once("{\n")
            .map_or("", |parts| parts.1)
            .trim_end_matches("}\n");
        let successors = f
            .body
            .blocks()
            .map(|block| f.successors(block).map(EntityRef::index).collect());
        let blocks = body
            .split("\n\n")
            .map(|block| block.trim_end().into())
            .zip(successors)
            .collect();
        Graph {
            function: function_name(program, f.id),
            blocks,
        }
    };
    program.functions().map(graph).collect()
}

impl Module {
    /// The control-flow graph of each defined function.
    pub fn try_graphs(&self) -> Result<Vec<Graph>, Error> {
        self.usable()?;
        Error::guard(&self.name, || Ok(graphs(&self.program, self.threads)))
    }

    /// [`Module::try_graphs`], for tests and messages. If that fails, this is one graph without a
    /// name, whose only block holds the error's message.
    pub fn graphs(&self) -> Vec<Graph> {
        let report = |error: Error| {
            vec![Graph {
                function: String::new(),
                blocks: vec![(error.to_string(), Vec::new())],
            }]
        };
        self.try_graphs().unwrap_or_else(report)
    }
}

/// Turns the runner's records into [`Run`]s.
pub(crate) struct Narrator {
    excerpts: Option<Excerpts>,
    /// The name and the latest text of each function, and with `None` of the other globals.
    texts: HashMap<Option<GlobalId>, (Option<String>, Arc<str>)>,
    /// The functions that were defined after the last pass on the whole module.
    defined: Vec<GlobalId>,
}

impl Narrator {
    pub(crate) fn new(program: &Program, threads: Threads, with_excerpts: bool) -> Narrator {
        let excerpts = with_excerpts.then(|| Excerpts::new(program, threads));
        let mut narrator = Narrator {
            excerpts,
            texts: HashMap::default(),
            defined: program.select_functions(|_| true),
        };
        narrator.excerpts(program, &Scope::Module);
        narrator
    }

    pub(crate) fn run(&mut self, record: Record, program: &Program) -> Run {
        let Record {
            step,
            scope,
            number,
            skipped,
            time,
            instructions,
            remarks,
        } = record;
        let function = if let Scope::Function(id, _) = scope {
            Some(function_name(program, id))
        } else {
            None
        };
        let remarks = remarks
            .into_iter()
            .map(|made| remark(program, made))
            .collect();
        let excerpts = self.excerpts(program, &scope);
        Run {
            pass: step.to_string(),
            function,
            number,
            skipped,
            time,
            instructions,
            excerpts,
            remarks,
        }
    }

    fn excerpts(&mut self, program: &Program, scope: &Scope) -> Vec<Excerpt> {
        let Some(printer) = &mut self.excerpts else {
            return Vec::new();
        };
        let mut whole = |id: &GlobalId| {
            (
                Some(*id),
                Some(
                    program
                        .function(*id)
                        .map_or(String::new(), |f| printer.function(program, f)),
                ),
            )
        };
        let texts: Vec<_> = match scope {
            &Scope::Function(id, ref body) => {
                let changed = body.as_ref().map(|body| FunctionRef {
                    module: &program.module,
                    id,
                    body,
                });
                vec![(Some(id), changed.map(|f| printer.function(program, f)))]
            }
            Scope::Module => {
                let before =
                    std::mem::replace(&mut self.defined, program.select_functions(|_| true));
                let functions: Vec<_> = before.iter().map(&mut whole).collect();
                [(None, Some(printer.globals(program)))]
                    .into_iter()
                    .chain(functions)
                    .collect()
            }
        };
        let excerpt = |(id, text): (Option<GlobalId>, Option<String>)| {
            let (name, latest) = self
                .texts
                .entry(id)
                .or_insert_with(|| (id.map(|id| function_name(program, id)), "".into()));
            let before = latest.clone();
            if let Some(text) = text.filter(|text| **text != *before) {
                *latest = text.into();
            }
            Excerpt {
                function: name.clone(),
                before,
                after: latest.clone(),
            }
        };
        texts.into_iter().map(excerpt).collect()
    }
}

fn remark(program: &Program, made: planish_ir::Remark) -> Remark {
    let planish_ir::Remark {
        notes,
        text: reason,
        is_applied,
    } = made;
    let (module, location) = (&program.module, notes.location);
    let file = [Field::Scope, Field::File, Field::Filename]
        .into_iter()
        .fold(location, |node, field| module.field(node, field));
    let [line, column] =
        [Field::Line, Field::Column].map(|field| module.number(module.field(location, field)));
    let source = module
        .as_md_text(file)
        .map(|file| (String::from_utf8_lossy(file).into(), line, column));
    Remark {
        reason,
        applied: is_applied,
        offset: notes.origin.offset(),
        source,
    }
}
