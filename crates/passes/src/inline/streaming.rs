//! The state of Arm's scalable matrix extension that a function runs in.
//!
//! A call switches streaming mode, and saves the registers ZA and ZT0, as the callee's attributes
//! ask. Inlined code gets the caller's state as it is.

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
const SHARING: [&[u8]; 5] = [b"in", b"out", b"inout", b"preserves", b"new"];

impl StreamingState {
    pub(super) fn of(module: &Module, attrs: &Attrs) -> StreamingState {
        let keys = || {
            attrs
                .strings()
                .iter()
                .filter_map(|&(key, _)| module.text(key).strip_prefix(b"aarch64_"))
        };
        let has = |name: &str| keys().any(|key| key == name.as_bytes());
        let has_register = |suffix: &str| {
            let mut ways = keys().filter_map(|key| key.strip_suffix(suffix.as_bytes()));
            ways.any(|way| SHARING.contains(&way))
        };
        let mode = if has("pstate_sm_enabled") || has("pstate_sm_body") {
            Mode::Streaming
        } else if has("pstate_sm_compatible") {
            Mode::Either
        } else {
            Mode::Normal
        };
        StreamingState {
            mode,
            has_za: has_register("_za"),
            has_zt0: has_register("_zt0"),
            is_agnostic: has("za_state_agnostic"),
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
