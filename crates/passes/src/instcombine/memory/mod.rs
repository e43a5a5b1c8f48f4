//! Addresses, and what reads, writes, makes and frees memory.

mod access;
mod allocation;
mod casts;
mod constant_copy;
mod gep;
mod transfer;
