//! Replaces a switch that only chooses constants by selects, arithmetic or a table.
//!
//! ```text
//! switch (x) {
//! case 1: r = 30; break;
//! case 2: r = 10; break;              r = x - 1 < 3 ? table[x - 1] : 0;
//! case 3: r = 70; break;
//! default: r = 0; }
//! ```

use planish_analysis::is_dead_end;
use planish_builder::{Build, Builder};
use planish_fold::constant_base;
use planish_ir::{
    BlockId, Code, Editor, InstId, Int, IntPredicate, Module, Name, Opcode, Position, Type, Value,
    View,
};
use planish_transform::{Cases, divert, load_from_table, may_add_tables, set_terminator};

use super::MAX_EDGES;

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
    fn follow(f: &Editor, from: BlockId, to: BlockId) -> Edge {
        match f.first_inst(to).map(|first| f.view(first)) {
            Some(View::Br(next)) => Edge { from: to, to: next },
            _ => Edge { from, to },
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
        let result_through = |target: BlockId| {
            let edge = Edge::follow(f, block, target);
            if edge.to != f.block_of(phi) {
                return None;
            }
            f.incoming(phi).value_for(edge.from)
        };
        let mut results = Results {
            phi,
            cases: Vec::new(),
            default: result_through(cases.default),
        };
        for case in &cases.cases {
            results.cases.push(CaseResult {
                case: f.module.as_int(case.value)?,
                result: result_through(case.target).filter(|result| result.is_constant())?,
            });
        }
        Some(results)
    }
}

/// A switch whose cases do nothing but give constants to the phis of one block.
struct ConstantSwitch {
    subject: Value,
    default: BlockId,
    join: BlockId,
    /// One for each phi. There is at least one.
    results: Vec<Results>,
}

impl ConstantSwitch {
    fn at_end_of(f: &Editor, block: BlockId) -> Option<ConstantSwitch> {
        let case_targets = f.successors(block).skip(1);
        let mut joins = case_targets.map(|target| Edge::follow(f, block, target).to);
        let join = joins.next()?;
        let is_usable = join != block
            && f.predecessor_count(join) <= MAX_EDGES
            && f.phis(join).next().is_some();
        if !is_usable || joins.any(|other| other != join) {
            return None;
        }
        let cases = Cases::of(f, block)?;
        let results = f.phis(join).map(|phi| Results::of(f, block, &cases, phi));
        Some(ConstantSwitch {
            subject: cases.subject,
            default: cases.default,
            join,
            results: results.collect::<Option<_>>()?,
        })
    }
}

/// Replaces a switch that chooses one value among very few by selects.
///
/// ```text
/// switch (x) {
/// case 1: r = 30; break;              r = x == 1 ? 30 : x == 9 ? 10 : 0;
/// case 9: r = 10; break;
/// default: r = 0; }
/// ```
pub(super) fn switch_to_selects(f: &mut Editor, block: BlockId) -> bool {
    // The default and one case more may need no test.
    if f.successors(block).nth(MAX_SELECTS + 2).is_some() {
        return false;
    }
    let Some(switch) = ConstantSwitch::at_end_of(f, block) else {
        return false;
    };
    let [results] = &switch.results[..] else {
        return false;
    };
    let (mut chosen, tested) = match (results.default, results.cases.split_last()) {
        (Some(default), _) => (default, &results.cases[..]),
        (None, Some((last, others))) if is_dead_end(f, switch.default) => (last.result, others),
        _ => return false,
    };
    if tested.len() > MAX_SELECTS {
        return false;
    }

    let module = f.module;
    let mut builder = f.before(f.terminator(block));
    for &CaseResult { case, result } in tested.iter().rev() {
        let is_case = builder.icmp(IntPredicate::Eq, switch.subject, module.int_value(case));
        chosen = builder.select(is_case, result, chosen);
    }
    divert(f, block, switch.join);
    f.add_incoming(results.phi, chosen, block);
    true
}

/// Replaces a switch whose cases are dense by a range check and a look-up for each phi.
pub(super) fn switch_to_lookup(f: &mut Editor, block: BlockId) -> bool {
    if may_have_tables(f)
        && let Some(switch) = ConstantSwitch::at_end_of(f, block)
        && let Some(span) = table_span(f, &switch)
    {
        replace_by_lookup(f, block, &switch, span);
        return true;
    }
    false
}

fn may_have_tables(f: &Editor) -> bool {
    may_add_tables(f) && f.attrs().string(f.module, "no-jump-tables") != Some(b"true")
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

/// The values of the subject that a table covers.
#[derive(Clone, Copy)]
struct Span {
    lowest: Int,
    length: u128,
}

/// `None` if tables would be too sparse, or cannot hold the results.
fn table_span(f: &Editor, switch: &ConstantSwitch) -> Option<Span> {
    let cases = &switch.results[0].cases;
    let values = || cases.iter().map(|entry| entry.case);
    let lowest = values().min_by_key(|case| case.signed())?;
    let highest = values().max_by_key(|case| case.signed())?;
    if cases.len() < MIN_TABLE_CASES || lowest.width() > 64 {
        return None;
    }
    let length = (highest - lowest).unsigned() + 1;
    let count = cases.len() as u128;
    let is_dense = length <= 100 * count / MIN_DENSITY;
    let length_fits_type = length >> lowest.width() == 0;
    if !is_dense || !length_fits_type {
        return None;
    }

    let has_reachable_holes = length != count && !is_dead_end(f, switch.default);
    let is_entry = |value| is_table_entry(f.module, value);
    let can_be_stored = |results: &Results| {
        let can_fill_holes = !has_reachable_holes || results.default.is_some_and(is_entry);
        can_fill_holes && results.cases.iter().all(|entry| is_entry(entry.result))
    };
    let fits = switch.results.iter().all(can_be_stored);
    fits.then_some(Span { lowest, length })
}

fn replace_by_lookup(f: &mut Editor, block: BlockId, switch: &ConstantSwitch, span: Span) {
    let module = f.module;
    let terminator = f.terminator(block);
    let lowest = span.lowest.signed() as i64;
    let index = f
        .before(terminator)
        .binary_by(Opcode::Sub, switch.subject, lowest);

    let lookup = f.add_block(block, Name::NONE);
    let mut builder = f.at(Position::End(lookup), f.place_of(terminator));
    for results in &switch.results {
        let result = look_up(&mut builder, &table_entries(module, results, span), index);
        builder.f.add_incoming(results.phi, result, lookup);
    }
    builder.branch(switch.join);

    if is_dead_end(f, switch.default) {
        set_terminator(f, block, Opcode::Br, &[lookup.into()], &[]);
        return;
    }
    let length = module.int_value(span.lowest.with(span.length));
    let is_in_table = f.before(terminator).icmp(IntPredicate::Ult, index, length);
    let operands = [is_in_table, lookup.into(), switch.default.into()];
    set_terminator(f, block, Opcode::CondBr, &operands, &[]);
}

fn table_entries(module: &Module, results: &Results, span: Span) -> Vec<Value> {
    let hole = match results.default {
        Some(default) if is_table_entry(module, default) => default,
        // No hole is ever read.
        _ => results.cases[0].result,
    };
    let mut entries = vec![hole; span.length as usize];
    for &CaseResult { case, result } in &results.cases {
        entries[(case - span.lowest).unsigned() as usize] = result;
    }
    entries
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
    load_from_table(builder, "switch", table, index)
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
    let module = builder.module;
    let width = numbers[0].width();
    let widest_native = module.layout().native_widths.iter().copied().max();
    let register_width = widest_native.unwrap_or(64).min(64);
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
