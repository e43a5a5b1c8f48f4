//! The back end for x86-64, with the System V ABI.

mod abi;
pub(crate) mod asm;
mod combine;
pub(crate) mod disassembly;
mod emit;
mod encode;
mod features;
mod frame;
mod hoist;
mod legality;
mod registers;
mod select;
mod shapes;
mod table;

use planish_analysis::{Analyses, LoopForest};
use planish_ir::{
    Arch, Attr, AttrSet, Body, Code, Editor, EditorMemory, Fault, FunctionRef, GlobalId, HashMap,
    Module, TlsModel,
};
use planish_legalize::{legalize, refuse_global};
use planish_target::Subtargets;

use self::abi::{Convention, SYSTEM_V};
use self::features::Features;
use self::frame::Frame;
use self::legality::Legality;
use self::registers::{GENERAL, RAX, RBP, RDX, VECTOR};
use crate::code::FunctionCode;
use crate::debug::{Describer, Detail, Emitted, FunctionInfo};
use crate::flow::Flow;
use crate::linking::{Linking, library_function, number_flag};
use crate::machine::{Function, Kind, RegSet};
use crate::regalloc::{self, RegisterFile, Settings};
use crate::{Addressing, FramePointer, Options, lifetimes, prepare};

pub(crate) use self::frame::{RETURN_ADDRESS_COLUMN, STACK_POINTER_COLUMN};

/// The flags of a module that ask for code which is not built.
const UNSUPPORTED_FLAGS: [&str; 5] = [
    "cf-protection-branch",
    "cf-protection-return",
    "kcfi",
    "override-stack-alignment",
    "function_return_thunk_extern",
];

/// The same for the attributes of a function.
const UNSUPPORTED_ATTRIBUTES: [Attr; 5] = [
    Attr::Naked,
    Attr::SafeStack,
    Attr::SpeculativeLoadHardening,
    Attr::FnRetThunkExtern,
    Attr::PresplitCoroutine,
];
const UNSUPPORTED_STRINGS: [&str; 13] = [
    "fentry-call",
    "function-instrument",
    "instrument-function-entry-inlined",
    "instrument-function-exit-inlined",
    "no_callee_saved_registers",
    "no_caller_saved_registers",
    "patchable-function",
    "patchable-function-entry",
    "split-stack",
    "stackrealign",
    "use-soft-float",
    "xray-instruction-threshold",
    "zero-call-used-regs",
];

pub(crate) fn check_target(module: &Module) -> Result<(), String> {
    let triple = &module.triple;
    let is_other_system = triple.is_apple() || triple.is_windows() || triple.has(&["uefi"]);
    if triple.arch() != Arch::X86_64 || is_other_system || triple.has(&["gnux32", "muslx32"]) {
        let name = triple.text().escape_debug();
        return Err(format!(
            "there is no back end for '{name}': planish has x86_64 with ELF, and SPIR-V"
        ));
    }
    if module.layout().big_endian || module.bit_size(planish_ir::Type::PTR) != 64 {
        return Err("the data layout is not that of x86_64".into());
    }
    if number_flag(module, "Code Model").is_some_and(|model| model > 1) {
        return Err("only the small code model is supported".into());
    }
    let is_set = |name: &&str| number_flag(module, name).is_some_and(|number| number != 0);
    match UNSUPPORTED_FLAGS.into_iter().find(is_set) {
        Some(name) => Err(format!("the module flag \"{name}\" is not supported")),
        None => Ok(()),
    }
}

/// What follows from a function's attributes.
#[derive(Clone, Copy)]
struct Profile {
    features: Features,
    frame_pointer: Option<FramePointer>,
    /// The bytes by which the stack may grow without being touched.
    probe_interval: Option<u32>,
}

impl Profile {
    fn of(module: &Module, set: AttrSet, subtargets: &mut Subtargets) -> Result<Profile, String> {
        let attrs = module.attrs(set);
        if let Some(kind) = UNSUPPORTED_ATTRIBUTES
            .into_iter()
            .find(|&kind| attrs.has(kind))
        {
            return Err(format!("the attribute '{}' is not supported", kind.name()));
        }
        let is_on = |name: &&str| {
            attrs
                .string(module, name)
                .is_some_and(|it| !matches!(it, b"false" | b"0" | b"skip"))
        };
        if let Some(name) = UNSUPPORTED_STRINGS.into_iter().find(is_on) {
            return Err(format!("the attribute \"{name}\" is not supported"));
        }
        if attrs.value(Attr::AlignStack).is_some() {
            return Err("the attribute 'alignstack' is not supported".into());
        }
        let features = Features::of(&module.triple, subtargets.of(module, set))?;
        if !features.contains(Features::SSE2) {
            return Err("code without SSE2 is not supported".into());
        }
        let interval = attrs
            .string(module, "stack-probe-size")
            .and_then(|it| str::from_utf8(it).ok()?.parse().ok());
        let interval: u32 = interval
            .unwrap_or(frame::PAGE_BYTES)
            .clamp(frame::STACK_ALIGN, 1 << 24);
        Ok(Profile {
            features,
            frame_pointer: attrs
                .string(module, "frame-pointer")
                .map(|kind| match kind {
                    b"none" => FramePointer::None,
                    b"non-leaf-no-reserve" => FramePointer::NonLeaf,
                    // Where the register must be left alone in any case, it may as well be set.
                    _ => FramePointer::All,
                }),
            probe_interval: attrs
                .string(module, "probe-stack")
                .map(|_| interval & !(frame::STACK_ALIGN - 1)),
        })
    }
}

/// What stays the same while one function is compiled.
pub(crate) struct Context<'m> {
    module: &'m Module,
    linking: Linking,
    features: Features,
    convention: &'static Convention,
    is_optimizing: bool,
    frame_pointer: FramePointer,
    probe_interval: Option<u32>,
    checks_allocation: bool,
    debug_detail: Detail,
}

impl Context<'_> {
    fn has_fixed_addresses(&self) -> bool {
        self.linking.addressing == Addressing::Fixed
    }

    /// Whether values are stored for no other reason than that a debugger may show them.
    fn copies_recorded_values(&self) -> bool {
        self.debug_detail == Detail::Full && !self.is_optimizing
    }

    fn is_near(&self, id: GlobalId) -> bool {
        self.linking.is_near(self.module.global(id))
    }

    fn thread_model(&self, id: GlobalId) -> Option<TlsModel> {
        self.linking.thread_model(self.module.global(id))
    }

    fn binds_eagerly(&self, id: GlobalId) -> bool {
        self.linking
            .binds_eagerly(self.module, self.module.global(id))
    }

    fn library_function(&self, name: &str) -> GlobalId {
        library_function(self.module, name)
    }

    fn register_file(&self, has_frame_pointer: bool) -> RegisterFile {
        let reserved = if has_frame_pointer {
            RegSet::only(RBP)
        } else {
            RegSet::EMPTY
        };
        RegisterFile {
            allocatable: [GENERAL - reserved, VECTOR],
            widest: [Kind::General, Kind::vector(self.features.vector_bytes())],
            preserved: self.convention.preserved,
            survive_calls: SYSTEM_V.preserved - reserved,
            exception: RegSet::of(&[RAX, RDX]),
        }
    }
}

/// What a thread keeps from one function to the next.
#[derive(Default)]
pub(crate) struct Compiler {
    subtargets: Subtargets,
    profiles: HashMap<AttrSet, Profile>,
    editor: EditorMemory,
    flow: Flow,
    function: Function,
    selection: select::Memory,
    combination: combine::Memory,
    allocation: regalloc::Memory,
    frame: Frame,
    emission: emit::Memory,
    describer: Describer,
}

impl Compiler {
    /// May take the body.
    pub(crate) fn compile(
        &mut self,
        module: &Module,
        id: GlobalId,
        body: &mut Body,
        options: &Options,
        linking: Linking,
    ) -> Result<FunctionCode, Fault> {
        let f = FunctionRef { module, id, body };
        let context = self
            .context(module, f, options, linking)
            .map_err(|cause| refuse_global(module, id, &cause))?;
        let is_legal = Legality::new(&context).accepts_all(f);
        if is_legal && !context.is_optimizing && !prepare::has_several_indirect_branches(f) {
            return self.generate(f, None, &context);
        }
        let mut editor = Editor::open(
            module,
            id,
            std::mem::take(body),
            std::mem::take(&mut self.editor),
        );
        if !is_legal {
            legalize(&mut editor, &mut Legality::new(&context))?;
        }
        if context.copies_recorded_values() {
            // Records may name instructions that have been replaced.
            editor.map_record_values(|value| value);
        }
        prepare::merge_indirect_branches(&mut editor);
        if context.is_optimizing {
            prepare::optimize(&mut editor);
        }
        let loops = context.is_optimizing.then(|| editor.loop_forest());
        let code = self.generate(
            FunctionRef {
                module,
                id,
                body: &editor,
            },
            loops.as_deref(),
            &context,
        );
        self.editor = editor.discard();
        code
    }

    fn context<'m>(
        &mut self,
        module: &'m Module,
        f: FunctionRef,
        options: &Options,
        linking: Linking,
    ) -> Result<Context<'m>, String> {
        let header = f.header();
        if header.gc.is_some() {
            return Err("'gc' is not supported".into());
        }
        if header.prefix.is_some() || header.prologue.is_some() {
            return Err("prefix and prologue data are not supported".into());
        }
        Legality::check_parameters(f)?;
        let set = header.attributes.function;
        let profile = match self.profiles.get(&set) {
            Some(&known) => known,
            None => {
                let profile = Profile::of(f.module, set, &mut self.subtargets)?;
                *self.profiles.entry(set).or_insert(profile)
            }
        };
        Ok(Context {
            module,
            linking,
            features: profile.features,
            convention: Convention::of(header.convention)?,
            is_optimizing: options.is_optimizing && !f.attrs().has(Attr::OptNone),
            frame_pointer: profile.frame_pointer.unwrap_or(options.frame_pointer),
            probe_interval: profile.probe_interval,
            checks_allocation: options.checks_allocation,
            debug_detail: if options.describes_source() {
                Detail::of_function(module, f.id)
            } else {
                Detail::Nothing
            },
        })
    }

    /// For a function that is legal.
    fn generate(
        &mut self,
        f: FunctionRef,
        loops: Option<&LoopForest>,
        context: &Context,
    ) -> Result<FunctionCode, Fault> {
        let function = &mut self.function;
        function.clear();
        self.flow.build(f, loops, function);
        let selection = select::select(f, context, &mut self.flow, function, &mut self.selection)?;
        if context.is_optimizing {
            combine::combine(function, &mut self.combination);
            hoist::hoist_invariants(function);
        }
        if context.is_optimizing && !selection.calls_setjmp {
            lifetimes::share_slots(f, function);
        }
        let settings = Settings {
            is_global: context.is_optimizing,
            may_share_slots: !selection.calls_setjmp,
            checks: context.checks_allocation,
        };
        let file = context.register_file(selection.frame.has_pointer(context));
        regalloc::allocate(function, file, settings, &mut self.allocation);
        let allocation = &self.allocation.result;
        self.frame
            .lay_out(f, context, &selection.frame, function, allocation)
            .map_err(|cause| refuse_global(f.module, f.id, cause))?;
        let mut code = emit::emit(
            f,
            context,
            function,
            allocation,
            &self.frame,
            selection,
            &mut self.emission,
        );
        if context.debug_detail != Detail::Nothing {
            code.debug_info = Some(Box::new(self.describe(f, &code, context.debug_detail)));
        }
        Ok(code)
    }

    /// For the function that was generated last.
    fn describe(&mut self, f: FunctionRef, code: &FunctionCode, detail: Detail) -> FunctionInfo {
        let emitted = Emitted {
            f,
            function: &self.function,
            flow: &self.flow,
            sources: self.emission.sources(),
            size: code.instructions_end,
            home_of: &|before, value| self.selection.home_of(before, value, &self.frame),
        };
        self.describer.describe(&emitted, detail)
    }
}
