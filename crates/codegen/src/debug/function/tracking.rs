//! Follows a variable whose location changes through the blocks of its scope.
//!
//! ```text
//! #dbg_value(i32 1, !x)            x is 1
//! br i1 %c, label %a, label %b
//! a: #dbg_value(i32 2, !x)         x is 2
//! b:                               x is unknown, since the paths disagree
//! ```
//!
//! Each fragment is followed on its own, from its first record to the last block of the scope. The
//! time is that of visiting those blocks a few times, up to a budget for the function.

use std::ops::Range;

use planish_ir::EntityRef;
use planish_ir::metadata::expression::Fragment;

use super::scopes::Scope;
use super::{Emitted, Location, Locations, Source, Stretch};
use crate::debug::expression::{Pieces, overlap};
use crate::machine::Span;

/// How many edges may be looked at for each machine instruction, and in any case.
const BUDGET_PER_INST: usize = 50;
const BASE_BUDGET: usize = 20_000;
/// Further fragments of a variable are unknown.
const MAX_FRAGMENTS: usize = 16;

/// Just before an instruction of the IR.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Point {
    pub(super) block: usize,
    /// The position of the instruction in its block, from one.
    pub(super) rank: u32,
}

/// What a record says of a variable, or of a fragment of it.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub(super) point: Option<Point>,
    pub(super) fragment: Option<Fragment>,
    /// Its expression, if it is known.
    pub(super) code: Option<Span>,
}

/// An expression, or none if the location is unknown.
type State<'c> = Option<&'c [u8]>;

#[derive(Clone, Copy)]
struct Change<'c> {
    point: Point,
    state: State<'c>,
}

/// Code that was written for one block, in one go.
struct Run {
    block: usize,
    offsets: Range<u32>,
    /// In [`Tracker::progress`].
    progress: Span,
}

/// At this offset, the code gets to the instruction of this rank.
#[derive(Clone, Copy)]
struct Progress {
    rank: u32,
    offset: u32,
}

/// Where one fragment is.
struct History<'c> {
    fragment: Option<Fragment>,
    /// In order.
    stretches: Vec<(Range<u32>, &'c [u8])>,
}

pub(super) struct Tracker<'a> {
    emitted: &'a Emitted<'a>,
    /// By block.
    runs: Vec<Run>,
    progress: Vec<Progress>,
    budget: usize,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(emitted: &'a Emitted<'a>, ranks: &[u32]) -> Tracker<'a> {
        let mut runs: Vec<Run> = Vec::new();
        let mut progress: Vec<Progress> = Vec::new();
        for (position, source) in emitted.sources.iter().enumerate() {
            let offset = source.offset;
            if let Source::Block(block) = source.what {
                runs.push(Run {
                    block,
                    offsets: offset..offset,
                    progress: Span::new(progress.len()..progress.len()),
                });
            }
            let run = runs.last_mut().expect("the entry block");
            run.offsets.end = emitted.end_of(position);
            if let Source::Inst(inst) = source.what
                && emitted.is_in_block(inst, run.block)
                && let rank = ranks[inst.index()]
                && progress[run.progress]
                    .last()
                    .is_none_or(|last| last.rank < rank)
            {
                progress.push(Progress { rank, offset });
                run.progress = Span::new(run.progress.start()..progress.len());
            }
        }
        runs.sort_by_key(|run| run.block);
        Tracker {
            emitted,
            runs,
            progress,
            budget: BASE_BUDGET + BUDGET_PER_INST * emitted.function.insts.len(),
        }
    }

    fn runs_from(&self, block: usize) -> &[Run] {
        &self.runs[self.runs.partition_point(|run| run.block < block)..]
    }

    fn offset_in(&self, run: &Run, rank: u32) -> u32 {
        let progress = &self.progress[run.progress];
        let reached = progress.get(progress.partition_point(|it| it.rank < rank));
        reached.map_or(run.offsets.end, |it| it.offset)
    }

    /// None if the block has no code.
    pub(super) fn first_offset(&self, point: Point) -> Option<u32> {
        let run = self.runs_from(point.block).first()?;
        (run.block == point.block).then(|| self.offset_in(run, point.rank))
    }

    /// The bindings are in the order of their points, and their expressions are in `code`.
    pub(super) fn track(
        &mut self,
        bindings: &[Binding],
        code: &[u8],
        scope: &Scope,
        variable_bits: Option<u64>,
        locations: &mut Locations,
    ) -> Location {
        let mut histories: Vec<History> = Vec::new();
        for known in bindings.iter().filter(|binding| binding.code.is_some()) {
            let fragment = known.fragment;
            if histories.len() == MAX_FRAGMENTS
                || histories.iter().any(|it| it.fragment == fragment)
            {
                continue;
            }
            let change = |binding: &Binding| {
                let own = binding.code.filter(|_| binding.fragment == fragment);
                let state = own.map(|span| &code[span.range()]);
                binding.point.map(|point| Change { point, state })
            };
            let changes: Vec<Change> = bindings
                .iter()
                .filter(|binding| overlap(binding.fragment, fragment))
                .filter_map(change)
                .skip_while(|change| change.state.is_none())
                .collect();
            let stretches = self.follow(&changes, scope.last_block).unwrap_or_default();
            histories.push(History {
                fragment,
                stretches,
            });
        }
        histories.sort_by_key(|history| history.fragment.map(|it| it.offset));
        let extent = scope.ranges[0].start..scope.ranges[scope.ranges.len() - 1].end;
        join(&histories, extent, variable_bits, locations)
    }

    /// None if nothing is known, or the budget is spent.
    fn follow<'c>(
        &mut self,
        changes: &[Change<'c>],
        last_block: usize,
    ) -> Option<Vec<(Range<u32>, &'c [u8])>> {
        let first_block = changes.first()?.point.block;
        let entries = self.states_at_entry(changes, first_block..last_block + 1)?;
        let mut stretches = Vec::new();
        for run in self
            .runs_from(first_block)
            .iter()
            .take_while(|run| run.block <= last_block)
        {
            let mut state = entries[run.block - first_block];
            let mut start = run.offsets.start;
            for change in changes_in(changes, run.block) {
                let end = self.offset_in(run, change.point.rank);
                stretches.extend(state.map(|code| (start..end, code)));
                state = change.state;
                start = end;
            }
            stretches.extend(state.map(|code| (start..run.offsets.end, code)));
        }
        stretches.retain(|(offsets, _)| !offsets.is_empty());
        stretches.sort_unstable_by_key(|(offsets, _)| offsets.start);
        Some(stretches)
    }

    /// A block starts with what all its predecessors end with. Those outside `blocks` know nothing,
    /// and one that closes a loop is taken to agree until it has been visited.
    fn states_at_entry<'c>(
        &mut self,
        changes: &[Change<'c>],
        blocks: Range<usize>,
    ) -> Option<Vec<State<'c>>> {
        let function = self.emitted.function;
        self.budget = self.budget.checked_sub(blocks.len())?;
        let mut entries: Vec<State> = vec![None; blocks.len()];
        let mut exits: Vec<Option<State>> = vec![None; blocks.len()];
        loop {
            let mut has_changed = false;
            for (index, block) in blocks.clone().enumerate() {
                let edges = function.edges_into(block);
                self.budget = self.budget.saturating_sub(1 + edges.len());
                let exit_before = |&edge: &usize| match function.edges[edge].from {
                    from if blocks.contains(&from) => exits[from - blocks.start],
                    _ => Some(None),
                };
                let mut incoming = edges.iter().filter_map(exit_before);
                let first = incoming.next().flatten();
                entries[index] = first.filter(|_| incoming.all(|other| other == first));
                let last_change = changes_in(changes, block).last();
                let exit = Some(last_change.map_or(entries[index], |change| change.state));
                has_changed |= std::mem::replace(&mut exits[index], exit) != exit;
            }
            if !has_changed {
                return Some(entries);
            }
            if self.budget == 0 {
                return None;
            }
        }
    }
}

fn changes_in<'s, 'c>(changes: &'s [Change<'c>], block: usize) -> &'s [Change<'c>] {
    let position = |end: usize| changes.partition_point(|change| change.point.block < end);
    &changes[position(block)..position(block + 1)]
}

/// One list for all fragments, within `extent`. No two that overlap are ever known at once.
fn join(
    histories: &[History],
    extent: Range<u32>,
    variable_bits: Option<u64>,
    locations: &mut Locations,
) -> Location {
    let mut bounds: Vec<u32> = histories
        .iter()
        .flat_map(|history| &history.stretches)
        .flat_map(|(offsets, _)| [offsets.start, offsets.end])
        .map(|offset| offset.clamp(extent.start, extent.end))
        .collect();
    bounds.sort();
    bounds.dedup();
    let Locations { code, stretches } = locations;
    let first = stretches.len();
    for pair in bounds.windows(2) {
        let offsets = pair[0]..pair[1];
        let start = code.len();
        let mut pieces = Pieces::default();
        for history in histories {
            let next = history
                .stretches
                .partition_point(|(own, _)| own.end <= offsets.start);
            if let Some((own, expression)) = history.stretches.get(next)
                && own.start <= offsets.start
            {
                pieces.start(history.fragment, code);
                code.extend_from_slice(expression);
                pieces.end(history.fragment, code);
            }
        }
        pieces.finish(variable_bits, code);
        match stretches[first..].last_mut() {
            _ if code.len() == start => {}
            Some(last) if last.offsets.end == offsets.start && code[last.code] == code[start..] => {
                last.offsets.end = offsets.end;
                code.truncate(start);
            }
            _ => stretches.push(Stretch {
                offsets,
                code: Span::new(start..code.len()),
            }),
        }
    }
    match &stretches[first..] {
        [] => Location::Unknown,
        [only] if only.offsets == extent => Location::Fixed(only.code),
        _ => Location::Varying(Span::new(first..stretches.len())),
    }
}
