//! The caller's pointers, checked as far as they can be, as Rust values.

use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use qnnscope_core::{Error, Result};

/// UTF-8 that need **not** end with NUL. Print it with `printf("%.*s", (int)text.length, text.data)`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const c_char,
    pub length: usize,
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        // An empty `str` points nowhere, which C's functions do not allow.
        Self { data: if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() }, length: text.len() }
    }
}

pub(crate) fn required<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or(Error::Invalid { what: "a pointer is NULL" })
}

fn array<T>(items: *mut T, count: usize) -> Result<NonNull<[T]>> {
    let start = if count == 0 { NonNull::dangling() } else { required(NonNull::new(items))? };
    if !start.is_aligned() {
        return Err(Error::Invalid { what: "a pointer is not aligned for its type" });
    }
    core::alloc::Layout::array::<T>(count).map_err(|_| Error::Invalid { what: "a length is larger than memory" })?;
    Ok(NonNull::slice_from_raw_parts(start, count))
}

/// # Safety
/// `items` is null, or points at `count` items that stay unchanged for `'a`.
pub(crate) unsafe fn items<'a, T>(items: *const T, count: usize) -> Result<&'a [T]> {
    // SAFETY: the caller's promise.
    array(items.cast_mut(), count).map(|items| unsafe { items.as_ref() })
}

/// # Safety
/// `items` is null, or points at `count` items that nothing else uses for `'a`.
pub(crate) unsafe fn items_mut<'a, T>(items: *mut T, count: usize) -> Result<&'a mut [T]> {
    // SAFETY: the caller's promise.
    array(items, count).map(|mut items| unsafe { items.as_mut() })
}

/// # Safety
/// `text` is null, or a C string that stays unchanged for `'a`.
pub(crate) unsafe fn string<'a>(text: *const c_char) -> Result<&'a str> {
    required(NonNull::new(text.cast_mut()))?;
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| Error::Invalid { what: "a string is not UTF-8" })
}

/// A struct that starts with its size as a `u32`, and may gain fields at its end.
///
/// # Safety
/// Any bytes are a valid value. A new field means "as before" when it is zero, and starts at or
/// after the old `sizeof`, as a caller's padding may hold anything.
pub(crate) unsafe trait Growing: Sized {
    /// Reads as much as both sides know, and zeros for the rest.
    ///
    /// # Safety
    /// `given` is null, or points at as many bytes as its first field says.
    unsafe fn read(given: *const Self) -> Result<Self> {
        let mut value = MaybeUninit::<Self>::zeroed();
        // SAFETY: both have the shared size, and any bytes are valid.
        unsafe {
            value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(given.cast(), shared_size(given)?);
            Ok(value.assume_init())
        }
    }

    /// Writes as much as both sides know, but for the size.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    unsafe fn write(&self, given: *mut Self) -> Result<()> {
        // SAFETY: both have the shared size, which is larger than the first field.
        unsafe {
            let bytes = shared_size(given)? - size_of::<u32>();
            let fields = core::ptr::from_ref(self).cast::<u32>().add(1).cast::<u8>();
            fields.copy_to_nonoverlapping(given.cast::<u32>().add(1).cast(), bytes);
        }
        Ok(())
    }
}

/// # Safety
/// `given` is null, or points at a `u32`.
unsafe fn shared_size<T: Growing>(given: *const T) -> Result<usize> {
    // SAFETY: the caller's promise.
    let size = *required(unsafe { given.cast::<u32>().as_ref() })? as usize;
    if size <= size_of::<u32>() {
        return Err(Error::Invalid { what: "a struct's `size` is not set to its sizeof" });
    }
    Ok(size.min(size_of::<T>()))
}

/// The bytes that [`Arena`] needs for `count` values, wherever its memory starts.
pub(crate) const fn room_for<T>(count: usize) -> usize {
    size_of::<T>().saturating_mul(count).saturating_add(align_of::<T>() - 1)
}

/// Shares out the memory that a caller gives for one piece of state.
pub(crate) struct Arena {
    rest: &'static mut [MaybeUninit<u8>],
    need: usize,
}

impl Arena {
    /// # Safety
    /// `memory` is null, or points at `size` bytes that nothing else uses while the state is in use.
    pub(crate) unsafe fn new(memory: *mut c_void, size: usize, need: usize) -> Result<Self> {
        if size < need {
            return Err(Error::ScratchTooSmall { need });
        }
        // SAFETY: the caller's promise.
        Ok(Self { rest: unsafe { items_mut(memory.cast(), need)? }, need })
    }

    pub(crate) fn place<T>(&mut self, value: T) -> Result<&'static mut T> {
        let full = Error::ScratchTooSmall { need: self.need };
        Ok(self.take(1)?.first_mut().ok_or(full)?.write(value))
    }

    pub(crate) fn fill<T: Copy>(&mut self, count: usize, value: T) -> Result<&'static mut [T]> {
        let room = self.take(count)?;
        room.fill(MaybeUninit::new(value));
        // SAFETY: every element has just been written.
        Ok(unsafe { room.assume_init_mut() })
    }

    fn take<T>(&mut self, count: usize) -> Result<&'static mut [MaybeUninit<T>]> {
        let parts = core::mem::take(&mut self.rest).split_at_mut_checked(room_for::<T>(count));
        let (room, rest) = parts.ok_or(Error::ScratchTooSmall { need: self.need })?;
        self.rest = rest;
        let start = room.as_mut_ptr().map_addr(|address| address.next_multiple_of(align_of::<T>()));
        // SAFETY: `room_for` allows for the padding, and these bytes are handed out only once.
        Ok(unsafe { slice::from_raw_parts_mut(start.cast(), count) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // SAFETY: it holds only numbers.
    unsafe impl Growing for [u32; 3] {}

    #[test]
    fn a_struct_is_shared_as_far_as_both_sides_know_it() {
        let cases = [("older", 8, [8, 1, 0], [8, 5, 2, 3]), ("newer", 16, [16, 1, 2], [16, 5, 6, 3])];
        for (caller, size, read, written) in cases {
            let mut given = [size, 1, 2, 3];
            let pointer = given.as_mut_ptr().cast::<[u32; 3]>();
            // SAFETY: `given` has as many bytes as its first field says.
            unsafe {
                assert_eq!(Growing::read(pointer.cast_const()), Ok(read), "{caller}");
                Growing::write(&[0, 5, 6], pointer).unwrap();
            }
            assert_eq!(given, written, "{caller}");
        }
    }

    #[test]
    fn an_arena_aligns_its_parts_within_the_size_that_was_asked_for() {
        let need = room_for::<u8>(3) + room_for::<u64>(2);
        for start in 0..8 {
            let mut memory = [0u8; 64];
            // SAFETY: the memory is large enough, and is not used while the arena's parts are.
            let mut arena = unsafe { Arena::new(memory[start..].as_mut_ptr().cast(), need, need) }.unwrap();
            arena.fill(3, 0xffu8).unwrap();
            assert!(arena.fill(2, u64::MAX).unwrap().as_ptr().is_aligned());
            assert_eq!(arena.place(0u8), Err(Error::ScratchTooSmall { need }));
            assert_eq!(memory[start..start + need].iter().filter(|&&byte| byte == 0xff).count(), 3 + 16);
        }
    }
}
