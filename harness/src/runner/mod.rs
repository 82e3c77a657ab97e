//! Runs many cases.

mod shard;

pub use shard::Shard;
