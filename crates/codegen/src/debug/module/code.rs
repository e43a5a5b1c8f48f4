//! The entries for the code of each function: its blocks, its inlined calls and their variables.

use gimli::constants as dw;
use planish_ir::{Field, HashMap, NodeKind};

use super::attributes::flag;
use super::declarations::local_tag;
use super::sections::{Extent, SectionKind, Target};
use super::tree::EntryId;
use super::{PlacedFunction, Writer};
use crate::debug::FunctionInfo;
use crate::debug::function::{Location, Locations, Scope, Variable};
use crate::image::{Place, SectionId};

/// What stands for a scope of a function.
#[derive(Clone, Copy)]
struct Instance {
    /// For a block without variables, the entry of the scope around it.
    entry: EntryId,
    /// Whether the scope's node has an abstract entry.
    has_origin: bool,
}

/// The end of the code so far in a section: an extent of a unit.
#[derive(Clone, Copy)]
struct Tail {
    unit: usize,
    extent: usize,
}

impl Writer<'_> {
    pub(super) fn describe_functions(&mut self, functions: &[PlacedFunction]) {
        let mut tails: HashMap<SectionId, Tail> = HashMap::default();
        let mut instances = Vec::new();
        for function in functions {
            let start = function.start;
            let tail = tails.remove(&start.section);
            let Some(info) = function.info else { continue };
            let Some(unit) = self.unit_of(info) else {
                continue;
            };
            let extents = &mut self.units[unit].extents;
            let tail = tail.filter(|tail| tail.unit == unit).unwrap_or_else(|| {
                extents.push(Extent { start, size: 0 });
                let extent = extents.len() - 1;
                Tail { unit, extent }
            });
            let extent = &mut extents[tail.extent];
            extent.size = start.offset + u64::from(function.size) - extent.start.offset;
            tails.insert(start.section, tail);

            self.units[unit].lines.add_program(start, &info.lines);
            self.add_instances(info, unit, &mut instances);
            self.describe_code(info, start, &instances);
        }
    }

    fn add_instances(&mut self, info: &FunctionInfo, unit: usize, instances: &mut Vec<Instance>) {
        let subprogram = info.scopes[0].node;
        let has_origin = self.state(subprogram).is_inlined;
        let entry = if has_origin {
            self.tree.add_last_child(self.units[unit].root)
        } else {
            self.entry_of(subprogram, unit).expect("a function")
        };
        instances.clear();
        instances.push(Instance { entry, has_origin });
        for scope in &info.scopes[1..] {
            let outer = instances[scope.parent];
            let is_call = self.module.node_kind(scope.node) == Some(NodeKind::Subprogram);
            instances.push(if is_call || self.state(scope.node).has_variables {
                Instance {
                    entry: self.tree.add(outer.entry),
                    has_origin: is_call || outer.has_origin,
                }
            } else {
                outer
            });
        }
    }

    /// In each scope, the variables come before the scopes inside it.
    fn describe_code(&mut self, info: &FunctionInfo, start: Place, instances: &[Instance]) {
        let mut object = None;
        for variable in &info.variables {
            let entry =
                self.describe_variable(variable, instances[variable.scope], start, &info.locations);
            if variable.scope == 0 && self.has_flag(variable.node, flag::OBJECT_POINTER) {
                object = Some(entry);
            }
        }
        self.describe_function(&info.scopes[0], instances[0], start, object);
        for (scope, &instance) in info.scopes.iter().zip(instances).skip(1) {
            if instance.entry != instances[scope.parent].entry {
                self.describe_scope(scope, instance, start);
            }
        }
    }

    fn describe_function(
        &mut self,
        scope: &Scope,
        instance: Instance,
        start: Place,
        object: Option<EntryId>,
    ) {
        let module = self.module;
        let entry = instance.entry;
        self.tree.open(entry, dw::DW_TAG_subprogram);
        self.ranges(scope, start);
        if instance.has_origin {
            self.refer(dw::DW_AT_abstract_origin, scope.node);
        } else {
            self.function_attributes(entry, scope.node);
        }
        if !self.is_fully_described(scope.node) {
            return self.tree.close();
        }
        self.tree
            .expression(dw::DW_AT_frame_base, &[dw::DW_OP_call_frame_cfa.0]);
        if let Some(object) = object {
            self.tree.reference(dw::DW_AT_object_pointer, object);
        }
        self.tree.close();
        let node = module.as_node(scope.node).expect("a function");
        if matches!(self.signature_types(node), [_, .., last] if last.is_null()) {
            let rest = self.tree.add_last_child(entry);
            self.tree.open(rest, dw::DW_TAG_unspecified_parameters);
            self.tree.close();
        }
        for &retained in module.tuple_operands(node.get(Field::RetainedNodes)) {
            if module.node_kind(retained) == Some(NodeKind::ImportedEntity) {
                self.entry_of(retained, self.tree.unit(entry));
            }
        }
    }

    fn describe_scope(&mut self, scope: &Scope, instance: Instance, start: Place) {
        let module = self.module;
        let is_call = module.node_kind(scope.node) == Some(NodeKind::Subprogram);
        let tag = if is_call {
            dw::DW_TAG_inlined_subroutine
        } else {
            dw::DW_TAG_lexical_block
        };
        self.tree.attach(instance.entry);
        self.tree.open(instance.entry, tag);
        if instance.has_origin {
            self.refer(dw::DW_AT_abstract_origin, scope.node);
        }
        self.ranges(scope, start);
        if is_call {
            let call = module.as_node(scope.inlined_at).expect("a location");
            self.file(
                dw::DW_AT_call_file,
                module.field(call.get(Field::Scope), Field::File),
            );
            self.tree
                .unsigned(dw::DW_AT_call_line, self.number(call, Field::Line));
            self.tree
                .nonzero(dw::DW_AT_call_column, self.number(call, Field::Column));
            let discriminator = module.field(call.get(Field::Scope), Field::Discriminator);
            self.tree
                .nonzero(dw::DW_AT_GNU_discriminator, module.number(discriminator));
        }
        self.tree.close();
    }

    fn ranges(&mut self, scope: &Scope, start: Place) {
        if let [only] = &scope.ranges[..] {
            self.extent(Extent {
                start: start.plus(only.start.into()),
                size: only.len() as u64,
            });
        } else {
            let items = scope.ranges.iter().map(|range| (range.clone(), None));
            let list = self.sections.add_list(SectionKind::Ranges, start, items);
            self.tree.link(dw::DW_AT_ranges, list);
        }
    }

    pub(super) fn extent(&mut self, extent: Extent) {
        self.tree.link(dw::DW_AT_low_pc, Target::Code(extent.start));
        let size = self.tree.attribute(dw::DW_AT_high_pc, dw::DW_FORM_data4);
        size.extend(&(extent.size as u32).to_le_bytes());
    }

    fn describe_variable(
        &mut self,
        variable: &Variable,
        scope: Instance,
        start: Place,
        locations: &Locations,
    ) -> EntryId {
        let node = self.module.as_node(variable.node).expect("a variable");
        let entry = self.tree.add_last_child(scope.entry);
        if scope.has_origin {
            self.tree.open(entry, local_tag(node));
            self.refer(dw::DW_AT_abstract_origin, variable.node);
        } else {
            // The length of an array may name it.
            self.state(variable.node).entry.get_or_insert(entry);
            self.open_local(entry, node);
        }
        match variable.location {
            Location::Unknown => {}
            Location::Fixed(code) => self
                .tree
                .expression(dw::DW_AT_location, &locations.code[code]),
            Location::Varying(stretches) => {
                let items = locations.stretches[stretches].iter();
                let items = items.map(|it| (it.offsets.clone(), Some(&locations.code[it.code])));
                let list = self.sections.add_list(SectionKind::Locations, start, items);
                self.tree.link(dw::DW_AT_location, list);
            }
            Location::Label(offset) => {
                self.tree
                    .link(dw::DW_AT_low_pc, Target::Code(start.plus(offset.into())));
            }
        }
        self.tree.close();
        entry
    }
}
