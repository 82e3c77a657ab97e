//! Reads the arrays, strings and `pNext` chains that a program passes.

use std::ffi::{CStr, c_char, c_void};
use std::slice;

use ash::vk;

/// # Safety
/// `items` is null, or points to `count` items.
pub unsafe fn array<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if items.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(items, count as usize) }
}

/// # Safety
/// `text` is null, or ends in a zero.
pub unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// The structs of a chain.
///
/// # Safety
/// `next` is a valid `pNext`.
pub unsafe fn chain<'a>(next: *const c_void) -> impl Iterator<Item = *const vk::BaseInStructure<'a>> {
    let present = |link: *const vk::BaseInStructure<'a>| (!link.is_null()).then_some(link);
    // SAFETY: each link of a valid chain starts with these two fields.
    std::iter::successors(present(next.cast()), move |&link| present(unsafe { (*link).p_next }))
}

/// The struct of this type in a chain.
///
/// # Safety
/// `next` is a valid `pNext`.
pub unsafe fn find<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: the chain is valid, and a link's `sType` says which struct it is.
    unsafe { chain(next).find(|&link| (*link).s_type == T::STRUCTURE_TYPE).map(|link| &*link.cast()) }
}

pub fn is_true(value: vk::Bool32) -> bool {
    value != vk::FALSE
}
