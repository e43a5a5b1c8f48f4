//! What each kind of debug-info node may hold.

use planish_ir::metadata::dwarf::{self, tag};
use planish_ir::metadata::expression::Expression;
use planish_ir::{Field, HashMap, Md, MdView, Module, Node, NodeKind};

use super::Nodes;
use crate::Check;

/// A set of sorts of metadata: a bit for each [`NodeKind`], and three more.
type Sorts = u64;

const fn kinds(first: NodeKind, last: NodeKind) -> Sorts {
    (2 << last as u64) - (1 << first as u64)
}

const fn kind(only: NodeKind) -> Sorts {
    kinds(only, only)
}

const NULL: Sorts = 1 << 61;
const NUMBER: Sorts = 1 << 62;
const STRING: Sorts = 1 << 63;
const TUPLE: Sorts = kind(NodeKind::Tuple);
const FILE: Sorts = kind(NodeKind::File);
const EXPRESSION: Sorts = kind(NodeKind::Expression);
const SUBPROGRAM: Sorts = kind(NodeKind::Subprogram);
const DERIVED: Sorts = kind(NodeKind::DerivedType);
const IMPORT: Sorts = kind(NodeKind::ImportedEntity);
const TYPE: Sorts = kinds(NodeKind::BasicType, NodeKind::SubroutineType);
const LOCAL_SCOPE: Sorts = kinds(NodeKind::Subprogram, NodeKind::LexicalBlockFile);
const SCOPE: Sorts = kinds(NodeKind::BasicType, NodeKind::CommonBlock) | kind(NodeKind::Module);
const COMPUTED: Sorts = kinds(NodeKind::GlobalVariable, NodeKind::LocalVariable) | EXPRESSION;
const MACRO: Sorts = kinds(NodeKind::Macro, NodeKind::MacroFile);
const ENTITY: Sorts = kinds(NodeKind::Generic, NodeKind::ImportedEntity) & !MACRO;

/// What a field may hold besides null and, if that is a tuple, what may be in it.
const fn allowed(holder: NodeKind, field: Field) -> (Sorts, Sorts) {
    use NodeKind::*;
    let members = match (holder, field) {
        (_, Field::TemplateParams) => kinds(TemplateTypeParameter, TemplateValueParameter),
        (_, Field::Macros | Field::Nodes) => MACRO,
        (_, Field::Types) => TYPE | NULL,
        (_, Field::Enums) => kind(CompositeType),
        (_, Field::RetainedTypes) => TYPE | SUBPROGRAM,
        (_, Field::Globals) => kind(GlobalVariableExpression),
        (_, Field::Imports) => IMPORT,
        (_, Field::RetainedNodes) => kinds(LocalVariable, Label) | IMPORT,
        (_, Field::ThrownTypes) => TYPE,
        (CompositeType, Field::Elements) => !NULL,
        _ => 0,
    };
    let sorts = match (holder, field) {
        _ if members != 0 => TUPLE,
        (Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label, Field::Scope) => {
            LOCAL_SCOPE
        }
        (Subprogram, Field::Type) => kind(SubroutineType),
        (LocalVariable, Field::Type) => TYPE & !kind(SubroutineType),
        (Subprogram, Field::Declaration) => SUBPROGRAM,
        (GlobalVariable, Field::Declaration) => DERIVED,
        (CommonBlock, Field::Declaration) => kind(GlobalVariable),
        (GenericSubrange, _) => COMPUTED,
        (Subrange, _) | (_, Field::Size) => COMPUTED | NUMBER,
        (SubrangeType, Field::LowerBound | Field::UpperBound | Field::Stride | Field::Bias) => {
            COMPUTED | NUMBER | DERIVED
        }
        (_, Field::Scope) => SCOPE,
        (_, Field::File) => FILE,
        (_, Field::Type | Field::BaseType | Field::VtableHolder | Field::ContainingType) => TYPE,
        (_, Field::InlinedAt) => kind(Location),
        (_, Field::Unit) => kind(CompileUnit),
        (_, Field::Var) => kind(GlobalVariable),
        (_, Field::Expr) => EXPRESSION,
        (_, Field::Discriminator) => DERIVED,
        (_, Field::Entity) => ENTITY,
        _ => !0,
    };
    (sorts | NULL, members)
}

/// The tags that nodes of a kind may have; any, if there are none.
fn tags(kind: NodeKind) -> &'static [u32] {
    use tag::*;
    match kind {
        NodeKind::BasicType | NodeKind::FixedPointType => {
            &[BASE_TYPE, UNSPECIFIED_TYPE, STRING_TYPE]
        }
        NodeKind::StringType => &[STRING_TYPE],
        NodeKind::DerivedType => &[
            MEMBER,
            POINTER_TYPE,
            TYPEDEF,
            CONST_TYPE,
            REFERENCE_TYPE,
            RVALUE_REFERENCE_TYPE,
            INHERITANCE,
            VARIABLE,
            PTR_TO_MEMBER_TYPE,
            IMMUTABLE_TYPE,
            VOLATILE_TYPE,
            RESTRICT_TYPE,
            ATOMIC_TYPE,
            PTRAUTH_TYPE,
            FRIEND,
            SET_TYPE,
            TEMPLATE_ALIAS,
        ],
        NodeKind::CompositeType => &[
            STRUCTURE_TYPE,
            CLASS_TYPE,
            ARRAY_TYPE,
            UNION_TYPE,
            ENUMERATION_TYPE,
            VARIANT_PART,
            VARIANT,
            NAMELIST,
        ],
        NodeKind::TemplateValueParameter => &[
            TEMPLATE_VALUE_PARAMETER,
            GNU_TEMPLATE_TEMPLATE_PARAM,
            GNU_TEMPLATE_PARAMETER_PACK,
        ],
        NodeKind::ImportedEntity => &[IMPORTED_MODULE, IMPORTED_DECLARATION],
        _ => &[],
    }
}

const VECTOR_FLAG: u64 = 1 << 11;
const BOTH_REFERENCE_FLAGS: u64 = 3 << 13;
const ALL_CALLS_DESCRIBED_FLAG: u64 = 1 << 29;

/// Lists at least this long are looked through once, however many nodes share them.
const LONG_LIST: usize = 32;

/// A field that can hold a node.
struct Reference {
    field: Field,
    position: usize,
    sorts: Sorts,
    members: Sorts,
}

pub(super) struct NodeChecker<'a> {
    module: &'a Module,
    nodes: &'a Nodes,

    /// By kind of node; filled when the first is met.
    references: [Vec<Reference>; NodeKind::COUNT],
    long_lists: HashMap<Md, Sorts>,
}

impl<'a> NodeChecker<'a> {
    pub(super) fn new(module: &'a Module, nodes: &'a Nodes) -> Self {
        NodeChecker {
            module,
            nodes,
            references: std::array::from_fn(|_| Vec::new()),
            long_lists: HashMap::default(),
        }
    }

    #[inline]
    fn sort(&self, md: Md) -> Sorts {
        match self.nodes.summary(md).kind {
            Some(node) => kind(node),
            None if md.is_null() => NULL,
            None if md.as_string().is_some() => STRING,
            None => NUMBER,
        }
    }

    fn member_sorts(&mut self, list: Md) -> Sorts {
        let members = self.module.tuple_operands(list);
        let known = (members.len() >= LONG_LIST)
            .then(|| self.long_lists.get(&list).copied())
            .flatten();
        let sorts = known.unwrap_or_else(|| {
            members
                .iter()
                .fold(0, |sorts, &member| sorts | self.sort(member))
        });
        self.long_lists
            .extend((members.len() >= LONG_LIST).then_some((list, sorts)));
        sorts
    }

    fn check_references(&mut self, node: &Node) -> Check {
        let index = node.kind as usize;
        if self.references[index].is_empty() {
            self.references[index].extend(node.kind.references().iter().filter_map(|&field| {
                let (sorts, members) = allowed(node.kind, field);
                Some(Reference {
                    field,
                    position: node.kind.position(field)?,
                    sorts,
                    members,
                })
            }));
        }
        for number in 0..self.references[index].len() {
            let Reference {
                field,
                position,
                sorts,
                members,
            } = self.references[index][number];
            let held = node.operands[position];
            let fits = held.is_null()
                || self.sort(held) & sorts != 0
                    && (members == 0 || self.member_sorts(held) & !members == 0);
            ensure!(
                fits,
                "the field '{}' of a !{} cannot hold this",
                field.name(),
                node.kind.name()
            );
        }
        Ok(())
    }

    fn is_definition(&self, subprogram: Md) -> bool {
        self.module
            .number(self.module.field(subprogram, Field::SpFlags))
            & dwarf::SUBPROGRAM_DEFINITION
            != 0
    }

    pub(super) fn check(&mut self, md: Md) -> Check {
        use NodeKind::*;
        let module = self.module;
        let Some(node) = module.as_node(md) else {
            return Ok(());
        };
        let (name, has) = (node.kind.name(), |field| !node.get(field).is_null());
        ensure!(
            node.operands.len() >= node.kind.fields().len(),
            "a !{name} lacks some of its fields"
        );
        self.check_references(node)?;
        let (tag, tags) = (module.number(node.get(Field::Tag)) as u32, tags(node.kind));
        ensure!(
            tags.is_empty() || tags.contains(&tag),
            "a !{name} cannot have this tag"
        );
        match node.kind {
            Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label => {
                let (summary, scope) = (self.nodes.summary(md), node.get(Field::Scope));
                ensure!(
                    !summary.subprogram.is_null(),
                    "the scope of a !{name} must be in a !DISubprogram"
                );
                ensure!(
                    node.kind != Location || !summary.host.is_null(),
                    "the places that a !{name} is inlined at must end in a !DISubprogram"
                );
                let needs_code =
                    scope == summary.subprogram && !matches!(node.kind, LocalVariable | Label);
                ensure!(
                    !needs_code || self.is_definition(scope),
                    "the scope of a !{name} cannot be a declaration"
                );
            }
            Expression => ensure!(
                self::Expression::read(module, md).is_valid(),
                "this !{name} is not valid"
            ),
            AssignId => ensure!(node.distinct, "a !{name} must be distinct"),
            Generic => ensure!(tag != 0, "a !{name} needs a tag"),
            Subrange | GenericSubrange => self.subrange(node)?,
            DerivedType | CompositeType | SubroutineType => self.ty(node, tag)?,
            Subprogram => self.subprogram(md, node)?,
            File => checksum(module, node)?,
            CompileUnit => {
                ensure!(node.distinct, "a !{name} must be distinct");
                ensure!(
                    !module
                        .field(node.get(Field::File), Field::Filename)
                        .is_null(),
                    "a !{name} needs a file with a name"
                );
            }
            GlobalVariableExpression => {
                ensure!(has(Field::Var), "a !{name} needs a variable");
                if self.nodes.summary(node.get(Field::Expr)).is_elaborate {
                    fragment_fits(module, node.get(Field::Var), node.get(Field::Expr))?;
                }
            }
            GlobalVariable => {
                ensure!(
                    has(Field::Type) || !has(Field::IsDefinition),
                    "a defined !{name} needs a type"
                )
            }
            Macro => ensure!(
                has(Field::Name) && matches!(module.number(node.get(Field::Type)), 1 | 2),
                "a !{name} defines or undefines a name"
            ),
            MacroFile => ensure!(
                module.number(node.get(Field::Type)) == 3,
                "a !{name} starts a file"
            ),
            Module => ensure!(has(Field::Name), "a !{name} needs a name"),
            _ => {}
        }
        Ok(())
    }

    fn subrange(&self, node: &Node) -> Check {
        let has = |field| !node.get(field).is_null();
        ensure!(
            !has(Field::Count) || !has(Field::UpperBound),
            "a subrange cannot have both 'count' and 'upperBound'"
        );
        if let MdView::Constant(count) = self.module.md(node.get(Field::Count)) {
            ensure!(
                self.module.as_i64(count).is_some_and(|count| count >= -1),
                "the count of a subrange is at least -1"
            );
        }
        let is_complete =
            node.kind == NodeKind::Subrange || has(Field::LowerBound) && has(Field::Stride);
        ensure!(
            is_complete,
            "a !DIGenericSubrange needs 'lowerBound' and 'stride'"
        );
        Ok(())
    }

    fn ty(&self, node: &Node, tag: u32) -> Check {
        let (module, has) = (self.module, |field| !node.get(field).is_null());
        let flags = module.number(node.get(Field::Flags));
        if node.kind == NodeKind::DerivedType {
            let is_pointer = matches!(
                tag,
                tag::POINTER_TYPE | tag::REFERENCE_TYPE | tag::RVALUE_REFERENCE_TYPE
            );
            ensure!(
                is_pointer || !has(Field::DwarfAddressSpace),
                "only a pointer or a reference has a 'dwarfAddressSpace'"
            );
            let has_class = self.sort(node.get(Field::ExtraData)) & (TYPE | NULL) != 0;
            ensure!(
                tag != tag::PTR_TO_MEMBER_TYPE || has_class,
                "the 'extraData' of a pointer to a member is a type"
            );
            return Ok(());
        }
        ensure!(
            !flags & BOTH_REFERENCE_FLAGS != 0,
            "a type cannot be both kinds of reference"
        );
        for field in [
            Field::DataLocation,
            Field::Associated,
            Field::Allocated,
            Field::Rank,
        ] {
            ensure!(
                tag == tag::ARRAY_TYPE || !has(field),
                "only an array has the field '{}'",
                field.name()
            );
        }
        ensure!(
            tag != tag::ARRAY_TYPE || has(Field::BaseType),
            "an array needs a 'baseType'"
        );
        ensure!(
            tag == tag::VARIANT_PART || !has(Field::Discriminator),
            "only a variant part has a 'discriminator'"
        );
        if node.kind == NodeKind::CompositeType && flags & VECTOR_FLAG != 0 {
            let is_range =
                |md| self.sort(md) & (kind(NodeKind::Subrange) | kind(NodeKind::SubrangeType)) != 0;
            ensure!(
                matches!(*module.tuple_operands(node.get(Field::Elements)), [range] if is_range(range)),
                "a vector has one subrange as its elements"
            );
        }
        Ok(())
    }

    fn subprogram(&self, md: Md, node: &Node) -> Check {
        let (flags, has) = (self.module.number(node.get(Field::Flags)), |field| {
            !node.get(field).is_null()
        });
        ensure!(
            has(Field::File) || !has(Field::Line),
            "a !DISubprogram with a line needs a file"
        );
        ensure!(
            !flags & BOTH_REFERENCE_FLAGS != 0,
            "a !DISubprogram cannot be for both kinds of reference"
        );
        ensure!(
            !self.is_definition(node.get(Field::Declaration)),
            "the 'declaration' of a !DISubprogram cannot be a definition"
        );
        let is_own = |&retained: &Md| {
            self.nodes
                .summary(self.module.field(retained, Field::Scope))
                .subprogram
                == md
        };
        ensure!(
            self.module
                .tuple_operands(node.get(Field::RetainedNodes))
                .iter()
                .all(is_own),
            "the 'retainedNodes' of a !DISubprogram must be in its own scope"
        );
        if self.is_definition(md) {
            ensure!(
                node.distinct && has(Field::Unit),
                "a !DISubprogram that is a definition must be distinct, and have a 'unit'"
            );
        } else {
            let is_bare = !has(Field::Unit)
                && !has(Field::Declaration)
                && flags & ALL_CALLS_DESCRIBED_FLAG == 0;
            ensure!(
                is_bare,
                "only a definition has a 'unit', a 'declaration' or 'DIFlagAllCallsDescribed'"
            );
        }
        Ok(())
    }
}

fn checksum(module: &Module, file: &Node) -> Check {
    let digits = module
        .as_md_text(file.get(Field::Checksum))
        .unwrap_or_default();
    let expected = [0, 32, 40, 64].get(module.number(file.get(Field::ChecksumKind)) as usize);
    ensure!(
        expected == Some(&digits.len()) && digits.iter().all(u8::is_ascii_hexdigit),
        "the checksum of a !DIFile does not have the form of its kind"
    );
    Ok(())
}

/// The fragment of an expression, if it has one, must be a proper part of the variable.
pub(crate) fn fragment_fits(module: &Module, variable: Md, expression: Md) -> Check {
    if let Some(fragment) = Expression::read(module, expression).fragment()
        && let Some(bits) = module.variable_bits(variable)
    {
        let is_part =
            fragment.offset.saturating_add(fragment.size) <= bits && fragment.size != bits;
        ensure!(
            is_part,
            "a fragment must be inside its variable, and less than all of it"
        );
    }
    Ok(())
}
