//! The attributes and metadata that promise something: one row each, with when it holds.
//!
//! A row need not hold on every input. The checker drops the inputs on which the module breaks a
//! promise, and those on which it only just holds are the ones that find faults. The test
//! `promises` fails if the language has a promise that no module makes.

use super::builder::{Builder, Object, Value};
use super::types::Type;

bitflags::bitflags! {
    /// What a function does, or may do, that an attribute could rule out.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Conduct: u8 {
        const UNWINDS = 1;
        const DIVERGES = 2;
        const RECURSES = 4;
        const FREES = 8;
        const SYNCHRONISES = 16;
        const IS_CONVERGENT = 32;
        /// All that a function without attributes may do.
        const UNKNOWN = 31;
    }
}

/// The attributes of a definition, each with the conduct that it rules out.
pub(super) const FUNCTION_ATTRIBUTES: &[(&str, Conduct)] = &[
    ("nounwind", Conduct::UNWINDS),
    ("willreturn", Conduct::DIVERGES),
    ("norecurse", Conduct::RECURSES),
    ("nofree", Conduct::FREES),
    ("nosync", Conduct::SYNCHRONISES),
    // A loop that may spin is then undefined on just those inputs.
    ("mustprogress", Conduct::empty()),
    // It means nothing on a definition.
    ("nocallback", Conduct::empty()),
];

/// At most one of these, which say how to optimise.
pub(super) const FUNCTION_HINTS: &[&str] = &[
    "",
    "",
    "",
    "",
    "",
    "noinline",
    "noinline",
    "alwaysinline",
    "alwaysinline",
    "optsize",
    "inlinehint",
    "cold",
    "hot",
];

pub(super) const SUBNORMAL_MODES: &[&str] = &[
    r#""denormal-fp-math"="preserve-sign,preserve-sign""#,
    r#""denormal-fp-math"="positive-zero,positive-zero""#,
    r#""denormal-fp-math"="ieee,preserve-sign""#,
    r#""denormal-fp-math"="preserve-sign,ieee""#,
    r#""denormal-fp-math"="dynamic,dynamic""#,
    r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
];

/// What a function does with a pointer parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Any,
    /// It reads through it and does nothing else.
    Source,
    /// It writes through it and does nothing else.
    Sink,
    /// It first writes eight bytes there.
    Initialized,
    Unused,
}

/// The attributes of a pointer parameter. Each reaches 32 bytes.
pub(super) const POINTER_PARAMETERS: &[(&str, Usage)] = &[
    ("noundef", Usage::Any),
    ("nonnull", Usage::Any),
    ("noalias", Usage::Any),
    ("noalias nofree", Usage::Any),
    ("align 4", Usage::Any),
    ("dereferenceable(32)", Usage::Any),
    ("dereferenceable_or_null(32)", Usage::Any),
    ("byval([32 x i8])", Usage::Any),
    (
        "noalias writable dead_on_unwind dereferenceable(32)",
        Usage::Any,
    ),
    ("dead_on_return", Usage::Any),
    ("initializes((0, 8))", Usage::Initialized),
    ("readonly", Usage::Source),
    ("readonly captures(none)", Usage::Source),
    ("readonly byval([32 x i8])", Usage::Source),
    (
        "noalias readonly captures(address, read_provenance) dereferenceable(32)",
        Usage::Source,
    ),
    ("writeonly", Usage::Sink),
    ("writeonly captures(address)", Usage::Sink),
    ("readnone captures(none)", Usage::Unused),
];

/// Attributes for a parameter or a result that is a number. Most inputs keep them.
pub(super) fn number_attributes(ty: Type) -> Vec<String> {
    let mut rows = vec!["noundef".to_owned()];
    if ty.is_int() && (8..=128).contains(&ty.width()) {
        rows.push(format!("range({} -8, 100)", ty.with_lanes(0)));
    }
    if ty.is_float() {
        rows.extend(["nofpclass(nan)", "nofpclass(inf)", "nofpclass(nzero sub)"].map(String::from));
    }
    rows
}

/// A function that is only declared. It takes a number and a pointer, and gives a number.
#[derive(Clone, Copy)]
pub(super) struct External {
    pub(super) name: &'static str,
    pub(super) number: &'static str,
    pub(super) pointer: &'static str,
    pub(super) function: &'static str,
}

impl External {
    const fn new(name: &'static str, pointer: &'static str, function: &'static str) -> External {
        External {
            name,
            number: "",
            pointer,
            function,
        }
    }

    pub(super) fn conduct(self) -> Conduct {
        let mut conduct = Conduct::UNKNOWN;
        for &(attribute, ruled_out) in FUNCTION_ATTRIBUTES {
            if self.function.contains(attribute) {
                conduct.remove(ruled_out);
            }
        }
        conduct.set(Conduct::IS_CONVERGENT, self.function.contains("convergent"));
        conduct
    }
}

pub(super) const EXTERNALS: &[External] = &[
    External::new("anything", "", ""),
    External::new("anything", "", ""),
    External::new("borrow", "captures(none)", ""),
    External::new("inspect", "readonly captures(none)", "nounwind"),
    External::new("leaf", "nofree", "nocallback nofree nosync willreturn"),
    External::new(
        "pure",
        "readnone captures(none)",
        "nounwind willreturn memory(none)",
    ),
    External::new(
        "harmless",
        "readnone",
        "speculatable nocreateundeforpoison nounwind willreturn norecurse memory(none)",
    ),
    External::new("look", "", "nounwind willreturn memory(read)"),
    External::new("wait", "", "memory(read)"),
    External::new("cancel", "captures(none)", "nounwind memory(argmem: read)"),
    External::new("verify", "readnone", "willreturn memory(none)"),
    External::new(
        "update",
        "captures(none)",
        "nounwind willreturn memory(argmem: readwrite)",
    ),
    External::new(
        "fill",
        "writeonly captures(none) initializes((0, 4))",
        "nounwind willreturn memory(argmem: write)",
    ),
    External::new("poll", "readnone", "memory(inaccessiblemem: readwrite)"),
    External::new("barrier", "", "convergent nounwind"),
    External::new(
        "ballot",
        "readnone",
        "convergent nodivergencesource nounwind willreturn memory(none)",
    ),
    External {
        number: "returned",
        ..External::new("echo", "", "nounwind")
    },
];

/// The attributes of a pointer that an unknown function gives. Each reaches 32 bytes.
pub(super) const POINTER_RESULTS: &[&str] = &[
    "dereferenceable(32)",
    "noundef nonnull align 4 dereferenceable(32)",
    "nonnull dereferenceable_or_null(32)",
    "noalias",
];

/// The properties of a loop that ends.
pub(super) const LOOP_PROPERTIES: &[&str] = &[
    r#"!{!"llvm.loop.mustprogress"}"#,
    r#"!{!"llvm.loop.mustprogress"}"#,
    r#"!{!"llvm.loop.unroll.full"}"#,
    r#"!{!"llvm.loop.unroll.enable"}"#,
    r#"!{!"llvm.loop.unroll.disable"}"#,
    r#"!{!"llvm.loop.unroll.count", i32 2}"#,
    r#"!{!"llvm.loop.unroll.count", i32 3}"#,
];

/// The metadata of a load of a pointer that is not null and reaches 16 bytes.
pub(super) const LOADED_POINTER_METADATA: &[&str] = &[
    "!dereferenceable !{i64 16}",
    "!dereferenceable_or_null !{i64 16}",
    "!nonnull !0",
    "!noundef !0",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessKind {
    Load,
    Store,
    Atomic,
}

pub(super) struct Access<'a> {
    pub(super) kind: AccessKind,
    pub(super) ty: Type,
    pub(super) address: &'a Value,
}

impl Access<'_> {
    fn reads_constant(&self) -> bool {
        self.kind == AccessKind::Load && self.address.object == Object::Constant
    }
}

/// Gives the node, if the kind of metadata suits the access.
type AccessRow = fn(&mut Builder, &Access) -> Option<String>;

fn empty_node_if(holds: bool) -> Option<String> {
    holds.then(|| "!0".into())
}

/// The metadata of loads, stores and atomic instructions, apart from type tags and scopes.
const ACCESS_METADATA: &[(&str, AccessRow)] = &[
    ("noundef", |f, access| {
        empty_node_if(access.kind == AccessKind::Load && f.choices.one_in(6))
    }),
    ("range", |f, &Access { kind, ty, .. }| {
        let fits = kind == AccessKind::Load
            && ty.is_scalar_int()
            && ty.width() >= 8
            && f.choices.one_in(6);
        fits.then(|| format!("!{{{ty} {}, {ty} 100}}", f.choices.pick(&[0, 1, -8])))
    }),
    ("invariant.load", |f, access| {
        let may_be_constant =
            access.kind == AccessKind::Load && f.is_source(access.address) && f.choices.one_in(3);
        empty_node_if(access.reads_constant() || may_be_constant)
    }),
    ("invariant.group", |_, access| {
        empty_node_if(access.reads_constant())
    }),
    ("llvm.access.group", |f, access| {
        f.access_group.clone().filter(|_| access.reads_constant())
    }),
    ("nontemporal", |f, access| {
        (access.kind != AccessKind::Atomic && f.choices.one_in(6)).then(|| "!{i32 1}".into())
    }),
    ("captures", |_, access| {
        let stores_pointer = access.kind == AccessKind::Store && access.ty == Type::POINTER;
        stores_pointer.then(|| r#"!{!"address", !"provenance"}"#.into())
    }),
    ("noalias.addrspace", |_, access| {
        (access.kind == AccessKind::Atomic).then(|| "!{i32 7, i32 9}".into())
    }),
];

/// The attachments of an access, each after a comma.
pub(super) fn access_metadata(f: &mut Builder, access: &Access) -> String {
    let mut text = type_tag(f, access).map_or(String::new(), |tag| format!(", !tbaa {tag}"));
    text += &scope_metadata(f, &[access.address]);
    for (kind, row) in ACCESS_METADATA {
        if f.makes_promise()
            && let Some(node) = row(f, access)
        {
            text += &format!(", !{kind} {node}");
        }
    }
    text
}

/// Tags for accesses of four bytes: a scalar, two fields of that type, another scalar, and bytes.
pub(super) const TYPE_TAGS: [&str; 5] = ["!6", "!{!9, !3, i64 0}", "!{!9, !3, i64 4}", "!7", "!5"];

/// The tag goes by the size, so it holds unless accesses of two sizes meet.
fn type_tag(f: &mut Builder, access: &Access) -> Option<&'static str> {
    if !f.module.has_type_tags || f.choices.one_in(4) {
        return None;
    }
    Some(match access.ty.bytes() {
        _ if access.reads_constant() && f.choices.one_in(2) => "!{!3, !3, i64 0, i64 1}",
        1 => "!5",
        2 | 4 if f.choices.one_in(4) => TYPE_TAGS[1],
        2 | 4 => "!6",
        _ => "!7",
    })
}

/// The attachments of a copy or a fill of this many bytes.
pub(super) fn bulk_metadata(f: &mut Builder, pointers: &[&Value], length: &str) -> String {
    let tags = match length {
        _ if !f.module.has_type_tags || f.choices.one_in(2) => "",
        "8" if pointers.len() == 2 => ", !tbaa.struct !{i64 0, i64 4, !6, i64 4, i64 4, !6}",
        "16" if pointers.len() == 2 => {
            ", !tbaa.struct !{i64 0, i64 4, !6, i64 4, i64 4, !5, i64 8, i64 8, !7}"
        }
        "4" => ", !tbaa !6",
        _ => ", !tbaa !5",
    };
    tags.to_owned() + &scope_metadata(f, pointers)
}

/// The alias scopes of a function: one for each kind of object that its pointers lead to.
pub(super) fn declare_scopes(f: &mut Builder) {
    if !f.module.has_scopes {
        return;
    }
    let domain = f.module.distinct_node(&[]);
    let mut objects = vec![Object::Local, Object::Global];
    objects.extend(
        f.signature
            .params()
            .map(|param| param.object)
            .filter(|object| matches!(object, Object::Parameter(_))),
    );
    let are_declared = f.choices.one_in(2);
    for object in objects {
        let scope = f.module.distinct_node(&[&domain]);
        if are_declared {
            declare_scope(f, &scope);
        }
        f.alias_scopes.push((object, scope));
    }
}

pub(super) fn declare_scope(f: &mut Builder, scope: &str) {
    f.line(format_args!(
        "call void @llvm.experimental.noalias.scope.decl(metadata !{{{scope}}})"
    ));
}

/// Says that an instruction is in the scopes of what these pointers lead to, and in no others.
pub(super) fn scope_metadata(f: &mut Builder, pointers: &[&Value]) -> String {
    if f.alias_scopes.is_empty()
        || pointers
            .iter()
            .any(|pointer| pointer.object == Object::Unknown)
    {
        return String::new();
    }
    let mut text = String::new();
    for (kind, wants_own) in [("alias.scope", true), ("noalias", false)] {
        let is_own = |object: &Object| pointers.iter().any(|pointer| pointer.object == *object);
        let scopes = f
            .alias_scopes
            .iter()
            .filter(|(object, _)| is_own(object) == wants_own);
        let scopes: Vec<_> = scopes.map(|(_, scope)| scope.as_str()).collect();
        if !scopes.is_empty() && !f.choices.one_in(4) {
            text += &format!(", !{kind} !{{{}}}", scopes.join(", "));
        }
    }
    text
}
