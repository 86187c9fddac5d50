//! The structures of QNN's C interface on 64-bit targets, as far as they are used here.

use std::ffi::{CStr, c_char, c_void};
use std::mem::offset_of;
use std::ptr;

pub(super) type Handle = *mut c_void;
/// The low 16 bits are the error code.
pub(super) type Status = u64;
/// A null-terminated array, or null.
pub(super) type Configs = *const *const Config;

#[repr(C)]
pub(super) struct Provider {
    pub(super) backend_id: u32,
    name: *const c_char,
    pub(super) core_api: [u32; 3],
    backend_api: [u32; 3],
    /// Later SDKs append functions, and any may be null.
    pub(super) functions: [*const c_void; 0],
}

#[repr(C)]
pub(super) struct SystemProvider {
    backend_id: u32,
    name: *const c_char,
    pub(super) api: [u32; 3],
    pub(super) functions: [*const c_void; 0],
}

/// Every kind of config starts with an option code, and goes on with a union at byte 8. This one is
/// padded with zeros beyond the largest of those unions.
#[repr(C)]
pub(super) struct Config {
    option: u32,
    narrow_value: u32,
    value: [u64; 7],
}

impl Config {
    pub(super) fn new(option: u32, value: u64) -> Self {
        Self { option, narrow_value: 0, value: [value, 0, 0, 0, 0, 0, 0] }
    }

    /// The HTP's device options have their union at byte 4 up to SDK 2.49, and at byte 8 in 2.51. To
    /// each, the other place is padding.
    pub(super) fn for_device(option: u32, value: u32) -> Self {
        Self { narrow_value: value, ..Self::new(option, value.into()) }
    }
}

/// A backend's own options, each wrapped in the generic config that points at it.
pub(super) struct CustomConfigs {
    _options: Vec<Config>,
    _wrappers: Vec<Config>,
    pointers: Vec<*const Config>,
}

impl CustomConfigs {
    /// `others` are generic configs that are passed on as well.
    pub(super) fn new(options: Vec<Config>, others: &[*const Config]) -> Self {
        const CUSTOM: u32 = 0;
        let address = |option| ptr::from_ref::<Config>(option).expose_provenance() as u64;
        let wrappers: Vec<_> = options.iter().map(|option| Config::new(CUSTOM, address(option))).collect();
        let mut pointers = others.to_vec();
        pointers.extend(wrappers.iter().map(ptr::from_ref));
        pointers.push(ptr::null());
        Self { _options: options, _wrappers: wrappers, pointers }
    }

    pub(super) fn as_ptr(&self) -> Configs {
        if self.pointers.len() > 1 { self.pointers.as_ptr() } else { ptr::null() }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Tensor {
    pub(super) version: u32,
    _align: u32,
    pub(super) id: u32,
    pub(super) name: *const c_char,
    pub(super) kind: u32,
    format: u32,
    pub(super) data_type: u32,
    pub(super) quantization: Quantization,
    pub(super) rank: u32,
    pub(super) dims: *mut u32,
    pub(super) memory_kind: u32,
    /// A buffer, or the handle of registered memory.
    pub(super) data: *mut c_void,
    pub(super) size: u32,
    /// A flag for each dimension, or null. Not in version 1.
    pub(super) dynamic: *const u8,
    _sparse: [u32; 4],
}

impl Tensor {
    pub(super) const INPUT: u32 = 0;
    pub(super) const OUTPUT: u32 = 1;
    pub(super) const INTERMEDIATE: u32 = 3;
    pub(super) const REGISTERED_MEMORY: u32 = 1;

    pub(super) fn new() -> Self {
        // SAFETY: every field is a number or a raw pointer, for which zero is valid.
        Self { version: 2, ..unsafe { std::mem::zeroed() } }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Quantization {
    pub(super) definition: u32,
    pub(super) encoding: u32,
    pub(super) scales: Scales,
}

impl Quantization {
    pub(super) const DEFINED: u32 = 1;
    pub(super) const UNDEFINED: u32 = 0x7fff_ffff;
    pub(super) const PER_TENSOR: u32 = 0;
    pub(super) const PER_AXIS: u32 = 1;
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) union Scales {
    pub(super) per_tensor: ScaleOffset,
    pub(super) per_axis: AxisScales,
    _largest: [u64; 4],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct ScaleOffset {
    pub(super) scale: f32,
    pub(super) offset: i32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct AxisScales {
    pub(super) axis: i32,
    pub(super) count: u32,
    pub(super) scales: *const ScaleOffset,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Array<T> {
    pub(super) count: u32,
    pub(super) items: *const T,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Op {
    version: u32,
    pub(super) name: *const c_char,
    pub(super) package: *const c_char,
    pub(super) kind: *const c_char,
    pub(super) params: Array<Param>,
    pub(super) inputs: Array<Tensor>,
    pub(super) outputs: Array<Tensor>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Param {
    pub(super) kind: u32,
    pub(super) name: *const c_char,
    /// Holds a scalar instead, unless `kind` is [`Param::TENSOR`].
    pub(super) tensor: std::mem::MaybeUninit<Tensor>,
}

impl Param {
    pub(super) const TENSOR: u32 = 1;
}

#[repr(C)]
pub(super) struct EventData {
    pub(super) kind: u32,
    pub(super) unit: u32,
    pub(super) value: u64,
    pub(super) label: *const c_char,
}

#[repr(C)]
pub(super) struct MemoryDescriptor {
    pub(super) dims: Array<u32>,
    pub(super) shape_config: *const c_char,
    pub(super) data_type: u32,
    pub(super) kind: u32,
    pub(super) descriptor: i32,
    pub(super) rest: [u32; 3],
}

#[repr(C)]
pub(super) struct PlatformInfo {
    pub(super) version: u32,
    pub(super) devices: Array<DeviceInfo>,
}

#[repr(C)]
pub(super) struct DeviceInfo {
    _head: [u64; 4],
    pub(super) htp: *const HtpInfo,
}

#[repr(C)]
pub(super) struct HtpInfo {
    _kind: u32,
    _vtcm_mb: u64,
    pub(super) soc_model: u32,
}

#[repr(C)]
pub(super) struct Infrastructure {
    _kind: u32,
    pub(super) functions: [*const c_void; 3],
}

#[cfg(target_pointer_width = "64")]
const _: () = {
    assert!(offset_of!(Provider, functions) == 40 && offset_of!(SystemProvider, functions) == 32);
    assert!(size_of::<Tensor>() == 144 && offset_of!(Tensor, rank) == 80 && offset_of!(Tensor, dynamic) == 120);
    assert!(size_of::<Op>() == 80 && size_of::<Param>() == 160 && size_of::<MemoryDescriptor>() == 48);
};

/// # Safety
/// `items` is null, or points at `count` items that outlive `'a`.
pub(super) unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count as usize) } }
}

/// A C string as far as it is UTF-8: the runtime cuts long names, even inside a character.
///
/// # Safety
/// `text` is null, or a C string that outlives `'a`.
pub(super) unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    let bytes = if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() };
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}
