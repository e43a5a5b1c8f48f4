//! Turns the debug records of a function into the locations of its variables.
//!
//! A variable that is declared to be in the frame stays in one place. Any other goes to `tracking`.

use planish_ir::metadata::expression::Expression;
use planish_ir::{
    Attachments, Code, DebugRecord, EntityRef, Field, HashMap, InstId, Md, MdKind, Module,
    NodeKind, Opcode, RecordKind, RecordLocation,
};

use super::scopes::Scopes;
use super::tracking::{Binding, Point, Tracker};
use super::{Emitted, Home, Location, Locations, Variable};
use crate::debug::expression::{Operand, Pieces, overlap, steps_of, write_address, write_value};
use crate::machine::Span;

#[derive(Default)]
pub(super) struct Memory {
    /// By node and scope, the position of each variable.
    positions: HashMap<(Md, usize), usize>,
    /// For each instruction, its position in its block, from one.
    ranks: Vec<u32>,
    bindings: Vec<Binding>,
    /// The expressions of the bindings.
    code: Vec<u8>,
}

/// A record, and where it stands.
struct Sighting<'a> {
    variable: usize,
    record: &'a DebugRecord,
    before: InstId,
    /// None if no path leads there.
    point: Option<Point>,
    /// For `#dbg_assign`, the `alloca` or the store that it follows in its block.
    assigner: Option<InstId>,
}

struct Finder<'a> {
    emitted: &'a Emitted<'a>,
    module: &'a Module,
    scopes: &'a Scopes,
    memory: &'a mut Memory,
    variables: Vec<Variable>,
}

pub(super) fn find_variables(
    emitted: &Emitted,
    scopes: &Scopes,
    memory: &mut Memory,
    locations: &mut Locations,
) -> Vec<Variable> {
    super::clear_table(&mut memory.positions);
    let mut finder = Finder {
        emitted,
        module: emitted.f.module,
        scopes,
        memory,
        variables: Vec::new(),
    };
    finder.add_retained();
    let mut sightings = finder.collect_sightings();
    sightings.sort_by_key(|sighting| (sighting.variable, sighting.point));
    let mut tracker = None;
    for own in sightings.chunk_by(|first, second| first.variable == second.variable) {
        finder.variables[own[0].variable].location = finder.locate(own, &mut tracker, locations);
    }
    let mut variables = finder.variables;
    variables.sort_by_key(|variable| variable.parameter.wrapping_sub(1));
    variables
}

impl<'a> Finder<'a> {
    /// None if its scope has no code.
    fn variable(&mut self, node: Md, inlined_at: Md) -> Option<usize> {
        let module = self.module;
        let scope = self
            .scopes
            .find(module, module.field(node, Field::Scope), inlined_at)?;
        let position = self
            .memory
            .positions
            .entry((node, scope))
            .or_insert_with(|| {
                self.variables.push(Variable {
                    node,
                    scope,
                    parameter: module.number(module.field(node, Field::Arg)) as u16,
                    location: Location::Unknown,
                });
                self.variables.len() - 1
            });
        Some(*position)
    }

    /// The variables that are to be listed even if no record is left of them. An inlined call needs
    /// only its parameters, for their order: debuggers take the rest from the callee's entry.
    fn add_retained(&mut self) {
        let module = self.module;
        for scope in &self.scopes.list {
            for &node in module.tuple_operands(module.field(scope.node, Field::RetainedNodes)) {
                let is_wanted = if scope.inlined_at.is_null() {
                    module.node_kind(node) != Some(NodeKind::ImportedEntity)
                } else {
                    !module.field(node, Field::Arg).is_null()
                };
                if is_wanted {
                    self.variable(node, scope.inlined_at);
                }
            }
        }
    }

    fn collect_sightings(&mut self) -> Vec<Sighting<'a>> {
        let f = self.emitted.f;
        let body = f.body;
        let mut sightings = Vec::new();
        if !body.has_records() {
            return sightings;
        }
        crate::regalloc::refill(&mut self.memory.ranks, body.inst_count(), 0);
        let has_assignments = body.all_records().any(|(_, it)| it.assignment.is_some());
        let mut assigners: HashMap<Md, InstId> = HashMap::default();
        for block in body.blocks() {
            let position = self.emitted.flow.position(block);
            for (rank, inst) in (1..).zip(body.insts(block)) {
                self.memory.ranks[inst.index()] = rank;
                for (_, record) in body.records_before(inst) {
                    let inlined_at = self.module.field(record.location, Field::InlinedAt);
                    let Some(variable) = self.variable(record.variable, inlined_at) else {
                        continue;
                    };
                    let assigner = record
                        .assignment
                        .as_ref()
                        .and_then(|it| assigners.get(&it.id));
                    sightings.push(Sighting {
                        variable,
                        record,
                        before: inst,
                        point: position.map(|block| Point { block, rank }),
                        assigner: assigner.copied().filter(|&it| body.block_of(it) == block),
                    });
                }
                if has_assignments && body.notes(inst).attachments != Attachments::NONE {
                    assigners.extend(f.attachment(inst, MdKind::ASSIGN_ID).map(|id| (id, inst)));
                }
            }
        }
        sightings
    }

    /// For all the sightings of one variable, in the order of their points.
    fn locate(
        &mut self,
        sightings: &[Sighting],
        tracker: &mut Option<Tracker<'a>>,
        locations: &mut Locations,
    ) -> Location {
        let record = sightings[0].record;
        self.memory.bindings.clear();
        self.memory.code.clear();
        if sightings.iter().any(|it| self.names_slot(it)) {
            return self.locate_assigned(sightings, locations);
        }
        if record.kind != RecordKind::Label {
            for sighting in sightings {
                let record = sighting.record;
                let is_address = record.kind == RecordKind::Declare;
                self.bind(sighting, &record.value, record.expression, is_address);
            }
        }
        if sightings.iter().all(|it| self.holds_throughout(it))
            && let Some(code) = self.join_declarations(record.variable, locations)
        {
            return code;
        }
        let tracker = tracker.get_or_insert_with(|| Tracker::new(self.emitted, &self.memory.ranks));
        if record.kind == RecordKind::Label {
            let offset = sightings
                .iter()
                .find_map(|it| tracker.first_offset(it.point?));
            return offset.map_or(Location::Unknown, Location::Label);
        }
        let scope = &self.scopes.list[self.variables[sightings[0].variable].scope];
        let bits = self.module.variable_bits(record.variable);
        tracker.track(
            &self.memory.bindings,
            &self.memory.code,
            scope,
            bits,
            locations,
        )
    }

    /// Whether a record is true of all the code of its scope, and not only of what comes after it.
    fn holds_throughout(&self, sighting: &Sighting) -> bool {
        let is_copied_late = |&value| {
            matches!(
                (self.emitted.home_of)(sighting.before, value),
                Some(Home::Copy(_))
            )
        };
        sighting.record.kind == RecordKind::Declare
            && !sighting.record.value.values().iter().any(is_copied_late)
    }

    /// Whether it is a `#dbg_assign` of a variable that still has memory.
    fn names_slot(&self, sighting: &Sighting) -> bool {
        let assignment = sighting.record.assignment.as_ref();
        assignment.is_some_and(|it| it.address.values().iter().any(|it| it.as_local().is_some()))
    }

    /// Code that has no record can write to such a variable, so only its memory can be believed,
    /// and that only if none of its stores was moved or removed.
    fn locate_assigned(&mut self, sightings: &[Sighting], locations: &mut Locations) -> Location {
        for sighting in sightings {
            let assigner = sighting.assigner.filter(|_| self.names_slot(sighting));
            let Some((assigner, assignment)) = assigner.zip(sighting.record.assignment.as_ref())
            else {
                return Location::Unknown;
            };
            if self.emitted.f.opcode(assigner) == Opcode::Alloca {
                self.bind(
                    sighting,
                    &assignment.address,
                    assignment.address_expression,
                    true,
                );
            }
        }
        let joined = self.join_declarations(sightings[0].record.variable, locations);
        joined.unwrap_or(Location::Unknown)
    }

    fn bind(
        &mut self,
        sighting: &Sighting,
        source: &RecordLocation,
        expression: Md,
        is_address: bool,
    ) {
        let module = self.module;
        let record = sighting.record;
        let fragment = Expression::read(module, record.expression).fragment();
        let expression = Expression::read(module, expression);
        let steps = steps_of(&expression);
        let operand = self.operand(sighting.before, source);
        let code = &mut self.memory.code;
        let start = code.len();
        let is_written = operand.and_then(|operand| {
            if is_address {
                return write_address(operand, &steps, code);
            }
            // Nothing says what the variable's other bits are.
            let bits = fragment
                .map(|it| it.size)
                .or_else(|| module.variable_bits(record.variable));
            if steps.is_empty() && bits.is_some_and(|bits| bits > operand.bits()) {
                return None;
            }
            write_value(operand, &steps, code)
        });
        self.memory.bindings.push(Binding {
            point: sighting.point,
            fragment,
            code: is_written.map(|()| Span::new(start..code.len())),
        });
    }

    fn operand(&self, before: InstId, source: &RecordLocation) -> Option<Operand> {
        let module = self.module;
        let &[value] = source.values() else {
            return None;
        };
        let ty = self.emitted.f.ty(value);
        if !ty.is_scalar() {
            return None;
        }
        let bytes = u8::try_from(module.alloc_size(ty)).ok()?;
        match (self.emitted.home_of)(before, value) {
            Some(Home::Address(offset)) => Some(Operand::Address(offset)),
            Some(Home::EarlyCopy(offset) | Home::Copy(offset)) => {
                Some(Operand::Stored { offset, bytes })
            }
            None if !value.is_constant() || bytes > 16 => None,
            None => {
                let bits = module.as_int(value).map(|int| int.unsigned());
                let bits = bits.or_else(|| module.as_float(value));
                let bits = bits.or_else(|| module.is_zero(value).then_some(0))?;
                Some(Operand::Number { bits, bytes })
            }
        }
    }

    /// The one place that the bindings give, unless they disagree.
    fn join_declarations(&mut self, variable: Md, locations: &mut Locations) -> Option<Location> {
        let Memory { bindings, code, .. } = &*self.memory;
        let mut sorted: smallvec::SmallVec<[Binding; 4]> = bindings.iter().copied().collect();
        sorted.sort_by_key(|binding| binding.fragment.map(|it| it.offset));
        let code_of = |binding: &Binding| binding.code.map(|span| &code[span]);
        sorted.dedup_by(|a, b| a.fragment == b.fragment && code_of(a) == code_of(b));
        if sorted
            .windows(2)
            .any(|pair| overlap(pair[0].fragment, pair[1].fragment))
        {
            return None;
        }
        let start = locations.code.len();
        let mut pieces = Pieces::default();
        for binding in &sorted {
            if let Some(own) = code_of(binding) {
                pieces.start(binding.fragment, &mut locations.code);
                locations.code.extend_from_slice(own);
                pieces.end(binding.fragment, &mut locations.code);
            }
        }
        if locations.code.len() == start {
            return Some(Location::Unknown);
        }
        if sorted[0].fragment.is_some() {
            pieces.finish(self.module.variable_bits(variable), &mut locations.code);
        }
        Some(Location::Fixed(Span::new(start..locations.code.len())))
    }
}
