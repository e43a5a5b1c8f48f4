//! Copies a loop, whole or trip by trip. The loop must be [closed](crate::close_loop).

use planish_analysis::Loop;
use planish_ir::{BlockId, Editor, InstId, LoopId, Name, Op, Opcode, Position, Type, Value};
use smallvec::SmallVec;

use crate::{Copier, clone_region, divert};

pub type PhiValues = SmallVec<[Value; 8]>;

/// What the phis of the header start with.
pub fn initial_values(f: &Editor, lp: &Loop) -> PhiValues {
    f.phis(lp.header)
        .map(|phi| lp.initial_value(f, phi))
        .collect()
}

/// A row of copies of a loop's body, each of which does one trip and keeps its exits.
pub struct TripCopies<'l> {
    lp: &'l Loop,
    /// Its edge to the loop's header is the open end of the row. The phis there do not know of it.
    last: BlockId,
    /// The next copy is laid out after this block.
    previous: BlockId,
    /// What the phis of the header would be on the next trip.
    pub values: PhiValues,
}

impl<'l> TripCopies<'l> {
    /// A row that takes the place of the loop's first trips.
    pub fn before(f: &Editor, lp: &'l Loop) -> TripCopies<'l> {
        TripCopies {
            lp,
            last: lp.preheader,
            previous: lp.preheader,
            values: initial_values(f, lp),
        }
    }

    /// A row that starts at the end of a block without a terminator.
    pub fn from(f: &mut Editor, lp: &'l Loop, block: BlockId, values: PhiValues) -> TripCopies<'l> {
        f.add_branch(block, lp.header, f.place_of(f.terminator(lp.latch)));
        TripCopies {
            lp,
            last: block,
            previous: block,
            values,
        }
    }

    pub fn add_trip(&mut self, f: &mut Editor) -> Copier {
        let lp = self.lp;
        let copier = clone_region(f, &lp.blocks, self.previous, &self.values);
        f.retarget(self.last, lp.header, copier.block(lp.header));
        self.last = copier.block(lp.latch);
        self.previous = copier.block(lp.blocks[lp.blocks.len() - 1]);
        self.values = f
            .phis(lp.header)
            .map(|phi| copier.get(lp.next_value(f, phi)))
            .collect();
        copier
    }

    /// Leads the open end to a new, empty block.
    pub fn end_in_block(&self, f: &mut Editor) -> BlockId {
        let block = f.add_block(self.previous, Name::NONE);
        f.retarget(self.last, self.lp.header, block);
        block
    }

    /// For a row that has done all trips. The loop itself becomes unreachable.
    pub fn end_unreachable(self, f: &mut Editor) {
        let block = self.end_in_block(f);
        f.insert(
            Position::End(block),
            Op::new(Opcode::Unreachable, Type::VOID),
            &[],
            Default::default(),
        );
    }

    /// Lets the loop itself do the trips after those of a row that began [before](Self::before) it.
    pub fn end_in_loop(self, f: &mut Editor) {
        let lp = self.lp;
        let preheader = self.end_in_block(f);
        f.add_branch(preheader, lp.header, f.place_of(f.terminator(lp.latch)));
        for (phi, value) in f.copy_phis(lp.header).into_iter().zip(self.values) {
            f.add_incoming(phi, value, preheader);
        }
        f.remove_incoming(lp.header, lp.preheader);
    }
}

/// A new loop whose body is a row of copies of another's.
pub struct LoopCopy<'l> {
    /// It has only phis, and a jump to the first copy.
    pub header: BlockId,
    phis: SmallVec<[InstId; 8]>,
    pub trips: TripCopies<'l>,
}

impl<'l> LoopCopy<'l> {
    /// The caller leads one edge from `entry` to the new header.
    pub fn start(f: &mut Editor, lp: &'l Loop, entry: BlockId) -> LoopCopy<'l> {
        let name = f.derived_name(f.block(lp.header).name, format_args!(""));
        let header = f.add_block(entry, name);
        let mut phis = SmallVec::<[InstId; 8]>::new();
        for original in f.copy_phis(lp.header) {
            let name = f.derived_name(f.notes(original).name, format_args!(""));
            let operands = [lp.initial_value(f, original), entry.into()];
            phis.push(f.insert(
                Position::End(header),
                f.op(original),
                &operands,
                planish_ir::Notes {
                    name,
                    ..f.place_of(original)
                },
            ));
        }
        let trips = TripCopies::from(f, lp, header, phis.iter().map(|&phi| phi.into()).collect());
        LoopCopy {
            header,
            phis,
            trips,
        }
    }

    /// Tells the phis of a back edge that the caller has made from `latch`.
    pub fn close_from(&self, f: &mut Editor, latch: BlockId, id: Option<LoopId>) {
        for (&phi, &value) in self.phis.iter().zip(&self.trips.values) {
            f.add_incoming(phi, value, latch);
        }
        f.set_back_edge_id(latch, self.header, id);
    }

    /// Leads the open end of the row back to the header.
    pub fn close(&self, f: &mut Editor, id: Option<LoopId>) {
        f.retarget(self.trips.last, self.trips.lp.header, self.header);
        self.close_from(f, self.trips.last, id);
    }
}

/// Replaces a loop by one that does `factor` of its trips at a time, and keeps all their exits.
pub fn unroll_with_exits(f: &mut Editor, lp: &Loop, factor: usize, id: Option<LoopId>) {
    let mut copy = LoopCopy::start(f, lp, lp.preheader);
    for _ in 0..factor {
        copy.trips.add_trip(f);
    }
    copy.close(f, id);
    divert(f, lp.preheader, copy.header);
}

/// Runs a copy of the loop in its place if an invariant condition holds. The condition must not be
/// poison.
///
/// ```text
/// br label %loop                          br i1 %c, label %loop.copy, label %loop
/// ```
pub fn version_loop(f: &mut Editor, lp: &Loop, condition: Value) -> Copier {
    let mut copy = LoopCopy::start(f, lp, lp.preheader);
    let copier = copy.trips.add_trip(f);
    copy.close(f, lp.id(f).map(|id| id.renewed(f.module)));
    let jump = f.terminator(lp.preheader);
    let operands = [condition, copy.header.into(), lp.header.into()];
    f.insert(
        Position::End(lp.preheader),
        Op::new(Opcode::CondBr, Type::VOID),
        &operands,
        f.place_of(jump),
    );
    f.erase(jump);
    copier
}
