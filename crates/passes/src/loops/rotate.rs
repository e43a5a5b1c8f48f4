//! `loop-rotate`: moves a loop's test from its top to its bottom, and copies it before the loop.
//!
//! ```text
//! while (c) { body }                          if (c) { do { body } while (c); }
//! ```
//!
//! The body then runs whenever the loop is entered, so that its loads can be hoisted.

use planish_analysis::{Cost, Loop, can_duplicate, is_speculatable};
use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, InstId, Opcode, Value, View};
use planish_transform::ssa::Ssa;
use planish_transform::{
    Copies, absorb_successor, confine_scopes, leave_access_groups, set_loop_properties,
    simplified_loops, speculate,
};
use smallvec::SmallVec;

use crate::{FunctionPass, Options};

/// How large a header may be, with its branch.
const MAX_HEADER_SIZE: u32 = 17;
/// A comparison and a branch.
const TEST_SIZE: u32 = 2;
/// How many users of a value of the header are looked at, and how many levels of those.
const MAX_USERS: usize = 8;
const MAX_DEPTH: u32 = 2;

pub(crate) struct Rotate {
    max_header_size: u32,
    ssa: Ssa,
}

impl Rotate {
    pub(crate) fn new(options: &Options) -> Rotate {
        let max_header_size = if options.has("no-header-duplication") {
            TEST_SIZE
        } else {
            MAX_HEADER_SIZE
        };
        Rotate {
            max_header_size,
            ssa: Ssa::default(),
        }
    }

    fn can_copy_header(&self, f: &Editor, lp: &Loop) -> bool {
        let size = || {
            f.insts(lp.header)
                .map(|inst| Cost::of(f, inst).of_copy())
                .sum::<u32>()
        };
        lp.exit_test(f, lp.header).is_some()
            && f.block(lp.header).address.is_none()
            && size() <= self.max_header_size
            && f.insts(lp.header)
                .all(|inst| can_duplicate(f, inst) && !f.opcode(inst).is_pad())
    }
}

impl FunctionPass for Rotate {
    fn run(&mut self, f: &mut Editor) {
        let loops = simplified_loops(f);
        let mut chosen = Vec::new();
        for lp in loops.iter() {
            let is_wanted = if f.opcode(f.terminator(lp.latch)) == Opcode::Br {
                counts_only_in_header(f, lp) || !make_latch_empty(f, lp)
            } else {
                counts_only_in_header(f, lp)
            };
            if is_wanted && self.can_copy_header(f, lp) {
                chosen.push(lp);
            }
        }
        for lp in &chosen {
            simplify_for_body(f, lp);
            exempt_header_from_parallelism(f, lp);
        }
        confine_scopes(f, chosen.iter().map(|lp| std::slice::from_ref(&lp.header)));
        let mut copies = Copies::default();
        let mut joined = Vec::<BlockId>::new();
        for lp in &chosen {
            let id = lp.id(f);
            let body = f
                .successors(lp.header)
                .find(|&next| lp.contains(next))
                .expect("a way into the loop");
            let guard = copies.copy_block(f, lp.header, &[lp.preheader], None);
            joined.extend([lp.header, guard]);
            // The old header becomes the latch, and the block after it the header. The guard's edge
            // to that block closes no loop, so it was copied first.
            set_loop_properties(f, lp.latch, lp.header, None);
            set_loop_properties(f, lp.header, body, id);
        }
        copies.repair(f, &mut self.ssa);
        for block in joined {
            // An inner loop's latch or preheader may have taken the block in already.
            if let Some(source) = f.only_predecessor(block) {
                absorb_successor(f, source);
            }
        }
    }
}

/// The header's accesses become part of the trip before.
fn exempt_header_from_parallelism(f: &mut Editor, lp: &Loop) {
    if lp.parallel_groups(f).is_empty() {
        return;
    }
    let insts: Vec<InstId> = f.insts(lp.header).collect();
    for inst in insts {
        leave_access_groups(f, inst);
    }
}

/// Whether the header has the one test of a counter, among several exits. At the bottom, that test
/// can share its comparison with the increment.
fn counts_only_in_header(f: &Editor, lp: &Loop) -> bool {
    const MAX_EXITS: usize = 3;
    let is_counted = |block| lp.count_at(f, block).is_some();
    (2..=MAX_EXITS).contains(&lp.exits.len())
        && lp.header != lp.latch
        && lp
            .exits
            .iter()
            .all(|edge| is_counted(edge.from) == (edge.from == lp.header))
        && lp
            .exit_test(f, lp.header)
            .and_then(|test| test.comparison(f, lp))
            .is_some_and(|test| lp.header_phi(f, test.lhs).is_some())
}

/// If the latch follows an exit test and has at most an increment, moves that above the test, which
/// is then as good as the latch. Says whether that is so.
fn make_latch_empty(f: &mut Editor, lp: &Loop) -> bool {
    let Some(test) = f.only_predecessor(lp.latch) else {
        return false;
    };
    if !lp.owns(test) || lp.exit_test(f, test).is_none() {
        return false;
    }
    let jump = f.terminator(lp.latch);
    let Some(step) = f.previous_inst(jump) else {
        return true;
    };
    let is_lone_increment = f.previous_inst(step).is_none()
        && matches!(f.opcode(step), Opcode::Add | Opcode::Sub | Opcode::Gep);
    is_lone_increment && speculate(f, step, f.terminator(test))
}

/// What only the body needs may take the header's test to have held. Iterators leave such code.
///
/// ```text
/// %more = icmp ult i64 %i, %n
/// %step = zext i1 %more to i64
/// %next = add i64 %i, %step                   %next = add i64 %i, 1
/// br i1 %more, label %body, label %exit
/// ```
fn simplify_for_body(f: &mut Editor, lp: &Loop) {
    let test = lp.exit_test(f, lp.header).expect("a test in the header");
    let Some(condition) = test
        .condition
        .as_local()
        .filter(|_| !f.has_one_use(test.condition))
    else {
        return;
    };
    let users: SmallVec<[InstId; 4]> = f.users(condition).take(MAX_USERS).collect();
    for user in users {
        if !f.is_placed(user)
            || f.block_of(user) != lp.header
            || !is_only_for_body(f, lp, user, MAX_DEPTH)
        {
            continue;
        }
        let truth = Value::bool(test.stays_if);
        let simpler = match f.view(user) {
            View::Select {
                condition,
                if_true,
                if_false,
            } if condition == test.condition => {
                if test.stays_if {
                    if_true
                } else {
                    if_false
                }
            }
            View::Cast { .. } => {
                let op = f.op(user);
                f.before(user).emit(op, &[truth])
            }
            _ => continue,
        };
        f.replace(user, simpler);
    }
}

/// Whether an instruction of the header has no bearing on a trip that leaves the loop there.
fn is_only_for_body(f: &Editor, lp: &Loop, inst: InstId, depth: u32) -> bool {
    let is_harmless_use = |one| {
        let block = f.block_of_use(one);
        if block != lp.header {
            return lp.contains(block);
        }
        depth > 0 && f.block_of(one.user) == block && is_only_for_body(f, lp, one.user, depth - 1)
    };
    is_speculatable(f, inst) && f.use_count(inst) <= MAX_USERS && f.uses(inst).all(is_harmless_use)
}
