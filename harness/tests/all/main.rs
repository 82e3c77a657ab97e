//! The integration tests, in one binary since linking is slow.

mod support;
