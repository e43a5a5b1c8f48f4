//! The ids of blocks, the codes of records, and the bits in some of their operands.

macro_rules! codes {
    ($($(#[$doc:meta])* $group:ident: $ty:ty { $($name:ident $code:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        pub(crate) mod $group { $(pub(crate) const $name: $ty = $code;)* }
    )*};
}

codes! {
    /// The ids of blocks.
    block: u32 {
        INFO 0, MODULE 8, ATTRIBUTE_LISTS 9, ATTRIBUTE_GROUPS 10, CONSTANTS 11, FUNCTION 12,
        IDENTIFICATION 13, NAMES 14, METADATA 15, ATTACHMENTS 16, TYPES 17, BUNDLE_TAGS 21,
        METADATA_KINDS 22, STRINGS 23, SYNC_SCOPES 26,
    }
    /// The records of blocks that have only one or two kinds.
    minor: u32 {
        SET_BLOCK 1, PRODUCER 1, EPOCH 2, OLD_ATTRIBUTE_LIST 1, ATTRIBUTE_LIST 2, ATTRIBUTE_GROUP 3, TEXT 1,
        VALUE_NAME 1, BLOCK_NAME 2, FUNCTION_NAME 3,
    }
    /// The records of a module.
    module: u32 {
        VERSION 1, TRIPLE 2, DATA_LAYOUT 3, ASSEMBLY 4, SECTION 5, VARIABLE 7, FUNCTION 8, OLD_ALIAS 9,
        COLLECTOR 11, COMDAT 12, ALIAS 14, SOURCE_FILENAME 16, IFUNC 18,
    }
    /// The records of the type table, apart from those in [`super::words::PLAIN_TYPES`].
    ty: u32 {
        COUNT 1, OPAQUE 6, INTEGER 7, TYPED_POINTER 8, OLD_FUNCTION 9, ARRAY 11, VECTOR 12, X86_MMX 17,
        STRUCT 18, NAME 19, NAMED_STRUCT 20, FUNCTION 21, POINTER 25, TARGET 26,
    }
    /// The records of a block of constants. A number in a name is the last release that wrote the
    /// record.
    constant: u32 {
        SET_TYPE 1, NULL 2, UNDEF 3, INTEGER 4, WIDE_INTEGER 5, FLOAT 6, AGGREGATE 7, STRING 8, C_STRING 9,
        BINARY 10, CAST 11, GEP_18 12, SELECT 13, EXTRACT_ELEMENT 14, INSERT_ELEMENT 15, SHUFFLE 16,
        COMPARE 17, ASSEMBLY_3 18, RESIZING_SHUFFLE 19, INBOUNDS_GEP_18 20, BLOCK_ADDRESS 21, DATA 22,
        ASSEMBLY_12 23, INRANGE_GEP_18 24, NEGATE 25, POISON 26, DSO_LOCAL_EQUIVALENT 27, ASSEMBLY_13 28,
        NO_CFI 29, ASSEMBLY 30, INRANGE_GEP 31, GEP 32, PTRAUTH_21 33, PTRAUTH 34,
    }
    /// The records of metadata, apart from those in [`super::nodes`].
    metadata: u32 {
        OLD_STRING 1, VALUE 2, TUPLE 3, NAME 4, DISTINCT_TUPLE 5, KIND 6, OLD_TUPLE 8, OLD_LOCAL_TUPLE 9,
        NAMED 10, ATTACHMENT 11, EXPRESSION 29, STRINGS 35, GLOBAL_ATTACHMENT 36, INDEX_OFFSET 38, INDEX 39,
        ARG_LIST 46,
    }
    /// The records of a function, apart from those in [`super::words::RECORD_KINDS`].
    inst: u32 {
        BLOCK_COUNT 1, BINARY 2, CAST 3, OLD_GEP 4, OLD_SELECT 5, EXTRACT_ELEMENT 6, INSERT_ELEMENT 7,
        SHUFFLE 8, OLD_COMPARE 9, RET 10, BR 11, SWITCH 12, INVOKE 13, UNREACHABLE 15, PHI 16, ALLOCA 19,
        LOAD 20, VA_ARG 23, OLD_STORE 24, EXTRACT_VALUE 26, INSERT_VALUE 27, COMPARE 28, SELECT 29,
        OLD_INBOUNDS_GEP 30, INDIRECT_BR 31, SAME_LOCATION 33, CALL 34, LOCATION 35, FENCE 36,
        OLD_CMPXCHG 37, OLD_ATOMIC_RMW 38, RESUME 39, OLD_LANDING_PAD 40, ATOMIC_LOAD 41,
        OLD_ATOMIC_STORE 42, GEP 43, STORE 44, ATOMIC_STORE 45, CMPXCHG 46, LANDING_PAD 47, CLEANUP_RET 48,
        CATCH_RET 49, CATCH_PAD 50, CLEANUP_PAD 51, CATCH_SWITCH 52, BUNDLE 55, NEGATE 56, CALL_BR 57,
        FREEZE 58, ATOMIC_RMW 59, BLOCK_ADDRESS_USERS 60, SIMPLE_DEBUG_VALUE 64,
    }
    /// The operand of a call or a callbr that also holds its convention, from bit 1 up.
    call: u64 { TAIL 1, MUST_TAIL 1 << 14, HAS_TYPE 1 << 15, NO_TAIL 1 << 16, HAS_FLAGS 1 << 17 }
    /// The operand of an alloca that also holds its alignment, in bits 0 to 4 and 8 to 10.
    alloca: u64 { INALLOCA 1 << 5, HAS_TYPE 1 << 6, SWIFTERROR 1 << 7 }
    /// Numbers that say how to take the operands around them.
    mark: u64 { INVOKE_HAS_TYPE 1 << 13, METADATA_IN_BUNDLE 1 << 31, SWITCH_WITH_RANGES 0x4b5 }
}
