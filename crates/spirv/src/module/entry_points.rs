//! Kernels as entry points: the variables that they reach, and their execution modes.

use planish_ir::{Fault, GlobalId, HashMap, HashSet, Md, Type};
use spirv::{Capability, ExecutionMode, ExecutionModel, Op};

use super::{Assembler, Section, attachment};
use crate::grammar::string_words;
use crate::{Version, is_kernel, refuse_global};

/// A mode's number, then its operands.
type Mode = Vec<u32>;

/// How many calls and uses of variables are followed for all kernels together.
const INTERFACE_STEPS: usize = 1 << 22;

/// What the searches for the interfaces of kernels share.
struct Walks {
    steps: usize,
    everything: Vec<u32>,
}

impl Assembler<'_> {
    pub(super) fn entry_points(&mut self) -> Result<(), Fault> {
        let module = self.module;
        let mut listed = self.listed_modes()?;
        let mut everything: Vec<_> = self
            .variables
            .keys()
            .copied()
            .filter(|&id| self.is_in_interface(id))
            .collect();
        everything.sort_unstable();
        let mut walks = Walks {
            steps: 0,
            everything,
        };
        for &id in module.globals() {
            if is_kernel(module, id) {
                self.entry_point(id, listed.remove(&id).unwrap_or_default(), &mut walks)
                    .map_err(|cause| refuse_global(module, id, &cause))?;
            }
        }
        Ok(())
    }

    /// The modes in `!spirv.ExecutionMode`, and those of constructors and destructors.
    fn listed_modes(&self) -> Result<HashMap<GlobalId, Vec<Mode>>, Fault> {
        let (module, mut modes) = (self.module, HashMap::<_, Vec<_>>::default());
        for &node in module.named_metadata("spirv.ExecutionMode") {
            let kernel = module
                .tuple_operands(node)
                .first()
                .and_then(|&it| module.as_md_constant(it)?.as_global());
            kernel.inspect(|&kernel| modes.entry(kernel).or_default().push(self.numbers(node)));
        }
        for (name, mode) in [
            ("llvm.global_ctors", ExecutionMode::Initializer),
            ("llvm.global_dtors", ExecutionMode::Finalizer),
        ] {
            let list = module
                .find_global(name)
                .and_then(|id| module.members(module.global(id).as_variable()?.initializer?));
            for function in list
                .into_iter()
                .flatten()
                .filter_map(|entry| module.member(entry, 1)?.as_global())
            {
                if !is_kernel(module, function) {
                    return Err(refuse_global(
                        module,
                        function,
                        &format!("only a kernel can be in @{name}"),
                    ));
                }
                modes.entry(function).or_default().push(vec![mode as u32]);
            }
        }
        Ok(modes)
    }

    fn entry_point(
        &mut self,
        kernel: GlobalId,
        mut modes: Vec<Mode>,
        walks: &mut Walks,
    ) -> Result<(), String> {
        let (module, id) = (self.module, self.function(kernel)?);
        if module.signature(module.global(kernel).value_type).result != Type::VOID {
            return Err("a kernel must return void".into());
        }
        let name = string_words(module.global_name(kernel));
        self.write(
            Section::EntryPoints,
            Op::EntryPoint,
            &[
                &[ExecutionModel::Kernel as u32, id],
                &name,
                &self.interface(id, walks),
            ],
        )?;
        for (kind, mode, count) in [
            ("reqd_work_group_size", ExecutionMode::LocalSize, 3),
            ("work_group_size_hint", ExecutionMode::LocalSizeHint, 3),
            ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize, 1),
        ] {
            if let Some(node) = attachment(module, kernel, kind) {
                let sizes = self
                    .numbers(node)
                    .into_iter()
                    .chain(std::iter::repeat(1))
                    .take(count);
                modes.push([mode as u32].into_iter().chain(sizes).collect());
            }
        }
        let hint =
            attachment(module, kernel, "vec_type_hint").and_then(|node| self.vector_hint(node));
        modes.extend(hint.map(|hint| vec![ExecutionMode::VecTypeHint as u32, hint]));
        // In the IR, only `llvm.fmuladd` and the `contract` flag allow fusing.
        let by_module = || module.find_symbol("opencl.enable.FP_CONTRACT").is_some();
        if !self
            .context
            .target
            .options
            .contraction
            .unwrap_or_else(by_module)
        {
            modes.push(vec![ExecutionMode::ContractionOff as u32]);
        }
        let mut seen = HashSet::default();
        for mode in modes {
            // The modes for floats come once for each width.
            let capability = mode_capability(&mode)?;
            let is_lifecycle = mode[0] == ExecutionMode::Initializer as u32
                || mode[0] == ExecutionMode::Finalizer as u32;
            if is_lifecycle && self.context.target.version < Version(1) {
                return Err("constructors and destructors need SPIR-V 1.1".into());
            }
            let width = mode
                .get(1)
                .copied()
                .filter(|_| mode[0] >= ExecutionMode::DenormPreserve as u32);
            if seen.insert((mode[0], width)) {
                self.require(capability)?;
                self.write(Section::ExecutionModes, Op::ExecutionMode, &[&[id], &mode])?;
            }
        }
        Ok(())
    }

    /// The variables that a function and its callees use: before SPIR-V 1.4, only the inputs.
    ///
    /// Once the walks of all kernels have spent the budget, it is every variable, which SPIR-V
    /// allows.
    fn interface(&self, function: u32, walks: &mut Walks) -> Vec<u32> {
        let (mut reached, mut seen, mut next) = (vec![function], HashSet::default(), 0);
        while let Some(id) = reached.get(next) {
            let mentioned = self.mentions.get(id).map_or(&[][..], |ids| ids);
            walks.steps += mentioned.len();
            if walks.steps > INTERFACE_STEPS {
                return walks.everything.clone();
            }
            reached.extend(mentioned.iter().filter(|&&other| seen.insert(other)));
            next += 1;
        }
        reached.retain(|&id| self.is_in_interface(id));
        reached
    }

    fn is_in_interface(&self, id: u32) -> bool {
        self.variables
            .get(&id)
            .is_some_and(|&is_input| is_input || self.context.target.version >= Version(4))
    }

    fn vector_hint(&self, node: Md) -> Option<u32> {
        const SCALARS: [Type; 7] = [
            Type::I8,
            Type::I16,
            Type::I32,
            Type::I64,
            Type::HALF,
            Type::FLOAT,
            Type::DOUBLE,
        ];
        let module = self.module;
        let ty =
            module.constant_type(module.as_md_constant(*module.tuple_operands(node).first()?)?);
        let scalar = SCALARS
            .iter()
            .position(|&scalar| scalar == module.scalar_type(ty))?;
        Some(module.fixed_lanes(ty).unwrap_or(0) << 16 | scalar as u32)
    }
}

fn mode_capability(mode: &[u32]) -> Result<Capability, String> {
    use ExecutionMode::*;
    let known = mode
        .first()
        .and_then(|&number| ExecutionMode::from_u32(number));
    Ok(
        match (
            known.ok_or("it has an execution mode that SPIR-V does not know")?,
            mode.len() - 1,
        ) {
            (LocalSize | LocalSizeHint, 3)
            | (VecTypeHint, 1)
            | (ContractionOff | Initializer | Finalizer, 0) => Capability::Kernel,
            (SubgroupSize | SubgroupsPerWorkgroup, 1) => Capability::SubgroupDispatch,
            (DenormPreserve, 1) => Capability::DenormPreserve,
            (DenormFlushToZero, 1) => Capability::DenormFlushToZero,
            (SignedZeroInfNanPreserve, 1) => Capability::SignedZeroInfNanPreserve,
            (RoundingModeRTE, 1) => Capability::RoundingModeRTE,
            (RoundingModeRTZ, 1) => Capability::RoundingModeRTZ,
            (other, _) => {
                return Err(format!(
                    "the execution mode {other:?} is not supported with these operands"
                ));
            }
        },
    )
}
