//! Rewrites of the IR that suit a machine, and would only be in the optimiser's way.

mod branches;
mod counters;
pub(crate) mod division;
mod indirect;
mod library;
mod returns;
mod strides;

use planish_ir::{Attr, Code, Editor};

pub(crate) use self::indirect::{has_several_indirect_branches, merge_indirect_branches};

/// The function is legal, and stays so.
pub(crate) fn optimize(f: &mut Editor) {
    planish_transform::combine_loads(f);
    planish_transform::combine_stores(f);
    library::expand_calls(f);
    for lp in planish_transform::loops_with_preheaders(f).iter() {
        if lp.is_innermost() && !f.attrs().has(Attr::MinSize) {
            strides::reduce_strength(f, lp);
        }
        counters::count_down(f, lp);
        counters::sink_increments(f, lp);
    }
    branches::split_conditions(f);
    returns::copy_returns(f);
}
