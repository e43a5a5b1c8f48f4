//! The order in which the record of each kind of debug-info node holds its fields.
//!
//! A record starts with a *head*, whose bit 0 says that the node is distinct. A kind has one layout
//! for each time that its fields were rearranged. Fields that were only appended follow a
//! [`Slot::Stop`], where the writer ends the record if they all have their defaults; that is also
//! what makes it fit for an older release.

use planish_ir::Field::{self, *};
use planish_ir::metadata::dwarf;
use planish_ir::{NodeKind, Release};

/// What one operand of a record holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Slot {
    /// A field: a number as it is, and metadata as its id plus one.
    Of(Field),
    /// The record may end here. This is no operand.
    Stop,
    /// Nothing that is still needed; zero when written.
    Blank,
    /// Metadata that cannot be null, as its id.
    Id(Field),
    /// A number that may be absent, plus one.
    Successor(Field),
    /// A number, or this one if it is absent.
    Unless(Field, u64),
    /// A constant bound, as its bits.
    Bare(Field),
    /// A constant, shifted up, and inverted if it is negative.
    Rotated(Field),
    /// `language`, or `sourceLanguageName` if the highest bit is set.
    AnyLanguage,
    /// The five `ptrAuth` fields, as in [`PTRAUTH_BITS`].
    PtrAuth,
    /// These bits of `spFlags`, shifted down.
    SubprogramBits(u64),
    /// The width of an enumerator's value.
    Width,
    /// The words of an enumerator's value, to the end of the record.
    Words,
    /// A count of words above a width, and then those words.
    Counted(Field),
    /// A reference that went the other way before LLVM 4.
    Reversed,
}

/// Each field with its lowest bit and its mask.
pub(crate) const PTRAUTH_BITS: [(Field, u32, u64); 5] = [
    (PtrAuthKey, 0, 15),
    (PtrAuthIsAddressDiscriminated, 4, 1),
    (PtrAuthExtraDiscriminator, 5, 0xffff),
    (PtrAuthIsaPointer, 21, 1),
    (PtrAuthAuthenticatesNullValues, 22, 1),
];

pub(crate) const NAMED_LANGUAGE: u64 = 1 << 63;

/// The head of an expression. Its bits above the lowest count how often the operators changed
/// meaning.
pub(crate) const EXPRESSION_VERSION: u64 = 3;

pub(crate) struct Layout {
    pub(crate) kind: NodeKind,
    pub(crate) code: u32,
    /// The first release that this layout is written for; [`NEVER`] if it is only read.
    since: u8,
    /// The bits that the head has in this layout.
    pub(crate) marks: u64,
    pub(crate) slots: &'static [Slot],
}

const NEVER: u8 = u8::MAX;

impl Layout {
    /// Whether a record of this kind, with this head and this many more operands, has this layout.
    #[inline]
    pub(crate) fn fits(&self, head: u64, length: usize) -> bool {
        head & self.marks == self.marks
            && self
                .slots
                .iter()
                .take_while(|&&slot| slot != Slot::Stop)
                .count()
                <= length
    }

    /// The layouts of the records with this code, newest first.
    #[inline]
    pub(crate) fn with_code(code: u32) -> impl Iterator<Item = &'static Layout> {
        LAYOUTS[LAYOUTS.partition_point(|layout| layout.code < code)..]
            .iter()
            .take_while(move |layout| layout.code == code)
    }

    /// The layout that each kind of node is written in, if it has fields.
    pub(crate) fn for_release(release: Release) -> [Option<&'static Layout>; NodeKind::COUNT] {
        NodeKind::ALL.map(|kind| {
            LAYOUTS
                .iter()
                .find(|layout| layout.kind == kind && !release.predates(layout.since))
        })
    }

    /// The field that bit 1 of the head holds.
    #[inline]
    pub(crate) fn head_field(&self) -> Option<Field> {
        match self.kind {
            NodeKind::Enumerator => Some(IsUnsigned),
            NodeKind::Namespace => Some(ExportSymbols),
            NodeKind::Label => Some(IsArtificial),
            _ => None,
        }
    }

    /// The bit of the head that says that `size` and `offset` are metadata, and not numbers.
    #[inline]
    pub(crate) fn size_mark(&self) -> u64 {
        if self.kind == NodeKind::CompositeType {
            4
        } else {
            2
        }
    }
}

macro_rules! slot {
    (_) => { Slot::Blank };
    (|) => { Slot::Stop };
    ({ $($slot:tt)* }) => { Slot::$($slot)* };
    ($field:ident) => { Slot::Of($field) };
}

/// Each row: the code, the kind, the first release and the marks, then the slots. `_` is a blank
/// one and `|` a stop.
macro_rules! layouts {
    ($($code:literal $kind:ident $since:tt $marks:literal [$($slot:tt)*])*) => {
        static LAYOUTS: &[Layout] = &[$(
            Layout { kind: NodeKind::$kind, code: $code, since: $since, marks: $marks, slots: &[$(slot!($slot)),*] }
        ),*];
    };
}

impl Slot {
    const LOCAL: Slot = Slot::SubprogramBits(dwarf::SUBPROGRAM_LOCAL);
    const DEFINITION: Slot = Slot::SubprogramBits(dwarf::SUBPROGRAM_DEFINITION);
    const OPTIMIZED: Slot = Slot::SubprogramBits(dwarf::SUBPROGRAM_OPTIMIZED);
    const VIRTUALITY: Slot = Slot::SubprogramBits(3);
}

layouts! {
    7 Location 7 0 [Line Column {Id(Scope)} InlinedAt | IsImplicitCode | AtomGroup AtomRank]
    12 Generic 7 0 [Tag _ Header]
    13 Subrange 11 4 [Count LowerBound UpperBound Stride]
    13 Subrange 7 2 [Count {Rotated(LowerBound)}]
    13 Subrange NEVER 0 [{Bare(Count)} {Rotated(LowerBound)}]
    14 Enumerator 11 4 [{Width} Name {Words}]
    14 Enumerator 7 0 [{Rotated(Value)} Name]
    15 BasicType 7 0 [Tag Name Size Align Encoding | Flags | NumExtraInhabitants | DataSize]
    16 File 7 0 [Filename Directory | ChecksumKind Checksum | Source]
    17 DerivedType 19 0 [Tag Name File Line Scope BaseType Size Align Offset Flags ExtraData
        | {Successor(DwarfAddressSpace)} | Annotations {PtrAuth}]
    17 DerivedType 7 0 [Tag Name File Line Scope BaseType Size Align Offset Flags ExtraData
        | {Successor(DwarfAddressSpace)} | Annotations]
    18 CompositeType 7 2 [Tag Name File Line Scope BaseType Size Align Offset Flags Elements RuntimeLang
        VtableHolder TemplateParams Identifier | Discriminator | DataLocation | Associated Allocated | Rank
        | Annotations | NumExtraInhabitants Specification | {Unless(EnumKind, 0xffff_ffff)} | BitStride]
    18 CompositeType NEVER 0 [Tag Name File Line Scope BaseType Size Align Offset Flags Elements RuntimeLang
        VtableHolder TemplateParams Identifier]
    19 SubroutineType 7 2 [Flags Types | Cc]
    19 SubroutineType NEVER 0 [Flags Types]
    20 CompileUnit 7 0 [{AnyLanguage} File Producer IsOptimized Flags RuntimeVersion SplitDebugFilename
        EmissionKind Enums RetainedTypes {Reversed} Globals Imports | DwoId | Macros | SplitDebugInlining
        | DebugInfoForProfiling | NameTableKind | RangesBaseAddress | Sysroot Sdk | SourceLanguageVersion]
    21 Subprogram 8 6 [Scope Name LinkageName File Line Type ScopeLine ContainingType SpFlags VirtualIndex
        Flags Unit TemplateParams Declaration RetainedNodes ThisAdjustment ThrownTypes | Annotations
        | TargetFuncName | KeyInstructions]
    21 Subprogram 7 2 [Scope Name LinkageName File Line Type {LOCAL} {DEFINITION} ScopeLine ContainingType
        {VIRTUALITY} VirtualIndex Flags {OPTIMIZED} Unit TemplateParams Declaration RetainedNodes
        | ThisAdjustment | ThrownTypes]
    21 Subprogram NEVER 0 [Scope Name LinkageName File Line Type {LOCAL} {DEFINITION} ScopeLine ContainingType
        {VIRTUALITY} VirtualIndex Flags {OPTIMIZED} {Reversed} TemplateParams Declaration RetainedNodes]
    21 Subprogram NEVER 0 [Scope Name LinkageName File Line Type {LOCAL} {DEFINITION} ScopeLine ContainingType
        {VIRTUALITY} VirtualIndex Flags {OPTIMIZED} TemplateParams Declaration RetainedNodes]
    22 LexicalBlock 7 0 [Scope File Line Column]
    23 LexicalBlockFile 7 0 [Scope File Discriminator]
    24 Namespace NEVER 0 [Scope _ Name _]
    24 Namespace 7 0 [Scope Name]
    25 TemplateTypeParameter 7 0 [Name Type | Defaulted]
    26 TemplateValueParameter 11 0 [Tag Name Type Defaulted Value]
    26 TemplateValueParameter 7 0 [Tag Name Type Value]
    27 GlobalVariable 8 4 [Scope Name LinkageName File Line Type IsLocal IsDefinition Declaration
        TemplateParams Align | Annotations]
    27 GlobalVariable 7 2 [Scope Name LinkageName File Line Type IsLocal IsDefinition _ Declaration Align]
    27 GlobalVariable NEVER 0 [Scope Name LinkageName File Line Type IsLocal IsDefinition {Reversed}
        Declaration | Align]
    28 LocalVariable 7 2 [Scope Name File Line Type Arg Flags Align | Annotations]
    28 LocalVariable NEVER 0 [_ Scope Name File Line Type Arg Flags]
    28 LocalVariable NEVER 0 [Scope Name File Line Type Arg Flags]
    30 ObjCProperty 7 0 [Name File Line Setter Getter Attributes Type]
    31 ImportedEntity 7 0 [Tag Scope Entity Line Name File | Elements]
    31 ImportedEntity NEVER 0 [Tag Scope Entity _ Name]
    32 Module 11 0 [File Scope Name ConfigMacros IncludePath Apinotes Line | IsDecl]
    32 Module 7 0 [Scope Name ConfigMacros IncludePath Apinotes]
    32 Module NEVER 0 [Scope Name ConfigMacros IncludePath]
    33 Macro 7 0 [Type Line Name Value]
    34 MacroFile 7 0 [Type Line File Nodes]
    37 GlobalVariableExpression 7 0 [Var Expr]
    40 Label 7 0 [Scope Name File Line | Column {Unless(CoroSuspendIdx, u64::MAX)}]
    41 StringType 14 0 [Tag Name StringLength StringLengthExpression StringLocationExpression Size Align Encoding]
    41 StringType 7 0 [Tag Name StringLength StringLengthExpression Size Align Encoding]
    44 CommonBlock 7 0 [Scope Declaration Name File Line]
    45 GenericSubrange 7 0 [Count LowerBound UpperBound Stride]
    47 AssignId 7 0 []
    48 SubrangeType 7 0 [Name File Line Scope Size Align Flags BaseType LowerBound UpperBound Stride Bias]
    49 FixedPointType 7 0 [Tag Name Size Align Encoding Flags Kind Factor {Counted(Numerator)} {Counted(Denominator)}]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_are_sorted_and_name_fields_of_their_kinds() {
        assert!(LAYOUTS.is_sorted_by_key(|layout| layout.code));
        for layout in LAYOUTS {
            for slot in layout.slots {
                assert!(
                    !matches!(*slot, Slot::Of(field) if layout.kind.position(field).is_none()),
                    "{slot:?}"
                );
            }
        }
    }
}
