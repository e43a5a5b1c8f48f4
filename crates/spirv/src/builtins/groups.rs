//! The work-group and sub-group functions of OpenCL C, whose names are made of parts.

use spirv::{GroupOperation, Op, Scope};

use super::{Builtin, Declaration, Entry, Prefix, in_scope, instruction};
use crate::grammar::instruction_named;

fn split_scope(name: &str) -> Option<(Scope, &str)> {
    let work_group = name
        .strip_prefix("work_group_")
        .map(|rest| (Scope::Workgroup, rest));
    work_group.or(name
        .strip_prefix("sub_group_")
        .map(|rest| (Scope::Subgroup, rest)))
}

pub(super) fn function(name: &str, declaration: &Declaration) -> Entry {
    match name {
        "intel_sub_group_shuffle" => return instruction(Op::SubgroupShuffleINTEL, 2),
        "intel_sub_group_shuffle_down" => return instruction(Op::SubgroupShuffleDownINTEL, 3),
        "intel_sub_group_shuffle_up" => return instruction(Op::SubgroupShuffleUpINTEL, 3),
        "intel_sub_group_shuffle_xor" => return instruction(Op::SubgroupShuffleXorINTEL, 2),
        _ => {}
    }
    let (scope, name) = split_scope(name)?;
    let count_bits = |operation| collective(scope, Op::GroupNonUniformBallotBitCount, operation);
    let (op, arity) = match name {
        "barrier" => return Some((Builtin::Barrier(scope), 1)),
        "ballot_bit_count" => return count_bits(GroupOperation::Reduce),
        "ballot_inclusive_scan" => return count_bits(GroupOperation::InclusiveScan),
        "ballot_exclusive_scan" => return count_bits(GroupOperation::ExclusiveScan),
        "all" => (Op::GroupAll, 1),
        "any" => (Op::GroupAny, 1),
        "broadcast" => (Op::GroupBroadcast, 2),
        "elect" => (Op::GroupNonUniformElect, 0),
        "non_uniform_all" => (Op::GroupNonUniformAll, 1),
        "non_uniform_any" => (Op::GroupNonUniformAny, 1),
        "non_uniform_all_equal" => (Op::GroupNonUniformAllEqual, 1),
        "non_uniform_broadcast" => (Op::GroupNonUniformBroadcast, 2),
        "broadcast_first" => (Op::GroupNonUniformBroadcastFirst, 1),
        "ballot" => (Op::GroupNonUniformBallot, 1),
        "inverse_ballot" => (Op::GroupNonUniformInverseBallot, 1),
        "ballot_bit_extract" => (Op::GroupNonUniformBallotBitExtract, 2),
        "ballot_find_lsb" => (Op::GroupNonUniformBallotFindLSB, 1),
        "ballot_find_msb" => (Op::GroupNonUniformBallotFindMSB, 1),
        "shuffle" => (Op::GroupNonUniformShuffle, 2),
        "shuffle_xor" => (Op::GroupNonUniformShuffleXor, 2),
        "shuffle_up" => (Op::GroupNonUniformShuffleUp, 2),
        "shuffle_down" => (Op::GroupNonUniformShuffleDown, 2),
        "rotate" | "clustered_rotate" => (Op::GroupNonUniformRotateKHR, 2),
        _ => return arithmetic(scope, name, declaration),
    };
    in_scope(scope, op, arity)
}

fn collective(scope: Scope, op: Op, operation: GroupOperation) -> Entry {
    Some((
        Builtin::Instruction(
            op,
            Prefix {
                scope: Some(scope),
                operation: Some(operation),
                ..Prefix::default()
            },
        ),
        1,
    ))
}

/// Reductions and scans.
fn arithmetic(scope: Scope, name: &str, declaration: &Declaration) -> Entry {
    const OPERATIONS: [(&str, GroupOperation); 4] = [
        ("reduce_", GroupOperation::Reduce),
        ("scan_inclusive_", GroupOperation::InclusiveScan),
        ("scan_exclusive_", GroupOperation::ExclusiveScan),
        ("clustered_reduce_", GroupOperation::ClusteredReduce),
    ];
    let rest = name.strip_prefix("non_uniform_").unwrap_or(name);
    let (operator, operation) = OPERATIONS
        .iter()
        .find_map(|it| Some((rest.strip_prefix(it.0)?, it.1)))?;
    let choose = |names| declaration.choose(declaration.first(), names);
    let stem = match operator {
        "add" => choose(["IAdd", "IAdd", "FAdd"]),
        "mul" => choose(["IMul", "IMul", "FMul"]),
        "min" => choose(["SMin", "UMin", "FMin"]),
        "max" => choose(["SMax", "UMax", "FMax"]),
        "and" => "BitwiseAnd",
        "or" => "BitwiseOr",
        "xor" => "BitwiseXor",
        "logical_and" => "LogicalAnd",
        "logical_or" => "LogicalOr",
        "logical_xor" => "LogicalXor",
        _ => return None,
    };
    let op = match rest == name && operation != GroupOperation::ClusteredReduce {
        true => instruction_named(&format!("Group{stem}"))
            .or(instruction_named(&format!("Group{stem}KHR"))),
        false => instruction_named(&format!("GroupNonUniform{stem}")),
    };
    collective(scope, op?, operation)
}

pub(super) fn on_pipe(name: &str) -> Entry {
    let (scope, name) = split_scope(name)?;
    let op = match name {
        "reserve_read_pipe" => Op::GroupReserveReadPipePackets,
        "reserve_write_pipe" => Op::GroupReserveWritePipePackets,
        "commit_read_pipe" => Op::GroupCommitReadPipe,
        "commit_write_pipe" => Op::GroupCommitWritePipe,
        _ => return None,
    };
    in_scope(scope, op, 4)
}
