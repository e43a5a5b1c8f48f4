//! The top level of a module.

use planish_ir::{
    Attr, AttrSet, ComdatKind, Function, FunctionRef, Global, GlobalId, GlobalKind, HashSet,
    Linkage, Md, MdKind, Sanitizer, Symbol, TlsModel, Value, Variable, Visibility,
};
use smallvec::SmallVec;

use super::attributes::put_convention;
use super::body::{BodyPrinter, Scratch};
use super::buffer::Buffer;
use super::types::put_address_space;
use super::{Printer, separated};

pub(super) fn sorted_attachments(global: &Global) -> SmallVec<[(MdKind, Md); 8]> {
    let mut attachments = SmallVec::<[_; 8]>::from_slice(&global.metadata);
    attachments.sort_by_key(|attachment| attachment.0.rank());
    attachments
}

impl Printer<'_> {
    /// All that comes before the first global.
    pub(super) fn header(&self, out: &mut Vec<u8>) {
        let module = self.module;
        let mut line = |start: &str, text: &[u8]| {
            out.put(start);
            out.put_quoted(text);
            out.push(b'\n');
        };
        let facts = [
            ("source_filename = ", &module.source_filename[..]),
            ("target datalayout = ", module.layout().text().as_bytes()),
            ("target triple = ", module.triple.text().as_bytes()),
        ];
        facts
            .into_iter()
            .filter(|fact| !fact.1.is_empty())
            .for_each(|(start, text)| line(start, text));
        for (index, text) in module
            .inline_asm
            .split_inclusive(|&byte| byte == b'\n')
            .enumerate()
        {
            line(
                if index == 0 {
                    "\nmodule asm "
                } else {
                    "module asm "
                },
                text.strip_suffix(b"\n").unwrap_or(text),
            );
        }
        let (numbered, named): (Vec<_>, Vec<_>) = self
            .numbering
            .structs
            .iter()
            .partition(|ty| self.numbering.struct_numbers.contains_key(ty));
        out.put(if self.numbering.structs.is_empty() {
            ""
        } else {
            "\n"
        });
        for &ty in numbered.into_iter().chain(named) {
            self.ty(out, ty);
            out.put(" = type ");
            match module.as_struct(ty) {
                Some(body) => self.struct_body(out, body),
                None => out.put("opaque"),
            }
            out.push(b'\n');
        }
        let [variables, .., functions] = module.globals_by_kind();
        let mut seen = HashSet::default();
        for comdat in functions
            .iter()
            .chain(&variables)
            .filter_map(|&id| module.global(id).comdat)
            .filter(|comdat| seen.insert(comdat.name))
        {
            out.put("\n$");
            out.put_name(module.text(comdat.name));
            let is_renamed = comdat.kind == ComdatKind::NoDeduplicate && self.release.predates(13);
            [
                " = comdat ",
                if is_renamed {
                    "noduplicates"
                } else {
                    comdat.kind.name()
                },
                "\n",
            ]
            .into_iter()
            .for_each(|text| out.put(text));
        }
    }

    /// All that comes between the last function and the first numbered node.
    pub(super) fn trailer(&self, out: &mut Vec<u8>) {
        out.put(if self.numbering.groups.is_empty() {
            ""
        } else {
            "\n"
        });
        self.numbering
            .groups
            .iter()
            .for_each(|&set| self.group_definition(out, set));
        out.put(if self.module.all_named_metadata().is_empty() {
            ""
        } else {
            "\n"
        });
        self.module
            .all_named_metadata()
            .iter()
            .for_each(|list| self.list_definition(out, list));
        out.put(if self.numbering.nodes.is_empty() {
            ""
        } else {
            "\n"
        });
    }

    pub(super) fn group_definition(&self, out: &mut Vec<u8>, set: AttrSet) {
        out.put("attributes #");
        out.put_unsigned(self.numbering.group_numbers[set.index()].into());
        out.put(" = {");
        self.keyword_attributes(out, set, true);
        self.string_attributes(out, set);
        out.put(" }\n");
    }

    pub(super) fn list_definition(&self, out: &mut Vec<u8>, (name, nodes): &(Symbol, Vec<Md>)) {
        out.push(b'!');
        out.put_metadata_name(self.module.text(*name));
        out.put(" = !");
        self.operand_list(out, nodes);
        out.push(b'\n');
    }

    pub(super) fn global(&self, out: &mut Vec<u8>, id: GlobalId, scratch: &mut Scratch) {
        let global = self.module.global(id);
        if global.as_function().is_some() {
            return self.function(
                out,
                id,
                self.program.and_then(|program| program.function(id)),
                scratch,
            );
        }
        self.global_name(out, id);
        out.put(
            if global.is_declaration() && global.linkage == Linkage::External {
                " = external"
            } else {
                " ="
            },
        );
        put_linkage(out, global);
        out.push(b' ');
        match global.thread_local {
            Some(TlsModel::General) => out.put("thread_local "),
            Some(model) => ["thread_local(", model.name(), ") "]
                .into_iter()
                .for_each(|text| out.put(text)),
            None => {}
        }
        out.put_word(global.unnamed_addr.map_or("", |unnamed| unnamed.name()));
        match global.kind {
            GlobalKind::Variable(ref variable) => self.variable(out, global, variable),
            GlobalKind::Alias(target) => self.alias(out, "alias ", global, target),
            GlobalKind::IFunc(resolver) => self.alias(out, "ifunc ", global, resolver),
            GlobalKind::Function(_) | GlobalKind::Absent => {}
        }
        out.push(b'\n');
    }

    fn property(&self, out: &mut Vec<u8>, start: &str, text: Option<Symbol>) {
        if let Some(text) = text {
            out.put(start);
            out.put_quoted(self.module.text(text));
        }
    }

    fn comdat_and_alignment(&self, out: &mut Vec<u8>, separator: &str, global: &Global) {
        if let Some(comdat) = global.comdat {
            [separator, "comdat"]
                .into_iter()
                .for_each(|text| out.put(text));
            if Some(comdat.name) != global.name() {
                out.put("($");
                out.put_name(self.module.text(comdat.name));
                out.push(b')');
            }
        }
        if let Some(align) = global.align {
            [separator, "align "]
                .into_iter()
                .for_each(|text| out.put(text));
            out.put_unsigned(align.bytes());
        }
    }

    fn variable(&self, out: &mut Vec<u8>, global: &Global, variable: &Variable) {
        if global.address_space != 0 {
            put_address_space(out, "", global.address_space);
            out.push(b' ');
        }
        out.put(if variable.externally_initialized {
            "externally_initialized "
        } else {
            ""
        });
        out.put(if variable.constant {
            "constant "
        } else {
            "global "
        });
        match variable.initializer {
            Some(initializer) => self.typed_constant(out, initializer),
            None => self.ty(out, global.value_type),
        }
        self.property(out, ", section ", global.section);
        self.property(out, ", partition ", global.partition);
        if let Some(model) = variable.code_model {
            out.put(", code_model ");
            out.put_quoted(model.name().as_bytes());
        }
        for sanitizer in Sanitizer::ALL
            .into_iter()
            .filter(|&sanitizer| variable.sanitizers[sanitizer as usize])
        {
            [", ", sanitizer.name()]
                .into_iter()
                .for_each(|text| out.put(text));
        }
        self.comdat_and_alignment(out, ", ", global);
        self.attachments(out, ", ", &sorted_attachments(global));
        self.group_reference(out, variable.attributes);
    }

    fn alias(&self, out: &mut Vec<u8>, keyword: &str, global: &Global, target: Value) {
        out.put(keyword);
        self.ty(out, global.value_type);
        out.put(", ");
        if self.module.as_expression(target).is_some() {
            self.constant(out, target)
        } else {
            self.typed_constant(out, target)
        }
        self.property(out, ", partition ", global.partition);
        self.attachments(out, ", ", &sorted_attachments(global));
    }

    pub(super) fn function(
        &self,
        out: &mut Vec<u8>,
        id: GlobalId,
        f: Option<FunctionRef>,
        scratch: &mut Scratch,
    ) {
        let (module, global) = (self.module, self.module.global(id));
        let function = global.as_function().expect("a function");
        let (signature, attributes) = (module.signature(global.value_type), function.attributes);
        let body = f.map(|f| BodyPrinter::new(self, f, scratch));
        out.push(b'\n');
        if module.attrs(attributes.function).has_any(&Attr::ALL) {
            out.put("; Function Attrs:");
            self.function_comments
                .put(out, attributes.function.index(), |out| {
                    self.keyword_attributes(out, attributes.function, false)
                });
            out.push(b'\n');
        }
        out.put(if body.is_some() { "define" } else { "declare" });
        if body.is_none() {
            self.attachments(out, " ", &sorted_attachments(global));
        }
        put_linkage(out, global);
        put_convention(out, function.convention);
        self.value_attributes(out, attributes.result);
        out.push(b' ');
        self.ty(out, signature.result);
        out.push(b' ');
        self.global_name(out, id);
        out.push(b'(');
        separated(
            out,
            ", ",
            signature.params.iter().enumerate(),
            |out, (index, &ty)| {
                self.ty(out, ty);
                self.value_attributes(out, module.param_set(attributes.params, index));
                let param = planish_ir::InstId::from_u32(index as u32);
                // Before LLVM 10, the number of a parameter was not written.
                let is_shown =
                    |f: FunctionRef| !self.release.predates(10) || !f.inst_name(param).is_empty();
                if let Some(body) = body.as_ref().filter(|_| f.is_some_and(is_shown)) {
                    out.push(b' ');
                    body.value(out, param.into());
                }
            },
        );
        if signature.variadic {
            out.put(if signature.params.is_empty() {
                "..."
            } else {
                ", ..."
            });
        }
        out.push(b')');
        self.function_properties(out, global, function);
        match body {
            Some(body) => {
                self.attachments(out, " ", &sorted_attachments(global));
                body.blocks(out);
            }
            None => out.push(b'\n'),
        }
    }

    fn function_properties(&self, out: &mut Vec<u8>, global: &Global, function: &Function) {
        if let Some(unnamed) = global.unnamed_addr {
            out.push(b' ');
            out.put(unnamed.name());
        }
        if global.address_space != 0 || self.module.layout().program_space != 0 {
            put_address_space(out, " ", global.address_space);
        }
        self.group_reference(out, function.attributes.function);
        self.property(out, " section ", global.section);
        self.property(out, " partition ", global.partition);
        self.comdat_and_alignment(out, " ", global);
        self.property(out, " gc ", function.gc);
        for (keyword, data) in [
            (" prefix ", function.prefix),
            (" prologue ", function.prologue),
            (" personality ", function.personality),
        ] {
            if let Some(data) = data {
                out.put(keyword);
                self.typed_constant(out, data);
            }
        }
    }
}

/// The linkage and the words that follow it, each with a space before it.
fn put_linkage(out: &mut Vec<u8>, global: &Global) {
    let words = [
        (global.linkage != Linkage::External).then(|| global.linkage.name()),
        (global.dso_local && !global.is_implicitly_dso_local()).then_some("dso_local"),
        (global.visibility != Visibility::Default).then(|| global.visibility.name()),
        global.dll_storage.map(|storage| storage.name()),
    ];
    for word in words.into_iter().flatten() {
        out.push(b' ');
        out.put(word);
    }
}
