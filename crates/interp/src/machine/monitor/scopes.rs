//! `!alias.scope` and `!noalias`.
//!
//! The promise holds between the accesses of one call of a function. An access in a callee counts
//! with the metadata of the call that leads to it. Each `llvm.experimental.noalias.scope.decl`
//! starts its scope anew.

use std::ops::Range;

use planish_ir::{Code, HashMap, Md, MdKind, Module};

use super::{Access, overlap};
use crate::machine::Machine;
use crate::memory::{Kind, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined};

/// The most accesses that are remembered for an object. Each new one is compared with all of them.
const MOST_ACCESSES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
struct ScopeLists {
    inside: Md,
    outside: Md,
}

struct ScopedAccess {
    span: Range<usize>,
    writes: bool,
    lists: ScopeLists,
    /// How many declarations of scopes had run.
    time: u32,
}

pub(super) struct ScopedFrame {
    depth: usize,
    accesses: HashMap<ObjectId, Vec<ScopedAccess>>,
    /// The time from which on accesses belong to the present instance of each declared scope.
    starts: HashMap<Md, u32>,
    time: u32,
}

impl ScopedFrame {
    /// Whether, in some domain, all scopes of `inside` are in `outside` and have lasted since
    /// `time`.
    fn excludes(&self, module: &Module, inside: Md, outside: Md, time: u32) -> bool {
        let (inside, outside) = (
            module.tuple_operands(inside),
            module.tuple_operands(outside),
        );
        let domain = |scope: &Md| module.tuple_operands(*scope).get(1);
        let is_excluded = |scope: &Md| {
            outside.contains(scope) && self.starts.get(scope).is_none_or(|&start| start <= time)
        };
        let mut candidates = inside.iter().filter(|scope| is_excluded(scope));
        candidates.any(|first| {
            inside
                .iter()
                .filter(|scope| domain(scope) == domain(first))
                .all(is_excluded)
        })
    }

    /// Says whether the access was remembered.
    fn add(&mut self, module: &Module, access: &Access, lists: ScopeLists) -> Flow<bool> {
        let mut twin = None;
        let earlier_accesses = self
            .accesses
            .get(&access.object)
            .map_or(&[][..], Vec::as_slice);
        for (index, earlier) in earlier_accesses.iter().enumerate() {
            if !overlap(&earlier.span, &access.span) {
                continue;
            }
            if (earlier.writes || access.writes)
                && (self.excludes(module, earlier.lists.inside, lists.outside, earlier.time)
                    || self.excludes(module, lists.inside, earlier.lists.outside, earlier.time))
            {
                return undefined("two accesses overlap although their alias scopes say otherwise");
            }
            if earlier.span == access.span
                && earlier.writes == access.writes
                && earlier.lists == lists
            {
                twin = Some(index);
            }
        }
        let accesses = self.accesses.entry(access.object).or_default();
        let new = ScopedAccess {
            span: access.span.clone(),
            writes: access.writes,
            lists,
            time: self.time,
        };
        match twin {
            Some(index) => accesses[index] = new,
            None if accesses.len() < MOST_ACCESSES => accesses.push(new),
            None => return Ok(false),
        }
        Ok(true)
    }
}

impl Machine<'_> {
    pub(super) fn start_scopes(&mut self) {
        let depth = self.frames.len() - 1;
        if self.frames[depth].code.metadata.has_scopes {
            let (accesses, starts) = Default::default();
            self.monitor.scopes.push(ScopedFrame {
                depth,
                accesses,
                starts,
                time: 0,
            });
        }
    }

    pub(super) fn end_scopes(&mut self) {
        let depth = self.frames.len() - 1;
        self.monitor.scopes.pop_if(|frame| frame.depth == depth);
    }

    /// The metadata of the instruction that a frame runs or waits for, if it has any.
    fn scope_lists(&self, depth: usize) -> Option<ScopeLists> {
        let frame = &self.frames[depth];
        let inst = if depth + 1 == self.frames.len() {
            self.current
        } else {
            frame.inst()
        };
        let inside = frame.code.function.attachment(inst, MdKind::ALIAS_SCOPE);
        let outside = frame.code.function.attachment(inst, MdKind::NOALIAS);
        inside.or(outside)?;
        Some(ScopeLists {
            inside: inside.unwrap_or_default(),
            outside: outside.unwrap_or_default(),
        })
    }

    pub(super) fn is_in_scoped_call(&self) -> bool {
        self.monitor
            .scopes
            .iter()
            .any(|frame| self.scope_lists(frame.depth).is_some())
    }

    pub(super) fn hold_to_scopes(&mut self, access: &Access) -> Flow<()> {
        let is_slot = self.memory[access.object].kind == Kind::Stack;
        for index in (0..self.monitor.scopes.len()).rev() {
            let depth = self.monitor.scopes[index].depth;
            let callee = self.frames.get(depth + 1);
            if is_slot && callee.is_some_and(|callee| access.object >= callee.first_object) {
                break;
            }
            let Some(lists) = self.scope_lists(depth) else {
                continue;
            };
            if !self.monitor.scopes[index].add(self.module, access, lists)? && self.is_strict() {
                return stop(Stop::OutOfSteps);
            }
        }
        Ok(())
    }

    /// `llvm.experimental.noalias.scope.decl`.
    pub(crate) fn declare_scopes(&mut self, list: Md) {
        let (depth, is_strict) = (self.frames.len() - 1, self.is_strict());
        let Some(frame) = self
            .monitor
            .scopes
            .last_mut()
            .filter(|frame| frame.depth == depth)
        else {
            return;
        };
        frame.time += 1;
        for &scope in self.module.tuple_operands(list) {
            // Whether the accesses before the first declaration belong to the scope is in doubt.
            let is_first = !frame.starts.contains_key(&scope);
            frame
                .starts
                .insert(scope, if is_first && is_strict { 0 } else { frame.time });
        }
    }
}
