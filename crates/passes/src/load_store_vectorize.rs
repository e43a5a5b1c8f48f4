//! `load-store-vectorizer`: joins adjacent loads, and adjacent stores, into wide ones.
//!
//! ```text
//! %x = load float, ptr %p, align 8        %v = load <2 x float>, ptr %p, align 8
//! %q = getelementptr i8, ptr %p, i64 4    %x = extractelement <2 x float> %v, i64 0
//! %y = load float, ptr %q, align 4        %y = extractelement <2 x float> %v, i64 1
//! ```
//!
//! On a GPU the lanes are ordinary registers, so nothing is costed: each run is cut into the widest
//! accesses that the target has for its address space and alignment. The time is that of sorting the
//! accesses of each block, and a bounded amount for each.

use planish_analysis::{
    AccessGroup, Analyses, Places, VectorUnits, accessed_pointer, accessed_type, can_group,
    is_groupable_access,
};
use planish_builder::{Build, Builder};
use planish_ir::{Align, BlockId, Code, Editor, InstId, Opcode, Position, Type, Value};
use planish_target::Target;
use planish_transform::{load_group, store_group, supersede};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct LoadStoreVectorize {
    places: Places,
    units: VectorUnits,
}

impl FunctionPass for LoadStoreVectorize {
    fn run(&mut self, f: &mut Editor) {
        let is_gpu = Target::of(f.module).has_wide_accesses() && f.may_add_float_code();
        if !is_gpu && self.units.costs_for(f).is_none() {
            let start = f.terminator(f.entry());
            return f.remark(
                start,
                "no accesses are joined: the function has no wide loads and stores",
            );
        }
        self.places.clear();
        let tree = f.dominators();
        for &block in tree.order() {
            for opcode in [Opcode::Load, Opcode::Store] {
                for run in self.runs(f, block, opcode) {
                    self.join_run(f, &run);
                }
            }
        }
    }
}

impl LoadStoreVectorize {
    /// Integers and floats of one size mix. A pointer would lose its provenance in an integer.
    fn runs(&self, f: &Editor, block: BlockId, opcode: Opcode) -> Vec<Vec<InstId>> {
        let class = |ty| match f.module.scalar_type(ty) {
            pointer if pointer.is_pointer() => pointer.to_bits(),
            number => Type::int(f.module.bit_size(number) as u32).to_bits(),
        };
        let is_wanted = |inst| f.opcode(inst) == opcode && is_groupable_access(f, inst);
        let is_barrier = |inst| !f.effects(inst).falls_through();
        let insts: Vec<InstId> = f
            .insts(block)
            .filter(|&inst| is_wanted(inst) || is_barrier(inst))
            .collect();
        insts
            .split(|&inst| !is_wanted(inst))
            .filter(|accesses| accesses.len() > 1)
            .flat_map(|accesses| self.places.runs(f, accesses, class))
            .collect()
    }

    fn join_run(&self, f: &mut Editor, mut run: &[InstId]) {
        while run.len() > 1 {
            match self.widest_group(f, run) {
                Ok(group) => {
                    run = &run[group.members.len()..];
                    join(f, &group);
                }
                Err(reason) => {
                    f.remark(run[0], reason);
                    run = &run[1..];
                }
            }
        }
    }

    /// The longest start of a run that can be one access.
    fn widest_group(&self, f: &Editor, run: &[InstId]) -> Result<AccessGroup, &'static str> {
        let target = Target::of(f.module);
        let pointer = accessed_pointer(f, run[0]);
        let space = f.ty(pointer).address_space().expect("a pointer");
        let has_access = |size: u64, align: u64| {
            if target.has_wide_accesses() {
                target.can_access_at_once(space, size, align)
            } else {
                size.is_power_of_two() && size <= Target::MAX_ACCESS_SIZE
            }
        };
        let known_align = f.facts().alignment(f, pointer, run[0]).bytes();
        let mut reason = "the access is not joined to the next: the target has no access of that size and alignment";
        for count in (2..=run.len().min(Target::MAX_ACCESS_SIZE as usize)).rev() {
            let members = &run[..count];
            let size = members
                .iter()
                .map(|&member| f.module.store_size(accessed_type(f, member)))
                .sum();
            if !has_access(size, u64::MAX) {
                continue;
            }
            // Each load must be there in time for its users.
            let is_in_time = |group: &AccessGroup| {
                f.opcode(group.anchor) == Opcode::Store || group.anchor == group.first
            };
            let Some(mut group) = can_group(f, &self.places, members).filter(is_in_time) else {
                reason = "the access is not joined to the next: other code between them may touch the same memory";
                continue;
            };
            group.align = group.align.max(Align::from_log2(known_align.ilog2()));
            if has_access(size, group.align.bytes()) {
                return Ok(group);
            }
        }
        Err(reason)
    }
}

fn lane_count(f: &Editor, ty: Type) -> u32 {
    f.module.fixed_lanes(ty).unwrap_or(1)
}

fn join(f: &mut Editor, group: &AccessGroup) {
    let lane = f.module.scalar_type(accessed_type(f, group.members[0]));
    let lanes = group
        .members
        .iter()
        .map(|&member| lane_count(f, accessed_type(f, member)))
        .sum();
    let ty = f.module.vector_type(lane, lanes);
    if f.opcode(group.anchor) == Opcode::Load {
        f.announce(group.anchor, "adjacent loads are joined");
        join_loads(f, group, ty);
    } else {
        f.announce(group.anchor, "adjacent stores are joined");
        join_stores(f, group, ty);
    }
}

fn join_loads(f: &mut Editor, group: &AccessGroup, ty: Type) {
    let position = Position::Before(group.anchor);
    let whole = load_group(f, group, position, ty).into();
    let mut parts = Vec::new();
    let mut start = 0;
    for &load in &group.members {
        let part_type = f.op(load).ty;
        let end = start + lane_count(f, part_type);
        let mut builder = f.at(position, f.place_of(load));
        let part = if part_type.is_vector() {
            builder.shuffle(whole, None, &(start..end).map(Some).collect::<Vec<_>>())
        } else {
            builder.extract_element(whole, start)
        };
        parts.push(builder.cast(Opcode::Bitcast, part, part_type));
        start = end;
    }
    for (&load, part) in group.members.iter().zip(parts) {
        supersede(f, load, part);
    }
}

fn join_stores(f: &mut Editor, group: &AccessGroup, ty: Type) {
    let lane_type = f.module.scalar_type(ty);
    let mut builder = f.before(group.anchor);
    let mut lanes = Vec::new();
    for &store in &group.members {
        let value = builder.f.operand(store, 0);
        lanes.extend(lanes_of(&mut builder, value));
    }
    let mut whole = Value::poison(ty);
    for (index, lane) in (0..).zip(lanes) {
        let lane = builder.cast(Opcode::Bitcast, lane, lane_type);
        whole = builder.insert_element(whole, lane, index);
    }
    store_group(f, group, Position::Before(group.anchor), whole);
    for &store in &group.members {
        f.erase_with_operands(store);
    }
}

fn lanes_of(builder: &mut Builder, value: Value) -> Vec<Value> {
    match builder.module.fixed_lanes(builder.f.ty(value)) {
        Some(count) => (0..count)
            .map(|lane| builder.extract_element(value, lane))
            .collect(),
        None => vec![value],
    }
}
