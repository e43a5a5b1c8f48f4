//! Replaces a switch that only chooses constants by selects, arithmetic or a table.
//!
//! ```text
//! switch (x) {
//! case 1: r = 30; break;
//! case 2: r = 10; break;              r = x - 1 < 3 ? table[x - 1] : 0;
//! case 3: r = 70; break;
//! default: r = 0; }
//! ```

use planish_builder::{Build, Builder};
use planish_fold::constant_base;
use planish_ir::{
    Arch, BlockId, Code, Editor, Flags, Global, GlobalId, GlobalKind, InstId, Int, IntPredicate,
    Linkage, Module, Name, Opcode, Position, Type, UnnamedAddr, Value, Variable,
};

use super::WIDE;
use super::cases::Cases;
use crate::cfg::{divert, is_dead_end, set_terminator};

/// The least share of a table's entries that must be cases, in percent.
const MIN_DENSITY: u128 = 40;
const MIN_TABLE_CASES: usize = 3;
const MAX_SELECTS: usize = 2;

/// An edge of the switch, followed past an empty block.
struct Edge {
    from: BlockId,
    to: BlockId,
}

impl Edge {
    fn follow(f: &Editor, block: BlockId, next: BlockId) -> Edge {
        match f
            .first_inst(next)
            .filter(|&first| f.opcode(first) == Opcode::Br)
        {
            Some(branch) => Edge {
                from: next,
                to: f.operand(branch, 0).block(),
            },
            None => Edge {
                from: block,
                to: next,
            },
        }
    }
}

#[derive(Clone, Copy)]
struct CaseResult {
    case: Int,
    result: Value,
}

/// What one phi gets for each case, and for the default if that leads to it.
struct Results {
    phi: InstId,
    cases: Vec<CaseResult>,
    default: Option<Value>,
}

impl Results {
    /// `None` unless every case gives a constant.
    fn of(f: &Editor, block: BlockId, cases: &Cases, phi: InstId) -> Option<Results> {
        let result_through = |next: BlockId| {
            let edge = Edge::follow(f, block, next);
            if edge.to == f.block_of(phi) {
                f.incoming(phi).value_for(edge.from)
            } else {
                None
            }
        };
        let mut results = Results {
            phi,
            cases: Vec::new(),
            default: result_through(cases.default.block),
        };
        for case in &cases.cases {
            let result = result_through(case.block).filter(|result| result.is_constant())?;
            results.cases.push(CaseResult {
                case: f.module.as_int(case.value)?,
                result,
            });
        }
        Some(results)
    }
}

/// Says whether it has replaced the switch that ends `block`.
pub(super) fn compute_results(f: &mut Editor, block: BlockId, with_tables: bool) -> bool {
    let last_successor = f
        .operands(f.terminator(block))
        .last()
        .expect("a successor")
        .block();
    let join = Edge::follow(f, block, last_successor).to;
    if join == block || f.predecessor_count(join) > WIDE || f.phis(join).next().is_none() {
        return false;
    }
    if !f
        .successors(block)
        .skip(1)
        .all(|next| Edge::follow(f, block, next).to == join)
    {
        return false;
    }
    let Some(cases) = Cases::of(f, block) else {
        return false;
    };
    let all: Option<Vec<Results>> = f
        .phis(join)
        .map(|phi| Results::of(f, block, &cases, phi))
        .collect();
    let Some(all) = all else { return false };
    if let [results] = &all[..] {
        let fits_selects = match results.default {
            Some(_) => results.cases.len() <= MAX_SELECTS,
            // The last case needs no test.
            None => results.cases.len() <= MAX_SELECTS + 1 && is_dead_end(f, cases.default.block),
        };
        if fits_selects {
            replace_by_selects(f, block, join, cases.default.value, results);
            return true;
        }
    }
    if !with_tables || !may_have_tables(f) {
        return false;
    }
    let Some(span) = table_span(f, &cases, &all) else {
        return false;
    };
    replace_by_lookup(f, block, join, &cases, &all, span);
    true
}

fn replace_by_selects(
    f: &mut Editor,
    block: BlockId,
    join: BlockId,
    value: Value,
    results: &Results,
) {
    let module = f.module;
    let mut builder = f.before(f.terminator(block));
    let mut cases = results.cases.iter().rev();
    let mut chosen = results
        .default
        .unwrap_or_else(|| cases.next().expect("a case").result);
    for &CaseResult { case, result } in cases {
        let is_case = builder.icmp(IntPredicate::Eq, value, module.int_value(case));
        chosen = builder.select(is_case, result, chosen);
    }
    divert(f, block, join);
    f.add_incoming(results.phi, chosen, block);
}

fn may_have_tables(f: &Editor) -> bool {
    let module = f.module;
    let has_slow_constants = module.triple.is_gpu() || module.triple.arch() == Arch::Dxil;
    // A table is named after its function.
    let has_name = !module.global_name(f.id).is_empty();
    !has_slow_constants && has_name && f.attrs().string(module, "no-jump-tables") != Some(b"true")
}

/// Whether a constant means the same in an initialiser as in an instruction, and the linker can
/// write it.
///
/// Only numbers and plain addresses do. A `ptrauth` constant, for one, is signed for the place that
/// it is stored at, and a reference of WebAssembly cannot be in memory at all.
fn is_table_entry(module: &Module, value: Value) -> bool {
    if !value.is_constant() {
        return false;
    }
    let ty = module.constant_type(value);
    if !ty.is_scalar() || !module.is_just_bits(ty) {
        return false;
    }
    let (base, _, _) = constant_base(module, value);
    let Some(id) = base.as_global() else {
        return module.is_number(base) || module.is_zero(base) || base.is_undef_or_poison();
    };
    let global = module.global(id);
    // The linker may discard a comdat, and nothing outside it may then name its local symbols.
    let may_be_discarded = global.comdat.is_some() && global.linkage.is_local();
    global.thread_local.is_none() && global.dll_storage.is_none() && !may_be_discarded
}

/// The cases that a table covers.
#[derive(Clone, Copy)]
struct Span {
    lowest: Int,
    length: u128,
}

/// `None` if tables would be too sparse, or cannot hold the results.
fn table_span(f: &Editor, cases: &Cases, all: &[Results]) -> Option<Span> {
    let values = || all[0].cases.iter().map(|entry| entry.case);
    let lowest = values().min_by_key(|case| case.signed())?;
    let highest = values().max_by_key(|case| case.signed())?;
    if cases.cases.len() < MIN_TABLE_CASES || lowest.width() > 64 {
        return None;
    }
    let length = (highest - lowest).unsigned() + 1;
    let count = cases.cases.len() as u128;
    let is_dense = length <= 100 * count / MIN_DENSITY;
    let length_fits_type = length >> lowest.width() == 0;
    let needs_default = length != count && !is_dead_end(f, cases.default.block);
    let can_be_stored = |results: &Results| {
        let fills_holes = !needs_default
            || results
                .default
                .is_some_and(|default| is_table_entry(f.module, default));
        fills_holes
            && results
                .cases
                .iter()
                .all(|entry| is_table_entry(f.module, entry.result))
    };
    (is_dense && length_fits_type && all.iter().all(can_be_stored))
        .then_some(Span { lowest, length })
}

fn replace_by_lookup(
    f: &mut Editor,
    block: BlockId,
    join: BlockId,
    cases: &Cases,
    all: &[Results],
    span: Span,
) {
    let (module, switch) = (f.module, f.terminator(block));
    let never_defaults = is_dead_end(f, cases.default.block);
    let index = f.before(switch).binary_by(
        Opcode::Sub,
        cases.default.value,
        span.lowest.signed() as i64,
    );
    let lookup = f.add_block(block, Name::NONE);
    let mut builder = f.at(Position::End(lookup), f.place_of(switch));
    for results in all {
        let filler = results
            .default
            .filter(|&default| is_table_entry(module, default));
        let mut table = vec![filler.unwrap_or(results.cases[0].result); span.length as usize];
        for &CaseResult { case, result } in &results.cases {
            table[(case - span.lowest).unsigned() as usize] = result;
        }
        let result = look_up(&mut builder, &table, index);
        builder.f.add_incoming(results.phi, result, lookup);
    }
    builder.branch(join);
    if never_defaults {
        set_terminator(f, block, Opcode::Br, &[lookup.into()], None);
    } else {
        let length = module.int_value(span.lowest.with(span.length));
        let is_within = f.before(switch).icmp(IntPredicate::Ult, index, length);
        set_terminator(
            f,
            block,
            Opcode::CondBr,
            &[is_within, lookup.into(), cases.default.block.into()],
            None,
        );
    }
}

/// `table[index]`, in the cheapest way.
fn look_up(builder: &mut Builder, table: &[Value], index: Value) -> Value {
    if table.iter().all(|&entry| entry == table[0]) {
        return table[0];
    }
    let numbers: Option<Vec<Int>> = table
        .iter()
        .map(|&entry| builder.module.as_int(entry))
        .collect();
    if let Some(numbers) = numbers
        && let Some(result) = as_linear_function(builder, &numbers, index)
            .or_else(|| from_word(builder, &numbers, index))
    {
        return result;
    }
    from_memory(builder, table, index)
}

/// `index * step + first`, if the numbers are evenly spaced.
fn as_linear_function(builder: &mut Builder, numbers: &[Int], index: Value) -> Option<Value> {
    let step = numbers[1] - numbers[0];
    if !numbers.windows(2).all(|pair| pair[1] - pair[0] == step) {
        return None;
    }
    let module = builder.module;
    let index = builder.resize(index, Type::int(step.width()), false);
    let scaled = builder.binary(Opcode::Mul, index, module.int_value(step));
    Some(builder.binary(Opcode::Add, scaled, module.int_value(numbers[0])))
}

/// `word >> index * width`, if the numbers fit in a register together.
fn from_word(builder: &mut Builder, numbers: &[Int], index: Value) -> Option<Value> {
    let (module, width) = (builder.module, numbers[0].width());
    let register_width = module
        .layout()
        .native_widths
        .iter()
        .copied()
        .max()
        .unwrap_or(64)
        .min(64);
    let total = width as usize * numbers.len();
    if total > register_width as usize {
        return None;
    }
    let mut bits = 0;
    for number in numbers.iter().rev() {
        bits = bits << width | number.unsigned();
    }
    let word = Type::int(if total <= 32 {
        register_width.min(32)
    } else {
        register_width
    });
    let index = builder.resize(index, word, false);
    let shift = builder.binary_by(Opcode::Mul, index, width.into());
    let shifted = builder.binary(Opcode::LShr, module.int(word, bits as i64), shift);
    Some(builder.resize(shifted, Type::int(width), false))
}

fn from_memory(builder: &mut Builder, table: &[Value], index: Value) -> Value {
    let (module, ty) = (builder.module, builder.f.ty(table[0]));
    let global = table_global(
        builder.f,
        module.aggregate(module.array_type(ty, table.len() as u64), table),
    );
    let index_type = Type::int(module.index_width(module.global(global).pointer_type()));
    let index = builder.resize(index, index_type, false);
    let address = builder.gep(
        ty,
        Flags::WITHIN_OBJECT | Flags::NUW,
        global.into(),
        &[index],
    );
    builder.load(ty, address, module.abi_align(ty)).into()
}

/// Only this function asks for names of this form, so which one it gets does not depend on threads.
fn table_global(f: &Editor, contents: Value) -> GlobalId {
    let module = f.module;
    let variable = Variable {
        initializer: Some(contents),
        constant: true,
        ..Variable::default()
    };
    let mut table = Global::new(
        GlobalKind::Variable(variable),
        module.constant_type(contents),
        module.layout().global_space,
    );
    table.linkage = Linkage::Private;
    table.unnamed_addr = Some(UnnamedAddr::Global);
    let mut number = 0;
    loop {
        let name = [
            format!("switch.table.{number}.").as_bytes(),
            module.global_name(f.id),
        ]
        .concat();
        let id = module.request_declaration(&name, || table.clone());
        if module.global(id).kind == table.kind && module.global(id).linkage == Linkage::Private {
            return id;
        }
        number += 1;
    }
}
