//! The fields of each kind of debug-info node: one table for readers, writers and passes.

use super::dwarf::{self, Vocabulary, tag};

keywords! {
    /// The name of a field, in any kind of node. The last few occur only in older text.
    pub enum Field {
        Line = "line", Column = "column", Scope = "scope", InlinedAt = "inlinedAt",
        IsImplicitCode = "isImplicitCode", AtomGroup = "atomGroup", AtomRank = "atomRank", Var = "var",
        Expr = "expr", Tag = "tag", Header = "header", Count = "count", LowerBound = "lowerBound",
        UpperBound = "upperBound", Stride = "stride", Name = "name", Value = "value",
        IsUnsigned = "isUnsigned", Size = "size", Align = "align", DataSize = "dataSize",
        Encoding = "encoding", NumExtraInhabitants = "num_extra_inhabitants", Flags = "flags",
        Kind = "kind", Factor = "factor", Numerator = "numerator", Denominator = "denominator",
        StringLength = "stringLength", StringLengthExpression = "stringLengthExpression",
        StringLocationExpression = "stringLocationExpression", File = "file", BaseType = "baseType",
        Offset = "offset", ExtraData = "extraData", DwarfAddressSpace = "dwarfAddressSpace",
        Annotations = "annotations", PtrAuthKey = "ptrAuthKey",
        PtrAuthIsAddressDiscriminated = "ptrAuthIsAddressDiscriminated",
        PtrAuthExtraDiscriminator = "ptrAuthExtraDiscriminator", PtrAuthIsaPointer = "ptrAuthIsaPointer",
        PtrAuthAuthenticatesNullValues = "ptrAuthAuthenticatesNullValues", Bias = "bias",
        Elements = "elements", RuntimeLang = "runtimeLang", VtableHolder = "vtableHolder",
        TemplateParams = "templateParams", Identifier = "identifier", Discriminator = "discriminator",
        DataLocation = "dataLocation", Associated = "associated", Allocated = "allocated", Rank = "rank",
        Specification = "specification", EnumKind = "enumKind", BitStride = "bitStride", Cc = "cc",
        Types = "types", Filename = "filename", Directory = "directory", ChecksumKind = "checksumkind",
        Checksum = "checksum", Source = "source", Language = "language",
        SourceLanguageName = "sourceLanguageName", SourceLanguageVersion = "sourceLanguageVersion",
        Producer = "producer", IsOptimized = "isOptimized", RuntimeVersion = "runtimeVersion",
        SplitDebugFilename = "splitDebugFilename", EmissionKind = "emissionKind", Enums = "enums",
        RetainedTypes = "retainedTypes", Globals = "globals", Imports = "imports", Macros = "macros",
        DwoId = "dwoId", SplitDebugInlining = "splitDebugInlining",
        DebugInfoForProfiling = "debugInfoForProfiling", NameTableKind = "nameTableKind",
        RangesBaseAddress = "rangesBaseAddress", Sysroot = "sysroot", Sdk = "sdk",
        LinkageName = "linkageName", Type = "type", ScopeLine = "scopeLine",
        ContainingType = "containingType", VirtualIndex = "virtualIndex", ThisAdjustment = "thisAdjustment",
        SpFlags = "spFlags", Unit = "unit", Declaration = "declaration", RetainedNodes = "retainedNodes",
        ThrownTypes = "thrownTypes", TargetFuncName = "targetFuncName", KeyInstructions = "keyInstructions",
        ExportSymbols = "exportSymbols", Nodes = "nodes", ConfigMacros = "configMacros",
        IncludePath = "includePath", Apinotes = "apinotes", IsDecl = "isDecl", Defaulted = "defaulted",
        IsLocal = "isLocal", IsDefinition = "isDefinition", Arg = "arg", IsArtificial = "isArtificial",
        CoroSuspendIdx = "coroSuspendIdx", Setter = "setter", Getter = "getter", Attributes = "attributes",
        Entity = "entity", Virtuality = "virtuality", Variables = "variables", Function = "function",
        Subprograms = "subprograms", Variable = "variable", Isysroot = "isysroot",
        GnuPubnames = "gnuPubnames", Operands = "operands",
    }
}

/// What a field holds. A number is null when it is zero, unless its type says otherwise.
#[derive(Clone, Copy)]
pub enum FieldType {
    /// Any metadata, or null.
    Reference,
    /// A string; null for the empty one.
    Str,
    /// A string that may be present and empty.
    Text,
    Bool,
    /// A number up to this one.
    Unsigned(u64),
    /// The bits of an `i64`.
    Signed,
    /// A number of 32 bits that may be present and zero.
    Optional,
    /// A number that is written by name if it has one.
    Named(&'static Vocabulary),
    /// A [`dwarf::ENUM_KINDS`] number that may be present and zero.
    EnumKind,
    /// Names joined by `|`.
    Bits(&'static Vocabulary),
    /// A number or a node.
    Size,
    /// An `i64` constant, written as a bare number, or a node.
    Bound,
    /// A node; an expression that only pushes a constant is written as that number.
    ExpressionBound,
    /// An integer constant wide enough to be read as signed.
    BigInt,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Presence: u8 {
        /// Printed even when it has its default value.
        const SHOWN = 1;
        /// Text must give it.
        const WRITTEN = 2;
        const REQUIRED = 3;
        /// Required, and never null.
        const NON_NULL = 7;
    }
}

pub struct FieldSpec {
    pub field: Field,
    pub ty: FieldType,
    pub default: u32,
    pub presence: Presence,
}

use FieldType::*;
const U8: FieldType = Unsigned(u8::MAX as u64);
const U16: FieldType = Unsigned(u16::MAX as u64);
const U32: FieldType = Unsigned(u32::MAX as u64);
const U64: FieldType = Unsigned(u64::MAX);
const TAG: FieldType = Named(&dwarf::TAGS);
const ENCODING: FieldType = Named(&dwarf::ENCODINGS);
const LANGUAGE: FieldType = Named(&dwarf::LANGUAGES);
const LANGUAGE_NAME: FieldType = Named(&dwarf::LANGUAGE_NAMES);
const CONVENTION: FieldType = Named(&dwarf::CONVENTIONS);
const MACRO: FieldType = Named(&dwarf::MACROS);
const CHECKSUM: FieldType = Named(&dwarf::CHECKSUMS);
const EMISSION: FieldType = Named(&dwarf::EMISSION_KINDS);
const NAME_TABLE: FieldType = Named(&dwarf::NAME_TABLES);
const FIXED_POINT: FieldType = Named(&dwarf::FIXED_POINT_KINDS);
const FLAGS: FieldType = Bits(&dwarf::FLAGS);
const SP_FLAGS: FieldType = Bits(&dwarf::SUBPROGRAM_FLAGS);

/// Each entry: the fields in printed order, then those that can hold nodes, in the order in which
/// those nodes are numbered.
macro_rules! schema {
    ($($(#[$doc:meta])* $kind:ident $text:literal {
        $($field:ident: $ty:ident $(= $default:expr)? $(=> $presence:ident)?),*
    } [$($reference:ident)*])*) => {
        keywords! {
            pub enum NodeKind { $($(#[$doc])* $kind = $text),* }
        }

        static FIELDS: [&[FieldSpec]; NodeKind::COUNT] = [$(&[$(FieldSpec {
            field: Field::$field,
            ty: $ty,
            default: [0, $($default,)?][[0, $($default,)?].len() - 1],
            presence: Presence::empty()$(.union(Presence::$presence))?,
        }),*]),*];

        static REFERENCES: [&[Field]; NodeKind::COUNT] = [$(&[$(Field::$reference),*]),*];
    };
}

schema! {
    /// `!{...}`: any number of operands, and no fields.
    Tuple "" {} []
    /// Its operands are numbers: see [`super::expression`].
    Expression "DIExpression" {} []
    AssignId "DIAssignID" {} []
    Location "DILocation" {
        Line: U32 => SHOWN, Column: U16, Scope: Reference => NON_NULL, InlinedAt: Reference,
        IsImplicitCode: Bool, AtomGroup: U64, AtomRank: U8
    } [Scope InlinedAt]
    GlobalVariableExpression "DIGlobalVariableExpression" {
        Var: Reference => WRITTEN, Expr: Reference => WRITTEN
    } [Var Expr]
    /// Any number of operands follow its two fields.
    Generic "GenericDINode" {
        Tag: TAG => REQUIRED, Header: Str
    } []
    Subrange "DISubrange" {
        Count: Bound, LowerBound: Bound, UpperBound: Bound, Stride: Bound
    } [Count LowerBound UpperBound Stride]
    GenericSubrange "DIGenericSubrange" {
        Count: ExpressionBound, LowerBound: ExpressionBound, UpperBound: ExpressionBound,
        Stride: ExpressionBound
    } [Count LowerBound UpperBound Stride]
    Enumerator "DIEnumerator" {
        Name: Str => REQUIRED, Value: BigInt => REQUIRED, IsUnsigned: Bool
    } []
    BasicType "DIBasicType" {
        Tag: TAG = tag::BASE_TYPE, Name: Str, Size: Size, Align: U32, DataSize: U32, Encoding: ENCODING,
        NumExtraInhabitants: U32, Flags: FLAGS
    } [Size]
    FixedPointType "DIFixedPointType" {
        Tag: TAG = tag::BASE_TYPE, Name: Str, Size: Size, Align: U32, Encoding: ENCODING, Flags: FLAGS,
        Kind: FIXED_POINT => SHOWN, Factor: Signed, Numerator: BigInt, Denominator: BigInt
    } [Size]
    StringType "DIStringType" {
        Tag: TAG = tag::STRING_TYPE, Name: Str, StringLength: Reference, StringLengthExpression: Reference,
        StringLocationExpression: Reference, Size: Size, Align: U32, Encoding: ENCODING
    } [Size StringLength StringLengthExpression StringLocationExpression]
    DerivedType "DIDerivedType" {
        Tag: TAG => REQUIRED, Name: Str, Scope: Reference, File: Reference, Line: U32,
        BaseType: Reference => REQUIRED, Size: Size, Align: U32, Offset: Size, Flags: FLAGS,
        ExtraData: Reference, DwarfAddressSpace: Optional, Annotations: Reference, PtrAuthKey: U8,
        PtrAuthIsAddressDiscriminated: Bool, PtrAuthExtraDiscriminator: U16, PtrAuthIsaPointer: Bool,
        PtrAuthAuthenticatesNullValues: Bool
    } [File Scope Size Offset BaseType ExtraData Annotations]
    SubrangeType "DISubrangeType" {
        Name: Str, Scope: Reference, File: Reference, Line: U32, Size: Size, Align: U32, Flags: FLAGS,
        BaseType: Reference => SHOWN, LowerBound: Bound, UpperBound: Bound, Stride: Bound, Bias: Bound
    } [File Scope Size BaseType LowerBound UpperBound Stride Bias]
    CompositeType "DICompositeType" {
        Tag: TAG => REQUIRED, Name: Str, Scope: Reference, File: Reference, Line: U32, BaseType: Reference,
        Size: Size, Align: U32, Offset: Size, NumExtraInhabitants: U32, Flags: FLAGS, Elements: Reference,
        RuntimeLang: LANGUAGE, VtableHolder: Reference, TemplateParams: Reference, Identifier: Str,
        Discriminator: Reference, DataLocation: Reference, Associated: Reference, Allocated: Reference,
        Rank: Bound, Annotations: Reference, Specification: Reference, EnumKind: EnumKind,
        BitStride: Reference
    } [File Scope Size Offset BaseType Elements VtableHolder TemplateParams Discriminator DataLocation
        Associated Allocated Rank Annotations Specification BitStride]
    SubroutineType "DISubroutineType" {
        Flags: FLAGS, Cc: CONVENTION, Types: Reference => REQUIRED
    } [Types]
    File "DIFile" {
        Filename: Str => REQUIRED, Directory: Str => REQUIRED, ChecksumKind: CHECKSUM, Checksum: Str,
        Source: Text
    } []
    CompileUnit "DICompileUnit" {
        Language: LANGUAGE, SourceLanguageName: LANGUAGE_NAME, SourceLanguageVersion: U32,
        File: Reference => NON_NULL, Producer: Str, IsOptimized: Bool => SHOWN, Flags: Str,
        RuntimeVersion: U32 => SHOWN, SplitDebugFilename: Str, EmissionKind: EMISSION => SHOWN,
        Enums: Reference, RetainedTypes: Reference, Globals: Reference, Imports: Reference,
        Macros: Reference, DwoId: U64, SplitDebugInlining: Bool = 1, DebugInfoForProfiling: Bool,
        NameTableKind: NAME_TABLE, RangesBaseAddress: Bool, Sysroot: Str, Sdk: Str
    } [File Enums RetainedTypes Globals Imports Macros]
    Subprogram "DISubprogram" {
        Name: Str, LinkageName: Str, Scope: Reference => SHOWN, File: Reference, Line: U32, Type: Reference,
        ScopeLine: U32, ContainingType: Reference, VirtualIndex: U32, ThisAdjustment: Signed, Flags: FLAGS,
        SpFlags: SP_FLAGS => SHOWN, Unit: Reference, TemplateParams: Reference, Declaration: Reference,
        RetainedNodes: Reference, ThrownTypes: Reference, Annotations: Reference, TargetFuncName: Str,
        KeyInstructions: Bool
    } [File Scope Type Unit Declaration RetainedNodes ContainingType TemplateParams ThrownTypes
        Annotations]
    LexicalBlock "DILexicalBlock" {
        Scope: Reference => NON_NULL, File: Reference, Line: U32, Column: U16
    } [File Scope]
    LexicalBlockFile "DILexicalBlockFile" {
        Scope: Reference => NON_NULL, File: Reference, Discriminator: U32 => REQUIRED
    } [File Scope]
    Namespace "DINamespace" {
        Name: Str, Scope: Reference => REQUIRED, ExportSymbols: Bool
    } [Scope]
    CommonBlock "DICommonBlock" {
        Scope: Reference => REQUIRED, Declaration: Reference => SHOWN, Name: Str, File: Reference, Line: U32
    } [Scope Declaration File]
    Macro "DIMacro" {
        Type: MACRO => REQUIRED, Line: U32, Name: Str => WRITTEN, Value: Str
    } []
    MacroFile "DIMacroFile" {
        Type: MACRO = 3, Line: U32, File: Reference => REQUIRED, Nodes: Reference
    } [File Nodes]
    Module "DIModule" {
        Scope: Reference => REQUIRED, Name: Str => WRITTEN, ConfigMacros: Str, IncludePath: Str,
        Apinotes: Str, File: Reference, Line: U32, IsDecl: Bool
    } [File Scope]
    TemplateTypeParameter "DITemplateTypeParameter" {
        Name: Str, Type: Reference => REQUIRED, Defaulted: Bool
    } [Type]
    TemplateValueParameter "DITemplateValueParameter" {
        Tag: TAG = tag::TEMPLATE_VALUE_PARAMETER, Name: Str, Type: Reference, Defaulted: Bool,
        Value: Reference => REQUIRED
    } [Type Value]
    GlobalVariable "DIGlobalVariable" {
        Name: Str, LinkageName: Str, Scope: Reference => SHOWN, File: Reference, Line: U32, Type: Reference,
        IsLocal: Bool => SHOWN, IsDefinition: Bool = 1 => SHOWN, Declaration: Reference,
        TemplateParams: Reference, Align: U32, Annotations: Reference
    } [Scope File Type Declaration TemplateParams Annotations]
    LocalVariable "DILocalVariable" {
        Name: Str, Arg: U16, Scope: Reference => NON_NULL, File: Reference, Line: U32, Type: Reference,
        Flags: FLAGS, Align: U32, Annotations: Reference
    } [Scope File Type Annotations]
    Label "DILabel" {
        Scope: Reference => NON_NULL, Name: Str => WRITTEN, File: Reference => WRITTEN,
        Line: U32 => WRITTEN, Column: U32, IsArtificial: Bool, CoroSuspendIdx: Optional
    } [Scope File]
    ObjCProperty "DIObjCProperty" {
        Name: Str, File: Reference, Line: U32, Setter: Str, Getter: Str, Attributes: U32, Type: Reference
    } [File Type]
    ImportedEntity "DIImportedEntity" {
        Tag: TAG => REQUIRED, Name: Str, Scope: Reference => REQUIRED, Entity: Reference, File: Reference,
        Line: U32, Elements: Reference
    } [Scope Entity File Elements]
}

static POSITIONS: [[u8; Field::COUNT]; NodeKind::COUNT] = {
    let mut positions = [[u8::MAX; Field::COUNT]; NodeKind::COUNT];
    let mut kind = 0;
    while kind < NodeKind::COUNT {
        let mut position = 0;
        while position < FIELDS[kind].len() {
            positions[kind][FIELDS[kind][position].field as usize] = position as u8;
            position += 1;
        }
        kind += 1;
    }
    positions
};

/// Sets of the fields of one kind of node, as bits by position.
#[derive(Clone, Copy)]
pub struct FieldSets {
    /// Text must give them.
    pub written: u32,
    /// They are printed even when they have their default value.
    pub shown: u32,
    /// Their default is not null.
    pub preset: u32,
}

static SETS: [FieldSets; NodeKind::COUNT] = {
    let (mut all, mut kind) = (
        [FieldSets {
            written: 0,
            shown: 0,
            preset: 0,
        }; NodeKind::COUNT],
        0,
    );
    while kind < NodeKind::COUNT {
        let (sets, mut position) = (&mut all[kind], 0);
        while position < FIELDS[kind].len() {
            let spec = &FIELDS[kind][position];
            sets.written |= (spec.presence.contains(Presence::WRITTEN) as u32) << position;
            sets.shown |= (spec.presence.contains(Presence::SHOWN) as u32) << position;
            sets.preset |= ((spec.default != 0) as u32) << position;
            position += 1;
        }
        kind += 1;
    }
    all
};

/// The positions in a set of [`FieldSets`], in order.
#[inline]
pub fn positions(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(position as usize)
    })
}

impl NodeKind {
    #[inline]
    pub fn field_sets(self) -> FieldSets {
        SETS[self as usize]
    }

    #[inline]
    pub fn fields(self) -> &'static [FieldSpec] {
        FIELDS[self as usize]
    }

    /// The fields that can hold nodes, in the order in which a printer numbers those.
    #[inline]
    pub fn references(self) -> &'static [Field] {
        REFERENCES[self as usize]
    }

    /// Which operand holds the field.
    #[inline]
    pub fn position(self, field: Field) -> Option<usize> {
        Some(POSITIONS[self as usize][field as usize])
            .filter(|&position| position != u8::MAX)
            .map(usize::from)
    }

    pub fn is_type(self) -> bool {
        use NodeKind::*;
        matches!(
            self,
            BasicType
                | FixedPointType
                | StringType
                | DerivedType
                | SubrangeType
                | CompositeType
                | SubroutineType
        )
    }

    /// Whether the node is a function or a part of one.
    pub fn is_local_scope(self) -> bool {
        matches!(
            self,
            NodeKind::Subprogram | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile
        )
    }

    pub fn is_scope(self) -> bool {
        use NodeKind::*;
        self.is_type()
            || self.is_local_scope()
            || matches!(self, File | CompileUnit | Namespace | CommonBlock | Module)
    }
}
