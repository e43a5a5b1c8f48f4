//! The state of Arm's scalable matrix extension that a function runs in.
//!
//! A call switches streaming mode, and saves the registers ZA and ZT0, as the callee's attributes ask.
//! Inlined code gets the caller's state as it is.

use planish_ir::{Attrs, Module};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Normal,
    Streaming,
    /// The function runs in the mode of its caller.
    Either,
}

#[derive(Clone, Copy)]
pub(super) struct StreamingState {
    /// The mode of the body, which may differ from the one that the function is called in.
    mode: Mode,
    has_za: bool,
    has_zt0: bool,
    /// It preserves whatever state its caller has.
    is_agnostic: bool,
}

/// The ways in which a function can have ZA or ZT0, as in `"aarch64_inout_za"`.
const SHARING: [&str; 5] = ["in", "out", "inout", "preserves", "new"];

impl StreamingState {
    pub(super) fn of(module: &Module, attrs: &Attrs) -> StreamingState {
        let has = |key: &str| attrs.string(module, key).is_some();
        let has_register =
            |register: &str| SHARING.iter().any(|way| has(&format!("aarch64_{way}_{register}")));
        let mode = if has("aarch64_pstate_sm_enabled") || has("aarch64_pstate_sm_body") {
            Mode::Streaming
        } else if has("aarch64_pstate_sm_compatible") {
            Mode::Either
        } else {
            Mode::Normal
        };
        StreamingState {
            mode,
            has_za: has_register("za"),
            has_zt0: has_register("zt0"),
            is_agnostic: has("aarch64_za_state_agnostic"),
        }
    }

    /// Whether the function uses a register that `caller` does not have.
    pub(super) fn needs_more_than(self, caller: StreamingState) -> bool {
        self.has_za && !caller.has_za || self.has_zt0 && !caller.has_zt0
    }

    /// Whether a call from `caller` neither switches the mode nor saves a register.
    pub(super) fn is_kept_in(self, caller: StreamingState) -> bool {
        let keeps_mode = self.mode == Mode::Either || self.mode == caller.mode;
        let keeps_registers = self.has_za == caller.has_za
            && self.has_zt0 == caller.has_zt0
            && self.is_agnostic == caller.is_agnostic;
        keeps_mode && keeps_registers
    }
}
