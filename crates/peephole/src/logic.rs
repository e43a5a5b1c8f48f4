//! Shortens a tree of `and`, `or`, `xor` and logical `select`s by its truth table.
//!
//! ```text
//! (a & ~b) | (~a & b)             a ^ b
//! ```
//!
//! This stands for thousands of rules, so it is not proved beforehand. Instead each rewrite is checked as
//! it is made, on every combination of 0, 1, `undef` and poison. It must save an instruction, so it ends.

use std::sync::LazyLock;

use planish_ir::{Flags, Type, Value};
use planish_rules::Operator;
use smallvec::SmallVec;

use crate::node::Node;
use crate::registers::splat_number;
use crate::search::Search;
use crate::views::as_binary;

const MOST_INPUTS: usize = 5;
const MOST_WIRES: usize = 20;
/// The truth table of each input.
const COLUMNS: [u32; MOST_INPUTS] = [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00, 0xffff_0000];
const BINARY: [Kind; 3] = [Kind::And, Kind::Or, Kind::Xor];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Its first operand is its number.
    Input,
    Not,
    And,
    Or,
    Xor,
    /// `select a, b, false`.
    AndThen,
    /// `select a, true, b`.
    OrElse,
}

#[derive(Clone, Copy)]
struct Wire {
    kind: Kind,
    operands: [u8; 2],
    table: u32,
    /// `None` unless the function has it.
    value: Option<Value>,
}

/// Operands come before their users.
#[derive(Default)]
struct Circuit {
    wires: SmallVec<[Wire; 32]>,
    inputs: SmallVec<[u8; 8]>,
    /// Whether a wire is used twice, or two are inverted. If not, the tree is as short as it can be.
    may_shrink: bool,
    /// Whether a gate may be poison for reasons of its own.
    has_poison: bool,
}

/// The shortest formula for a function of three inputs: a gate on two other functions.
#[derive(Clone, Copy)]
struct Formula {
    kind: Kind,
    operands: [u8; 2],
    gates: u8,
}

static FORMULAS: LazyLock<[Option<Formula>; 256]> = LazyLock::new(|| {
    let mut formulas = [None; 256];
    let mut by_size = vec![COLUMNS[..3].iter().map(|&column| column as u8).collect::<Vec<_>>()];
    (0..).zip(&by_size[0]).for_each(|(index, &table)| {
        formulas[usize::from(table)] = Some(Formula { kind: Kind::Input, operands: [index, 0], gates: 0 });
    });
    for gates in 1..=5 {
        let inverted = by_size[gates - 1].iter().map(|&table| (Kind::Not, [table, 0]));
        let pairs = (0..gates.div_ceil(2)).flat_map(|small| {
            let (large, small) = (&by_size[gates - 1 - small], &by_size[small]);
            large.iter().flat_map(move |&first| small.iter().map(move |&second| [first, second]))
        });
        let mut level = Vec::new();
        for (kind, operands) in inverted.chain(pairs.flat_map(|pair| BINARY.map(|kind| (kind, pair)))) {
            let table = kind.apply(operands[0].into(), operands[1].into()) as u8;
            if formulas[usize::from(table)].is_none() {
                formulas[usize::from(table)] = Some(Formula { kind, operands, gates: gates as u8 });
                level.push(table);
            }
        }
        by_size.push(level);
    }
    formulas
});

impl Kind {
    fn apply(self, first: u32, second: u32) -> u32 {
        match self {
            Kind::Input => first,
            Kind::Not => !first,
            Kind::And | Kind::AndThen => first & second,
            Kind::Or | Kind::OrElse => first | second,
            Kind::Xor => first ^ second,
        }
    }
}

impl Circuit {
    fn push(&mut self, kind: Kind, operands: [u8; 2], value: Option<Value>) -> u8 {
        let table = match kind {
            Kind::Input => COLUMNS[usize::from(operands[0]) % MOST_INPUTS],
            _ => kind.apply(self.table(operands[0]), self.table(operands[1])),
        };
        self.wires.push(Wire { kind, operands, table, value });
        self.wires.len() as u8 - 1
    }

    fn table(&self, wire: u8) -> u32 {
        self.wires[usize::from(wire)].table
    }

    /// The inputs that a truth table depends on, if they are at most three, and the table over those.
    fn support(&self, table: u32) -> Option<([u8; 3], u8)> {
        let matters = |&index: &usize| (table ^ table >> (1 << index)) & !COLUMNS[index] != 0;
        let used: SmallVec<[usize; MOST_INPUTS]> = (0..self.inputs.len()).filter(matters).collect();
        let row = |short: usize| {
            used.iter().enumerate().map(|(bit, index)| (short >> bit & 1) << index).sum::<usize>()
        };
        let short = (0..8).map(|short| ((table >> row(short) & 1) as u8) << short).sum();
        let inputs = std::array::from_fn(|position| self.inputs[used.get(position).copied().unwrap_or(0)]);
        (used.len() <= 3).then_some((inputs, short))
    }

    fn push_formula(&mut self, inputs: [u8; 3], table: u8) -> Option<u8> {
        let Formula { kind, operands: [first, second], .. } = FORMULAS[usize::from(table)]?;
        if kind == Kind::Input {
            return Some(inputs[usize::from(first)]);
        }
        let first = self.push_formula(inputs, first)?;
        let second = if kind == Kind::Not { first } else { self.push_formula(inputs, second)? };
        Some(self.push(kind, [first, second], None))
    }

    /// Whether `new` refines `old` for all inputs. Those in `steady` are not `undef`.
    ///
    /// A state is whether a wire can be 0, whether it can be 1, and whether it is poison. Each use of
    /// `undef` chooses anew, so following these sets through the gates is exact.
    fn refines(&self, old: u8, new: u8, steady: &[bool]) -> bool {
        (0..1u32 << self.inputs.len()).all(|odd| {
            let mut states = SmallVec::<[[u32; 3]; 32]>::new();
            for wire in &self.wires {
                let [first, second] = wire.operands.map(usize::from);
                let [a, b] = [first, second].map(|index| states.get(index).copied().unwrap_or_default());
                states.push(match wire.kind {
                    Kind::Input if odd >> first & 1 == 0 => [!wire.table, wire.table, 0],
                    Kind::Input => [!0, if steady[first] { 0 } else { !0 }, wire.table],
                    Kind::Not => [a[1], a[0], a[2]],
                    Kind::And => [a[0] | b[0], a[1] & b[1], a[2] | b[2]],
                    Kind::Or => [a[0] & b[0], a[1] | b[1], a[2] | b[2]],
                    Kind::Xor => [a[0] & b[0] | a[1] & b[1], a[0] & b[1] | a[1] & b[0], a[2] | b[2]],
                    Kind::AndThen => [a[0] | b[0], a[1] & b[1], a[2] | a[1] & b[2]],
                    Kind::OrElse => [a[0] & b[0], a[1] | b[1], a[2] | a[0] & b[2]],
                });
            }
            let (old, new) = (states[usize::from(old)], states[usize::from(new)]);
            !old[2] & (new[2] | new[0] & !old[0] | new[1] & !old[1]) == 0
        })
    }
}

impl Search<'_, '_> {
    /// A value that refines the instruction `root` and takes fewer instructions.
    pub(crate) fn shorten_logic(&mut self, root: &Node) -> Option<Value> {
        for depth in [5, 3, 2] {
            let mut circuit = Circuit::default();
            let old = self.add_gate(&mut circuit, root, None, depth)?;
            if !circuit.may_shrink {
                return None;
            }
            if circuit.inputs.len() <= MOST_INPUTS
                && let Some(found) = self.shorten(&mut circuit, old, root)
            {
                return Some(found);
            }
        }
        None
    }

    fn add_gate(&self, circuit: &mut Circuit, node: &Node, value: Option<Value>, depth: u32) -> Option<u8> {
        let [first, second, third] = node.operands;
        let logical = |view, kind| as_binary(self.f, view, node).map(|both| (kind, both.operands[1]));
        let (kind, second) = match node.operator {
            Operator::Xor if splat_number(self.module, second).is_some_and(|number| number.is_all_ones()) => {
                (Kind::Not, first)
            }
            Operator::And => (Kind::And, second),
            Operator::Or => (Kind::Or, second),
            Operator::Xor => (Kind::Xor, second),
            Operator::Select => logical(Operator::LogicalAnd, Kind::AndThen)
                .or_else(|| logical(Operator::LogicalOr, Kind::OrElse))?,
            _ => return None,
        };
        let has_odd_lanes =
            |value: Value| value.as_interned().is_some() && self.module.as_splat_int(value).is_none();
        circuit.has_poison |=
            node.flags != Flags::NONE || has_odd_lanes(node.operands[1]) || has_odd_lanes(third);
        let first = self.add_wire(circuit, first, depth - 1);
        let second = if kind == Kind::Not { first } else { self.add_wire(circuit, second, depth - 1) };
        circuit.may_shrink |= kind == Kind::Not && circuit.wires.iter().any(|wire| wire.kind == Kind::Not);
        Some(circuit.push(kind, [first, second], value))
    }

    fn add_wire(&self, circuit: &mut Circuit, value: Value, depth: u32) -> u8 {
        if let Some(known) = circuit.wires.iter().position(|wire| wire.value == Some(value)) {
            circuit.may_shrink = true;
            return known as u8;
        }
        let node = Node::defining(self.f, value).filter(|_| depth > 0 && circuit.wires.len() < MOST_WIRES);
        node.and_then(|node| self.add_gate(circuit, &node, Some(value), depth)).unwrap_or_else(|| {
            let wire = circuit.push(Kind::Input, [circuit.inputs.len() as u8, 0], Some(value));
            circuit.inputs.push(wire);
            wire
        })
    }

    /// Tries a constant, a wire, a formula, and a gate on a wire and either of those.
    fn shorten(&mut self, circuit: &mut Circuit, old: u8, root: &Node) -> Option<Value> {
        let table = circuit.table(old);
        if table == 0 || table == !0 {
            return Some(self.module.int(root.ty, (table as i32).into()));
        }
        // A `select` hides the poison of a gate, so then only inputs can be used again.
        let hides_poison = circuit.has_poison
            && circuit.wires.iter().any(|wire| matches!(wire.kind, Kind::AndThen | Kind::OrElse));
        let is_input = |wire: u8| circuit.inputs.contains(&wire);
        let usable: SmallVec<[u8; 32]> = (0..old).filter(|&wire| is_input(wire) || !hides_poison).collect();
        let gates = circuit.wires.len() - circuit.inputs.len();
        let mut attempt = |circuit: &mut Circuit, build: &dyn Fn(&mut Circuit) -> Option<u8>| {
            let new = build(circuit).filter(|&new| {
                circuit.table(new) == table && circuit.wires.len() - usize::from(old) <= gates
            });
            let found = new.and_then(|new| self.accept(circuit, old, new, root));
            circuit.wires.truncate(usize::from(old) + 1);
            found
        };
        let formula = |circuit: &mut Circuit, table: u32| {
            circuit.support(table).and_then(|(inputs, short)| circuit.push_formula(inputs, short))
        };
        let with_gate = || usable.iter().flat_map(|&wire| BINARY.map(|kind| (kind, wire)));
        let pairs = with_gate().flat_map(|(kind, first)| {
            usable
                .iter()
                .take_while(move |&&second| second < first)
                .map(move |&second| (kind, [second, first]))
        });
        (usable.iter().find_map(|&wire| attempt(circuit, &|_| Some(wire))))
            .or_else(|| {
                usable.iter().find_map(|&wire| {
                    attempt(circuit, &|circuit| Some(circuit.push(Kind::Not, [wire; 2], None)))
                })
            })
            .or_else(|| {
                { pairs }.find_map(|(kind, pair)| {
                    attempt(circuit, &|circuit| Some(circuit.push(kind, pair, None)))
                })
            })
            .or_else(|| attempt(circuit, &|circuit| formula(circuit, table)))
            .or_else(|| {
                with_gate().find_map(|(kind, wire)| {
                    attempt(circuit, &|circuit| {
                        let (inputs, short) = cheapest_partner(circuit, kind, wire, table)?;
                        let partner = circuit.push_formula(inputs, short)?;
                        Some(circuit.push(kind, [partner, wire], None))
                    })
                })
            })
    }

    /// Plans the wire if it pays and is right: as it is, or with `select`s to hold back poison.
    fn accept(&mut self, circuit: &mut Circuit, old: u8, new: u8, root: &Node) -> Option<Value> {
        let planned = self.plan.len();
        let plain = self.plan_wire(circuit, new, root.ty);
        let pays = self.plan.costs_at_most(self.f, plain, root.values(), 0);
        self.plan.truncate(planned);
        pays.then_some(())?;

        let is_steady = |&wire: &u8| {
            circuit.wires[usize::from(wire)]
                .value
                .is_some_and(|value| self.facts.never_undef(self.f, value, self.at))
        };
        let steady: SmallVec<[bool; 8]> = circuit.inputs.iter().map(is_steady).collect();
        let has_selects = circuit.wires.iter().any(|wire| matches!(wire.kind, Kind::AndThen | Kind::OrElse));
        let is_choice =
            |wire: &Wire| has_selects && wire.value.is_none() && matches!(wire.kind, Kind::And | Kind::Or);
        let choices: SmallVec<[(usize, Wire); 4]> = circuit
            .wires
            .iter()
            .copied()
            .enumerate()
            .skip(usize::from(old) + 1)
            .filter(|wire| is_choice(&wire.1))
            .take(3)
            .collect();
        (0..3u32.pow(choices.len() as u32)).find(|&way| {
            for (digit, &(index, wire)) in (0..).map(|position| way / 3u32.pow(position) % 3).zip(&choices) {
                let ([first, second], kind) =
                    (wire.operands, if wire.kind == Kind::And { Kind::AndThen } else { Kind::OrElse });
                let spellings =
                    [wire, Wire { kind, ..wire }, Wire { kind, operands: [second, first], ..wire }];
                circuit.wires[index] = spellings[digit as usize];
            }
            circuit.refines(old, new, &steady)
        })?;
        Some(self.plan_wire(circuit, new, root.ty))
    }

    fn plan_wire(&mut self, circuit: &Circuit, wire: u8, ty: Type) -> Value {
        let wire = circuit.wires[usize::from(wire)];
        wire.value.unwrap_or_else(|| {
            let [a, b] = wire.operands.map(|operand| self.plan_wire(circuit, operand, ty));
            let node = match wire.kind {
                Kind::And => Node::new(Operator::And, ty, &[a, b]),
                Kind::Or => Node::new(Operator::Or, ty, &[a, b]),
                Kind::Xor => Node::new(Operator::Xor, ty, &[a, b]),
                Kind::AndThen => Node::new(Operator::Select, ty, &[a, b, self.module.zero(ty)]),
                Kind::OrElse => Node::new(Operator::Select, ty, &[a, self.module.int(ty, -1), b]),
                Kind::Not | Kind::Input => Node::new(Operator::Xor, ty, &[a, self.module.int(ty, -1)]),
            };
            node.fold(self.f).unwrap_or_else(|| self.plan.add(node.ordered()))
        })
    }
}

/// A short formula that gives `table` when `kind` joins it with the wire.
fn cheapest_partner(circuit: &Circuit, kind: Kind, wire: u8, table: u32) -> Option<([u8; 3], u8)> {
    let own = circuit.table(wire);
    if kind == Kind::Xor {
        return circuit.support(table ^ own);
    }
    // The partner matters only where the wire does not decide the result.
    (kind.apply(own, table) == table).then_some(())?;
    let matters = if kind == Kind::And { own } else { !own };
    let reduced = (0..circuit.inputs.len()).fold((table & matters, matters), |(ones, matters), index| {
        let mirror =
            |rows: u32| (rows & COLUMNS[index]) >> (1 << index) | (rows & !COLUMNS[index]) << (1 << index);
        let is_needed = (ones ^ mirror(ones)) & matters & mirror(matters) != 0;
        if is_needed { (ones, matters) } else { (ones | mirror(ones), matters | mirror(matters)) }
    });
    let gates =
        |partner: &([u8; 3], u8)| FORMULAS[usize::from(partner.1)].map_or(u8::MAX, |formula| formula.gates);
    [reduced.0, reduced.0 | !reduced.1]
        .into_iter()
        .filter_map(|partner| circuit.support(partner))
        .min_by_key(gates)
}
