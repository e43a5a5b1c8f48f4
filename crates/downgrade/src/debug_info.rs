//! Debug info that a release does not have. It only describes, so it is made coarser and never
//! refused.

use planish_ir::Field::{self, *};
use planish_ir::metadata::dwarf::{op, tag};
use planish_ir::metadata::expression::Expression;
use planish_ir::{
    DebugRecord, Editor, HashMap, InstId, Md, MdKind, MdView, Module, Node, NodeKind, RecordKind,
    RecordLocation, Release, Type, Value,
};

/// The version that gave nodes of a kind this field.
fn field_introduction(kind: NodeKind, field: Field) -> u8 {
    match (kind, field) {
        (NodeKind::BasicType, Flags)
        | (NodeKind::GlobalVariable, TemplateParams)
        | (_, IsImplicitCode | NameTableKind) => 8,
        (_, RangesBaseAddress) => 9,
        (NodeKind::Module, Apinotes | File | Line) | (NodeKind::Subrange, UpperBound | Stride) => {
            11
        }
        (_, DataLocation | Defaulted | Sysroot | Sdk) => 11,
        (_, Associated | Allocated | Rank | IsDecl) => 12,
        (NodeKind::ImportedEntity, Elements) | (_, Annotations | StringLocationExpression) => 14,
        (_, TargetFuncName) => 15,
        (
            _,
            PtrAuthKey
            | PtrAuthIsAddressDiscriminated
            | PtrAuthExtraDiscriminator
            | PtrAuthIsaPointer,
        ) => 19,
        (_, PtrAuthAuthenticatesNullValues) => 19,
        (_, NumExtraInhabitants | Specification) => 20,
        (NodeKind::Label, Column | IsArtificial | CoroSuspendIdx) => 21,
        (_, AtomGroup | AtomRank | EnumKind | BitStride | KeyInstructions) => 21,
        (_, DataSize | SourceLanguageName | SourceLanguageVersion) => 22,
        _ => 0,
    }
}

/// The version that brought a kind of node, and the older kind that comes closest.
fn kind_introduction(kind: NodeKind) -> (u8, NodeKind) {
    match kind {
        NodeKind::CommonBlock => (9, NodeKind::Namespace),
        NodeKind::StringType => (12, NodeKind::BasicType),
        NodeKind::GenericSubrange => (12, NodeKind::Subrange),
        NodeKind::FixedPointType => (21, NodeKind::BasicType),
        NodeKind::SubrangeType => (21, NodeKind::DerivedType),
        _ => (0, kind),
    }
}

/// Each row: a field, some of its bits, and the version that brought them.
#[rustfmt::skip]
const BITS: [(Field, u64, u8); 6] = [
    (Flags, 0x3900_0000, 8), (Flags, 0x400_0000, 9), (Flags, 0x8010, 10), (Flags, 0x4000_0000, 22),
    (SpFlags, 0x1e0, 9), (SpFlags, 0xa00, 10),
];

const C99: u64 = 0xc;

/// The version that brought a value of a field, and the older value that comes closest.
fn value_introduction(kind: NodeKind, field: Field, value: u64) -> (u8, u64) {
    let typedef = tag::TYPEDEF.into();
    match (field, value) {
        (Tag, _) if kind == NodeKind::DerivedType => match value as u32 {
            tag::SET_TYPE => (13, typedef),
            tag::IMMUTABLE_TYPE => (14, tag::CONST_TYPE.into()),
            tag::VARIABLE => (18, tag::MEMBER.into()),
            tag::TEMPLATE_ALIAS | tag::PTRAUTH_TYPE => (19, typedef),
            _ => (0, value),
        },
        (Tag, _) if kind == NodeKind::BasicType && value == tag::STRING_TYPE.into() => {
            (12, tag::BASE_TYPE.into())
        }
        (Tag, _) if kind == NodeKind::CompositeType && value == tag::NAMELIST.into() => {
            (14, tag::STRUCTURE_TYPE.into())
        }
        (Tag, _) if kind == NodeKind::CompositeType && value == tag::VARIANT.into() => {
            (21, tag::STRUCTURE_TYPE.into())
        }
        // C++17 and C++20 become C++14, C17 becomes C11, and Fortran 18 and Ada 2005 their
        // forerunners.
        (Language | RuntimeLang, 0x2a | 0x2b) => (16, 0x21),
        (Language | RuntimeLang, 0x2c) => (16, 0x1d),
        (Language | RuntimeLang, 0x2d) => (16, 0x23),
        (Language | RuntimeLang, 0x2e | 0x2f) => (16, 0xd),
        (Language | RuntimeLang, 0x26..0x30) => (16, C99),
        (Language | RuntimeLang, 0x30..0x8000) => (20, C99),
        (Cc, 0xc7) => (21, 0),
        (Cc, 0xcc..0xff) => (21, 0),
        (Encoding, 0x81..) => (15, 0),
        (EmissionKind, 3) => (8, 2),
        (NameTableKind, 3) => (17, 0),
        _ => (0, value),
    }
}

fn is_expressible(release: Release, expression: &Expression) -> bool {
    let since = |operator| match operator {
        0x12 | 0x20 | 0x30 => 8,
        op::CONVERT | 0x94 | 0x1002 => 9,
        op::ENTRY_VALUE | 0x50..=0x92 => 10,
        0x97 => 11,
        op::CONSTS | 0x14 => 12,
        op::ARG | 0x1004 => 13,
        0x29..=0x2e => 17,
        op::EXTRACT_BITS_SEXT | op::EXTRACT_BITS_ZEXT => 19,
        0x17 | 0x19 | 0x1f => 22,
        _ => 0,
    };
    expression
        .operations()
        .all(|operation| !release.predates(since(operation[0])))
}

/// A record that says less, or `None` if it can say nothing.
fn older_record(module: &Module, release: Release, mut record: DebugRecord) -> Option<DebugRecord> {
    match record.kind {
        RecordKind::DeclareValue => return None,
        RecordKind::Assign if release.predates(16) => {
            (record.kind, record.assignment) = (RecordKind::Value, None)
        }
        _ => {}
    }
    let expression = Expression::read(module, record.expression);
    if !is_expressible(release, &expression)
        || matches!(record.value, RecordLocation::List(_)) && release.predates(13)
    {
        record.value = RecordLocation::One(Value::undef(Type::I1));
        record.expression = Expression::with_fragment(&[], expression.fragment()).intern(module);
        return (record.kind != RecordKind::Declare).then_some(record);
    }
    Some(record)
}

pub(crate) fn downgrade_records(f: &mut Editor, release: Release) {
    let records: Vec<_> = f
        .all_insts()
        .flat_map(|inst| f.records_before(inst))
        .map(|(id, record)| (id, record.clone()))
        .collect();
    for (id, record) in records {
        f.set_record(id, older_record(f.module, release, record));
    }
}

/// Older verifiers want a location on every call between two functions that have debug info.
pub(crate) fn locate_call(f: &mut Editor, inst: InstId) {
    let module = f.module;
    let subprogram = |id| module.global(id).attachment(MdKind::DBG);
    if f.opcode(inst).is_call()
        && f.notes(inst).location.is_null()
        && f.operand(inst, 0)
            .as_global()
            .and_then(subprogram)
            .is_some()
        && let Some(scope) = subprogram(f.id)
    {
        f.notes_mut(inst).location = module.debug_node(NodeKind::Location, &[(Scope, scope)]);
    }
}

fn nodes_of(module: &Module, wanted: impl Fn(NodeKind) -> bool) -> Vec<Md> {
    let all = (0..module.node_count()).map(|index| module.node_at(index));
    all.filter(|&md| module.node_kind(md).is_some_and(&wanted))
        .collect()
}

/// Changes the nodes in place, uniqued or not: nothing looks for them any more, and a reader merges
/// those that have become equal.
pub(crate) fn downgrade(module: &mut Module, release: Release) {
    for md in nodes_of(module, |kind| !kind.fields().is_empty()) {
        *module.node_mut(md) = older_node(module, release, module.as_node(md).expect("a node"));
    }
    // No record or field holds one of these any more, but a tuple may.
    for md in nodes_of(module, |kind| kind == NodeKind::Expression) {
        if !is_expressible(release, &Expression::read(module, md)) {
            module.node_mut(md).operands = Box::default();
        }
    }
    if release.predates(17) {
        move_imports_to_units(module);
    }
    // What a subprogram retains were once only its variables and labels.
    for subprogram in nodes_of(module, |kind| kind == NodeKind::Subprogram) {
        let is_known = |&node: &Md| match module.node_kind(node) {
            Some(NodeKind::LocalVariable | NodeKind::Label) => true,
            kind => kind == Some(NodeKind::ImportedEntity) && !release.predates(17),
        };
        let retained = module.tuple_operands(module.field(subprogram, RetainedNodes));
        if !retained.iter().all(is_known) {
            let known = module.tuple(
                &retained
                    .iter()
                    .copied()
                    .filter(is_known)
                    .collect::<Vec<_>>(),
            );
            module.node_mut(subprogram).set(RetainedNodes, known);
        }
    }
}

fn move_imports_to_units(module: &mut Module) {
    let mut imports = HashMap::<Md, Vec<Md>>::default();
    for subprogram in module
        .globals()
        .iter()
        .filter_map(|&id| module.global(id).attachment(MdKind::DBG))
    {
        let retained = module
            .tuple_operands(module.field(subprogram, RetainedNodes))
            .iter();
        let local =
            retained.filter(|&&node| module.node_kind(node) == Some(NodeKind::ImportedEntity));
        imports
            .entry(module.field(subprogram, Unit))
            .or_default()
            .extend(local);
    }
    for (unit, local) in imports {
        if !local.is_empty() && module.node_kind(unit) == Some(NodeKind::CompileUnit) {
            let all = module
                .tuple(&[module.tuple_operands(module.field(unit, Imports)), &local].concat());
            module.node_mut(unit).set(Imports, all);
        }
    }
}

fn older_node(module: &Module, release: Release, node: &Node) -> Node {
    let (since, closest) = kind_introduction(node.kind);
    let kind = if release.predates(since) {
        closest
    } else {
        node.kind
    };
    let field = |field: Field| {
        let (value, number) = (node.get(field), module.number(node.get(field)));
        let (since, closest) = value_introduction(kind, field, number);
        match field {
            _ if release.predates(field_introduction(kind, field)) => Md::NULL,
            _ if release.predates(since) => module.md_number(closest),
            Flags | SpFlags if number != 0 => {
                let newer = BITS
                    .iter()
                    .filter(|row| row.0 == field && release.predates(row.2));
                module.md_number(newer.fold(number, |bits, row| bits & !row.1))
            }
            Size | Offset
                if release.predates(21) && !matches!(module.md(value), MdView::Number(_)) =>
            {
                Md::NULL
            }
            Checksum | ChecksumKind
                if release.predates(11) && module.number(node.get(ChecksumKind)) == 3 =>
            {
                Md::NULL
            }
            Name if kind == NodeKind::GlobalVariable && value.is_null() && release.predates(15) => {
                module.md_string("<unnamed>")
            }
            DwarfAddressSpace
                if release.predates(9)
                    && module.number(node.get(Tag)) == tag::RVALUE_REFERENCE_TYPE.into() =>
            {
                Md::NULL
            }
            Language if value.is_null() => {
                module.md_number(language_of(module.number(node.get(SourceLanguageName))))
            }
            Tag if value.is_null() && kind == NodeKind::DerivedType => {
                module.md_number(tag::TYPEDEF.into())
            }
            Count | LowerBound if kind == NodeKind::Subrange && release.predates(11) => {
                older_bound(module, field, value)
            }
            Field::Value if kind == NodeKind::Enumerator && release.predates(11) => {
                narrow_enumerator(module, node)
            }
            _ if module.node_kind(value) == Some(NodeKind::Expression)
                && !is_expressible(release, &Expression::read(module, value)) =>
            {
                if field == Expr {
                    Expression::default().intern(module)
                } else {
                    Md::NULL
                }
            }
            _ => value,
        }
    };
    let extra = node.operands[node.kind.fields().len()..].iter().copied();
    Node {
        kind,
        operands: kind
            .fields()
            .iter()
            .map(|spec| field(spec.field))
            .chain(extra)
            .collect(),
        ..*node
    }
}

/// The `DW_LANG` number for a `DW_LNAME` one.
fn language_of(name: u64) -> u64 {
    use planish_ir::metadata::dwarf::{LANGUAGE_NAMES, LANGUAGES};
    let number = LANGUAGE_NAMES
        .names
        .name(name)
        .and_then(|name| LANGUAGES.names.number(name.as_bytes()));
    number
        .map(u64::from)
        .filter(|&number| number < 0x26)
        .unwrap_or(C99)
}

/// Before LLVM 11 a range had a count, which was a number or a variable, and started at a number.
fn older_bound(module: &Module, field: Field, bound: Md) -> Md {
    match module.node_kind(bound) {
        None if !bound.is_null() => bound,
        Some(NodeKind::LocalVariable | NodeKind::GlobalVariable) if field == Count => bound,
        _ if field == Count => module.md_constant(module.int(Type::I64, -1)),
        _ => Md::NULL,
    }
}

/// Before LLVM 11 an enumerator had 64 bits. One with more becomes zero.
fn narrow_enumerator(module: &Module, node: &Node) -> Md {
    let fits = |value| {
        if node.get(IsUnsigned).is_null() {
            module.as_i64(value).is_some()
        } else {
            module.as_u64(value).is_some()
        }
    };
    let value = node.get(Field::Value);
    if module.as_md_constant(value).is_some_and(fits) {
        value
    } else {
        module.md_constant(module.zero(Type::I64))
    }
}
