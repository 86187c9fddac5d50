//! QNN's function tables, as typed calls that turn a status into a `Result`.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr;

use super::abi::{self, Configs, EventData, Handle, Infrastructure, MemoryDescriptor, PlatformInfo, Status, Tensor};
use crate::{Error, Result};

pub(super) type LogCallback = unsafe extern "C" fn(*const c_char, u32, u64, *mut c_void);

/// The error code of a feature that a backend lacks.
const NOT_SUPPORTED: u16 = 1000;

/// The slots of [`Api`] that are also reached without its methods.
pub(super) mod slot {
    pub(in crate::qnn) const GRAPH_CREATE: usize = 15;
    pub(in crate::qnn) const GRAPH_ADD_NODE: usize = 18;
    pub(in crate::qnn) const TENSOR_CREATE: usize = 24;
    pub(super) const ERROR_GET_MESSAGE: usize = 48;
}

/// An option code and its fields.
pub(super) type PowerConfig = [u32; 17];

/// Declares a table's functions by slot. Each is as unsafe as the C function that it calls.
macro_rules! table {
    ($(#[$doc:meta])* $table:ident, $describe:expr;
     $($slot:literal $c_name:literal $name:ident($($argument:ident: $type:ty),*);)*) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub(super) struct $table(pub(super) *const *const c_void);

        impl $table {$(
            #[allow(clippy::too_many_arguments)]
            pub(super) unsafe fn $name(self, $($argument: $type),*) -> Result<()> {
                type Function = Option<unsafe extern "C" fn($($type),*) -> Status>;
                // SAFETY: the slot holds this function or null, and the caller vouches for the arguments.
                let status = unsafe { self.0.add($slot).cast::<Function>().read().map(|f| f($($argument),*)) };
                match status.map_or(NOT_SUPPORTED, |status| status as u16) {
                    0 => Ok(()),
                    code => Err(Error::Qnn { call: $c_name, code, name: $describe(self, code) }),
                }
            }
        )*}
    };
}

table! {
    /// A backend's functions.
    Api, Api::error_name;
    1 "backendCreate" backend_create(log: Handle, configs: Configs, backend: *mut Handle);
    4 "backendGetBuildId" backend_get_build_id(text: *mut *const c_char);
    5 "backendRegisterOpPackage" backend_register_op_package(
        backend: Handle, path: *const c_char, provider: *const c_char, target: *const c_char);
    8 "backendFree" backend_free(backend: Handle);
    9 "contextCreate" context_create(backend: Handle, device: Handle, configs: Configs, context: *mut Handle);
    11 "contextGetBinarySize" context_get_binary_size(context: Handle, size: *mut u64);
    12 "contextGetBinary" context_get_binary(context: Handle, buffer: *mut u8, size: u64, written: *mut u64);
    13 "contextCreateFromBinary" context_create_from_binary(
        backend: Handle, device: Handle, configs: Configs, binary: *const u8, size: u64, context: *mut Handle,
        profile: Handle);
    14 "contextFree" context_free(context: Handle, profile: Handle);
    15 "graphCreate" graph_create(context: Handle, name: *const c_char, configs: Configs, graph: *mut Handle);
    18 "graphAddNode" graph_add_node(graph: Handle, op: abi::Op);
    19 "graphFinalize" graph_finalize(graph: Handle, profile: Handle, signal: Handle);
    20 "graphRetrieve" graph_retrieve(context: Handle, name: *const c_char, graph: *mut Handle);
    21 "graphExecute" graph_execute(
        graph: Handle, inputs: *const Tensor, input_count: u32, outputs: *mut Tensor, output_count: u32,
        profile: Handle, signal: Handle);
    24 "tensorCreateGraphTensor" tensor_create(graph: Handle, tensor: *mut Tensor);
    25 "logCreate" log_create(callback: LogCallback, level: u32, log: *mut Handle);
    27 "logFree" log_free(log: Handle);
    28 "profileCreate" profile_create(backend: Handle, level: u32, profile: *mut Handle);
    30 "profileGetEvents" profile_get_events(profile: Handle, ids: *mut *const u64, count: *mut u32);
    31 "profileGetSubEvents" profile_get_sub_events(event: u64, ids: *mut *const u64, count: *mut u32);
    32 "profileGetEventData" profile_get_event_data(event: u64, data: *mut EventData);
    34 "profileFree" profile_free(profile: Handle);
    35 "memRegister" mem_register(context: Handle, memory: *const MemoryDescriptor, count: u32, handles: *mut Handle);
    36 "memDeRegister" mem_deregister(handles: *const Handle, count: u32);
    37 "deviceGetPlatformInfo" device_get_platform_info(log: Handle, info: *mut *const PlatformInfo);
    38 "deviceFreePlatformInfo" device_free_platform_info(log: Handle, info: *const PlatformInfo);
    39 "deviceGetInfrastructure" device_get_infrastructure(infrastructure: *mut *const Infrastructure);
    40 "deviceCreate" device_create(log: Handle, configs: Configs, device: *mut Handle);
    43 "deviceFree" device_free(device: Handle);
}

table! {
    /// The HTP's clock controls.
    PowerApi, |_, _| None;
    0 "createPowerConfigId" create_id(device: u32, core: u32, id: *mut u32);
    1 "destroyPowerConfigId" destroy_id(id: u32);
    2 "setPowerConfig" set(id: u32, configs: *const *const PowerConfig);
}

/// A provider with its function table, padded beyond the size that any SDK gives it.
pub(super) type PaddedProvider = Padded<192>;

#[repr(C)]
pub(super) struct Padded<const WORDS: usize>(pub(super) [*const c_void; WORDS]);

table! {
    /// The functions of `libQnnSystem`.
    SystemApi, |_, _| None;
    9 "dlcCreateFromBinary" dlc_create(log: Handle, dlc: *const u8, size: u64, handle: *mut Handle);
    10 "dlcComposeGraphs" dlc_compose(
        dlc: Handle, configs: Configs, config_count: u32, backend: Handle, context: Handle, provider: PaddedProvider,
        info_version: u32, graphs: *mut u64, graph_count: *mut u64);
    12 "dlcFree" dlc_free(dlc: Handle);
}

impl Api {
    /// The oldest interface whose table and tensors are laid out as declared here: SDK 2.28's.
    const OLDEST: [u32; 3] = [2, 21, 0];

    /// # Safety
    /// `provider` is one that `QnnInterface_getProviders` returned, or a copy of it.
    pub(super) unsafe fn of(provider: *const abi::Provider) -> Result<Self> {
        // SAFETY: the caller's promise.
        let version = unsafe { (*provider).core_api };
        let [major, minor, _] = version;
        if major != Self::OLDEST[0] || version < Self::OLDEST {
            return Err(Error::Runtime(format!(
                "the runtime has QNN interface {major}.{minor}; use SDK 2.28 or a later 2.x"
            )));
        }
        // SAFETY: the caller's promise.
        let functions = unsafe { &raw const (*provider).functions };
        Ok(Self(functions.cast()))
    }

    fn error_name(self, code: u16) -> Option<String> {
        type GetMessage = Option<unsafe extern "C" fn(Status, *mut *const c_char) -> Status>;
        let mut name = ptr::null();
        // SAFETY: the slot is errorGetMessage or null, and the text that it gives is static.
        unsafe {
            let get_message = self.0.add(slot::ERROR_GET_MESSAGE).cast::<GetMessage>().read()?;
            if get_message(code.into(), &mut name) != 0 || name.is_null() {
                return None;
            }
            // An explanation may follow the name.
            abi::text(name).split(':').next().map(str::to_owned)
        }
    }
}

/// Takes a backend's answer that it has no such feature as success.
pub(super) fn if_supported(result: Result<()>) -> Result<()> {
    match result {
        Err(Error::Qnn { code: NOT_SUPPORTED, .. }) => Ok(()),
        other => other,
    }
}

/// Loads a library, for good, and returns the first provider that its `entry` function lists.
///
/// # Safety
/// The library is QNN's, and `P` is what `entry` lists.
pub(super) unsafe fn load_provider<P>(path: &Path, entry: &str) -> Result<*const P> {
    let fault = |what: &dyn std::fmt::Display| Error::Runtime(format!("{}: {what}", path.display()));
    // SAFETY: the caller's promise. The library is never unloaded, so its providers stay valid.
    unsafe {
        let library = libloading::Library::new(path).map_err(|error| {
            fault(&format_args!("cannot be loaded: {}", std::error::Error::source(&error).unwrap_or(&error)))
        })?;
        let library = std::mem::ManuallyDrop::new(library);
        let list = library.get::<unsafe extern "C" fn(*mut *const *const P, *mut u32) -> Status>(entry);
        let list = list.map_err(|_| fault(&format_args!("this is not a QNN library: it has no {entry}")))?;
        let mut providers = ptr::null();
        let mut count = 0;
        list(&mut providers, &mut count);
        abi::slice(providers, count).first().copied().ok_or_else(|| fault(&"it offers no interface"))
    }
}
