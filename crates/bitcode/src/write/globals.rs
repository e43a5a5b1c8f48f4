//! The module's own records: its target, and its variables, functions, aliases and ifuncs.

use planish_ir::{Comdat, Function, Global, GlobalKind, HashMap, Symbol, Value, Variable};

use super::numbering::{Listing, Numbering, attributes_of};
use super::stream::Stream;
use crate::format::codes::module as code;
use crate::format::words::{LINKAGES, TLS_MODELS, UNNAMED_ADDRESSES, encode_align};

/// The tables that the records of globals refer to.
#[derive(Default)]
struct Tables {
    sections: Listing<Symbol>,
    collectors: Listing<Symbol>,
    comdats: Listing<Comdat>,
    strings: Vec<u8>,
    offsets: HashMap<Symbol, u64>,
}

/// The operands that the records of all kinds of global have in common, if not in the same order.
struct Common {
    linkage: u64,
    align: u64,
    section: u64,
    visibility: u64,
    thread_local: u64,
    unnamed_addr: u64,
    dll_storage: u64,
    comdat: u64,
    attributes: u64,
    dso_local: u64,
    partition: [u64; 2],
}

impl Numbering<'_> {
    /// Gives the string table.
    pub(super) fn write_globals(&self, stream: &mut Stream) -> Vec<u8> {
        let (module, mut tables) = (self.module, Tables::default());
        let facts = [
            (code::TRIPLE, module.triple.text().as_bytes()),
            (code::DATA_LAYOUT, module.layout().text().as_bytes()),
            (code::ASSEMBLY, &module.inline_asm),
        ];
        facts
            .into_iter()
            .filter(|fact| !fact.1.is_empty())
            .for_each(|(code, text)| stream.text(code, &[], text));
        stream.text(code::SOURCE_FILENAME, &[], &module.source_filename);
        for global in self.globals.iter().map(|&id| module.global(id)) {
            let collector = global.as_function().and_then(|function| function.gc);
            for (code, name, listing) in [
                (code::SECTION, global.section, &mut tables.sections),
                (code::COLLECTOR, collector, &mut tables.collectors),
            ] {
                name.filter(|&name| listing.add(name))
                    .into_iter()
                    .for_each(|name| stream.text(code, &[], module.text(name)));
            }
            if let Some(comdat) = global.comdat.filter(|&comdat| tables.comdats.add(comdat)) {
                let [offset, length] = self.string(&mut tables, Some(comdat.name));
                stream.record(code::COMDAT, &[offset, length, comdat.kind as u64 + 1]);
            }
        }
        let mut record = Vec::new();
        for global in self.globals.iter().map(|&id| module.global(id)) {
            record.clear();
            record.extend(self.string(&mut tables, global.name()));
            record.push(self.types.id(global.value_type));
            let common = self.common(&mut tables, global);
            let code = match global.kind {
                GlobalKind::Variable(ref variable) => {
                    self.variable(&mut record, global, variable, &common)
                }
                GlobalKind::Function(ref function) => self.function(
                    &mut record,
                    global,
                    function,
                    &common,
                    tables.collectors.number(function.gc),
                ),
                _ => self.alias(&mut record, global, &common),
            };
            stream.record(code, &record);
        }
        tables.strings
    }

    /// The offset and the length of a string in the string table.
    fn string(&self, tables: &mut Tables, string: Option<Symbol>) -> [u64; 2] {
        let Some((string, text)) = string.map(|string| (string, self.module.text(string))) else {
            return [0, 0];
        };
        let append = || {
            tables.strings.extend_from_slice(text);
            (tables.strings.len() - text.len()) as u64
        };
        [
            *tables.offsets.entry(string).or_insert_with(append),
            text.len() as u64,
        ]
    }

    fn common(&self, tables: &mut Tables, global: &Global) -> Common {
        Common {
            linkage: LINKAGES.code(global.linkage).map_or(0, u64::from),
            align: encode_align(global.align),
            section: tables.sections.number(global.section),
            visibility: global.visibility as u64,
            thread_local: global
                .thread_local
                .and_then(|model| TLS_MODELS.code(model))
                .map_or(0, u64::from),
            unnamed_addr: global
                .unnamed_addr
                .and_then(|unnamed| UNNAMED_ADDRESSES.code(unnamed))
                .map_or(0, u64::from),
            dll_storage: global.dll_storage.map_or(0, |storage| storage as u64 + 1),
            comdat: tables.comdats.number(global.comdat),
            attributes: self.attribute_lists.position(attributes_of(&global.kind)),
            dso_local: (global.dso_local || global.is_implicitly_dso_local()).into(),
            partition: self.string(tables, global.partition),
        }
    }

    /// Counted from one, with zero for none.
    fn optional_value(&self, value: Option<Value>) -> u64 {
        value.map_or(0, |value| self.global_value(value) + 1)
    }

    fn variable(
        &self,
        record: &mut Vec<u64>,
        global: &Global,
        variable: &Variable,
        common: &Common,
    ) -> u32 {
        let bits = u64::from(global.address_space) << 2 | 2 | u64::from(variable.constant);
        let sanitizers = (0..)
            .zip(variable.sanitizers)
            .map(|(bit, is_set)| u64::from(is_set) << bit)
            .sum();
        record.extend([
            bits,
            self.optional_value(variable.initializer),
            common.linkage,
            common.align,
            common.section,
        ]);
        record.extend([
            common.visibility,
            common.thread_local,
            common.unnamed_addr,
            variable.externally_initialized.into(),
        ]);
        record.extend([
            common.dll_storage,
            common.comdat,
            common.attributes,
            common.dso_local,
        ]);
        record.extend(common.partition);
        record.extend([
            sanitizers,
            variable.code_model.map_or(0, |model| model as u64 + 1),
        ]);
        code::VARIABLE
    }

    fn function(
        &self,
        record: &mut Vec<u64>,
        global: &Global,
        function: &Function,
        common: &Common,
        collector: u64,
    ) -> u32 {
        let [prologue, prefix, personality] =
            [function.prologue, function.prefix, function.personality]
                .map(|data| self.optional_value(data));
        record.extend([
            function.convention.0.into(),
            (!function.defined).into(),
            common.linkage,
            common.attributes,
        ]);
        record.extend([
            common.align,
            common.section,
            common.visibility,
            collector,
            common.unnamed_addr,
            prologue,
        ]);
        record.extend([
            common.dll_storage,
            common.comdat,
            prefix,
            personality,
            common.dso_local,
            global.address_space.into(),
        ]);
        record.extend(common.partition);
        code::FUNCTION
    }

    fn alias(&self, record: &mut Vec<u64>, global: &Global, common: &Common) -> u32 {
        let is_alias = matches!(global.kind, GlobalKind::Alias(_));
        record.push(global.address_space.into());
        record.extend(global.operands().map(|target| self.global_value(target)));
        record.extend([common.linkage, common.visibility]);
        if is_alias {
            record.extend([common.dll_storage, common.thread_local, common.unnamed_addr]);
        }
        record.push(common.dso_local);
        record.extend(common.partition);
        if is_alias { code::ALIAS } else { code::IFUNC }
    }
}
