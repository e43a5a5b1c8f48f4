//! The generator makes every promise that the language has. What it never writes, no other test
//! sees.

use std::collections::BTreeSet;

use libtest_mimic::Failed;
use planish_ir::{Attr, AttrUse, Attributes, Code, Flags, MdKind, Module, Opcode, Program};

const MODULES: u64 = 5000;

/// The kinds of metadata on instructions that promise something, or that passes must merge.
const METADATA: [MdKind; 22] = [
    MdKind::ACCESS_GROUP,
    MdKind::ALIAS_SCOPE,
    MdKind::ALIGN,
    MdKind::CALLEES,
    MdKind::CAPTURES,
    MdKind::DEREFERENCEABLE,
    MdKind::DEREFERENCEABLE_OR_NULL,
    MdKind::FPMATH,
    MdKind::INVARIANT_GROUP,
    MdKind::INVARIANT_LOAD,
    MdKind::LOOP,
    MdKind::NOALIAS,
    MdKind::NOALIAS_ADDRSPACE,
    MdKind::NOFREE,
    MdKind::NONNULL,
    MdKind::NONTEMPORAL,
    MdKind::NOUNDEF,
    MdKind::PROF,
    MdKind::RANGE,
    MdKind::TBAA,
    MdKind::TBAA_STRUCT,
    MdKind::UNPREDICTABLE,
];

/// The attributes that promise something, and two that forbid what passes would otherwise do.
#[rustfmt::skip]
const ATTRIBUTES: &[Attr] = {
    use Attr::*;
    &[
        Align, AllocAlign, AllocKind, AllocPtr, AllocSize, Captures, Cold, DeadOnReturn, DeadOnUnwind,
        Dereferenceable, DereferenceableOrNull, Hot, Initializes, InlineHint, Memory, MustProgress, NoAlias,
        NoCallback, NoCreateUndefOrPoison, NoDivergenceSource, NoFpClass, NoFree, NoRecurse, NoReturn, NoSync,
        NoUndef, NoUnwind, NonNull, Range, ReadNone, ReadOnly, Returned, Speculatable, WillReturn, Writable,
        WriteOnly, Convergent, ReturnsTwice,
    ]
};

const PLACES: [(AttrUse, &str); 3] = [
    (AttrUse::FUNCTION, "function"),
    (AttrUse::PARAM, "parameter"),
    (AttrUse::RESULT, "result"),
];

/// A name for each promise in some place, such as `nsw on add`.
#[derive(Default)]
struct Promises(BTreeSet<String>);

impl Promises {
    fn of_the_language() -> Promises {
        let (mut all, module) = (Promises::default(), Module::default());
        for &kind in ATTRIBUTES {
            for (_, place) in PLACES
                .iter()
                .filter(|(usage, _)| kind.usage().contains(*usage))
            {
                all.add_attribute(kind, place);
            }
        }
        for kind in METADATA {
            all.add_metadata(&module, kind);
        }
        for &opcode in Opcode::ALL.iter() {
            all.add_flags(opcode, opcode.allowed_flags());
        }
        all
    }

    fn add_attribute(&mut self, kind: Attr, place: &str) {
        self.0.insert(format!("{} on a {place}", kind.name()));
    }

    fn add_metadata(&mut self, module: &Module, kind: MdKind) {
        self.0
            .insert(format!("!{}", module.md_kind_name(kind).escape_ascii()));
    }

    fn add_flags(&mut self, opcode: Opcode, flags: Flags) {
        for (name, _) in flags.iter_names() {
            self.0
                .insert(format!("{} on {}", name.to_lowercase(), opcode.name()));
        }
    }

    fn add_attributes(&mut self, module: &Module, attributes: Attributes) {
        let sets = [
            &[attributes.function],
            module.param_sets(attributes.params),
            &[attributes.result],
        ];
        for (sets, (_, place)) in sets.into_iter().zip(PLACES) {
            for (kind, _) in sets.iter().flat_map(|&set| module.attrs(set).iter()) {
                self.add_attribute(kind, place);
            }
        }
    }

    fn add_program(&mut self, program: &Program) {
        let module = &program.module;
        // The reader gives intrinsics their attributes, so those say nothing about the generator.
        for &id in module
            .globals()
            .iter()
            .filter(|&&id| !module.global_name(id).starts_with(b"llvm."))
        {
            if let Some(function) = module.global(id).as_function() {
                self.add_attributes(module, function.attributes);
            }
        }
        for f in program.functions() {
            for inst in f.all_insts() {
                self.add_flags(f.opcode(inst), f.op(inst).flags);
                for &(kind, _) in module.attachments(f.notes(inst).attachments) {
                    self.add_metadata(module, kind);
                }
                if f.opcode(inst).is_call() {
                    self.add_attributes(module, f.call_site(inst).attributes);
                }
            }
        }
    }
}

pub(crate) fn every_promise_is_generated() -> Result<(), Failed> {
    let (wanted, mut seen) = (Promises::of_the_language(), Promises::default());
    for seed in 0..MODULES {
        let text = crate::module(seed);
        let read = planish_text::read(text.as_bytes(), &Default::default())
            .map_err(|fault| fault.cause().to_owned())?;
        seen.add_program(&read.program);
        if seen.0.is_superset(&wanted.0) {
            return Ok(());
        }
    }
    let missing: Vec<_> = wanted.0.difference(&seen.0).map(String::as_str).collect();
    Err(format!("no module has: {}", missing.join(", ")).into())
}
