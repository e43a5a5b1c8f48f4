//! Replaces a switch that only chooses constants by selects, arithmetic or a table.

use planish_fold::{Build, Builder};
use planish_ir::{
    BlockId, Code, Editor, Flags, Global, GlobalId, GlobalKind, InstId, Int, IntPredicate, Linkage, Name,
    Opcode, Position, Type, UnnamedAddr, Value, Variable,
};

use super::WIDE;
use super::cases::Cases;
use crate::cfg::{divert, is_dead_end, set_terminator};

/// The least share of a table's entries that must be cases, in percent.
const DENSITY: u128 = 40;

/// Where the edge from `block` to `next` ends up, past an empty block, and where it comes from there.
fn destination(f: &Editor, block: BlockId, next: BlockId) -> (BlockId, BlockId) {
    match f.first_inst(next).filter(|&first| f.opcode(first) == Opcode::Br) {
        Some(branch) => (f.operand(branch, 0).block(), next),
        None => (next, block),
    }
}

/// What one phi gets for each case, and for the default if that leads to it.
struct Results {
    phi: InstId,
    cases: Vec<(Int, Value)>,
    default: Option<Value>,
}

pub(super) fn compute_results(f: &mut Editor, block: BlockId, with_tables: bool) -> bool {
    let switch = f.terminator(block);
    let (join, _) = destination(f, block, f.operands(switch).last().expect("a successor").block());
    let joins = |next| destination(f, block, next).0 == join;
    if f.predecessor_count(join) > WIDE
        || f.phis(join).next().is_none()
        || !f.successors(block).skip(1).all(joins)
        || join == block
    {
        return false;
    }
    let Some(cases) = Cases::of(f, block) else { return false };
    let results = |phi| {
        let result = |next| f.incoming(phi).value_for(destination(f, block, next).1);
        let pairs = cases.cases.iter().map(|case| f.module.as_int(case.value).zip(result(case.block)));
        let default = Some(cases.default.block).filter(|&default| joins(default)).and_then(result);
        Some(Results { phi, cases: pairs.collect::<Option<_>>()?, default })
    };
    let Some(all) = f.phis(join).map(results).collect::<Option<Vec<_>>>() else { return false };
    let is_total = all[0].default.is_some() || is_dead_end(f, cases.default.block);
    let are_constant = all.iter().flat_map(|results| &results.cases).all(|case| case.1.is_constant());
    if is_total
        && are_constant
        && all.len() == 1
        && all[0].cases.len() <= 2 + usize::from(all[0].default.is_none())
    {
        select(f, block, join, cases.default.value, &all[0]);
        return true;
    }
    with_tables && are_constant && cases.cases.len() >= 3 && look_up(f, block, join, &cases, &all)
}

fn select(f: &mut Editor, block: BlockId, join: BlockId, value: Value, results: &Results) {
    let (module, switch) = (f.module, f.terminator(block));
    let mut chosen = results.default;
    for &(case, result) in results.cases.iter().rev() {
        let mut builder = f.before(switch);
        chosen = Some(chosen.map_or(result, |otherwise| {
            let equal = builder.icmp(IntPredicate::Eq, value, module.int_value(case));
            builder.select(equal, result, otherwise)
        }));
    }
    divert(f, block, join);
    f.add_incoming(results.phi, chosen.expect("a case"), block);
}

/// Whether a constant can stand in an initialiser and be the same for every thread.
fn is_table_entry(f: &Editor, value: Value) -> bool {
    let (base, _, _) = planish_fold::constant_base(f.module, value);
    let is_fixed = |id: GlobalId| {
        f.module.global(id).thread_local.is_none() && f.module.global(id).dll_storage.is_none()
    };
    f.ty(value).is_scalar() && f.module.as_expression(base).is_none() && base.as_global().is_none_or(is_fixed)
}

fn look_up(f: &mut Editor, block: BlockId, join: BlockId, cases: &Cases, all: &[Results]) -> bool {
    let (module, value, values) = (f.module, cases.default.value, || all[0].cases.iter().map(|case| case.0));
    let Some((low, high)) =
        values().min_by_key(|case| case.signed()).zip(values().max_by_key(|case| case.signed()))
    else {
        return false;
    };
    let (size, count) = ((high - low).unsigned().saturating_add(1), cases.cases.len() as u128);
    let never_default = is_dead_end(f, cases.default.block);
    let fills_holes = |results: &Results| {
        size == count
            || never_default
            || results.default.is_some_and(|default| default.is_constant() && is_table_entry(f, default))
    };
    let is_allowed = !module.triple.is_gpu()
        && !module.global_name(f.id).is_empty()
        && f.attrs().string(module, "no-jump-tables") != Some(b"true");
    let fits = |results: &Results| {
        fills_holes(results) && results.cases.iter().all(|case| is_table_entry(f, case.1))
    };
    if !is_allowed
        || low.width() > 64
        || size > 100 * count / DENSITY
        || size >> low.width() != 0
        || !all.iter().all(fits)
    {
        return false;
    }
    let (switch, place) = (f.terminator(block), f.place_of(f.terminator(block)));
    let index = f.before(switch).binary_by(Opcode::Sub, value, low.signed() as i64);
    let lookup = f.add_block(block, Name::NONE);
    let mut builder = f.at(Position::End(lookup), place);
    for results in all {
        let mut table =
            vec![
                results.default.filter(|default| default.is_constant()).unwrap_or(results.cases[0].1);
                size as usize
            ];
        results.cases.iter().for_each(|&(case, result)| table[(case - low).unsigned() as usize] = result);
        let result = entry(&mut builder, &table, index);
        builder.f.add_incoming(results.phi, result, lookup);
    }
    builder.branch(join);
    if never_default {
        set_terminator(f, block, Opcode::Br, &[lookup.into()], None);
    } else {
        let within = f.before(switch).icmp(IntPredicate::Ult, index, module.int_value(low.with(size)));
        set_terminator(f, block, Opcode::CondBr, &[within, lookup.into(), cases.default.block.into()], None);
    }
    true
}

/// `table[index]`, by a linear function, from the bits of a word, or from memory.
fn entry(builder: &mut Builder, table: &[Value], index: Value) -> Value {
    let (module, ty) = (builder.module, builder.f.ty(table[0]));
    if table.iter().all(|&entry| entry == table[0]) {
        return table[0];
    }
    if let Some(numbers) = table.iter().map(|&entry| module.as_int(entry)).collect::<Option<Vec<_>>>() {
        let (step, width) = (numbers[1] - numbers[0], numbers[0].width());
        if numbers.windows(2).all(|pair| pair[1] - pair[0] == step) {
            let index = builder.resize(index, ty, false);
            let scaled = builder.binary(Opcode::Mul, index, module.int_value(step));
            return builder.binary(Opcode::Add, scaled, table[0]);
        }
        if width as usize * table.len() <= 64 {
            let bits = numbers.iter().rev().fold(0, |bits, number| bits << width | number.unsigned());
            let word = Type::int(if bits >> 32 == 0 && width as usize * table.len() <= 32 { 32 } else { 64 });
            let index = builder.resize(index, word, false);
            let shift = builder.binary_by(Opcode::Mul, index, width.into());
            let shifted = builder.binary(Opcode::LShr, module.int(word, bits as i64), shift);
            return builder.resize(shifted, ty, false);
        }
    }
    let global = table_global(builder.f, module.aggregate(module.array_type(ty, table.len() as u64), table));
    let index =
        builder.resize(index, Type::int(module.index_width(module.global(global).pointer_type())), false);
    let address = builder.gep(ty, Flags::WITHIN_OBJECT | Flags::NUW, global.into(), &[index]);
    builder.load(ty, address, module.abi_align(ty)).into()
}

/// Only this function asks for names of this form, so which one it gets does not depend on threads.
fn table_global(f: &Editor, contents: Value) -> GlobalId {
    let module = f.module;
    let variable =
        GlobalKind::Variable(Variable { initializer: Some(contents), constant: true, ..Variable::default() });
    let mut table = Global::new(variable, module.constant_type(contents), module.layout().global_space);
    (table.linkage, table.unnamed_addr) = (Linkage::Private, Some(UnnamedAddr::Global));
    let named = |number: u32| {
        module.request_declaration(
            &[format!("switch.table.{number}.").as_bytes(), module.global_name(f.id)].concat(),
            || table.clone(),
        )
    };
    let is_same = |&id: &GlobalId| {
        module.global(id).kind == table.kind && module.global(id).linkage == Linkage::Private
    };
    (0..).map(named).find(is_same).expect("a free name")
}
