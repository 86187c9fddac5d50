use std::ffi::c_void;
use std::ptr;

use qnnscope_core::limits::{MAX_NESTING, at_most};
use qnnscope_core::model::{Event, EventKind, EventSink, Unit, Value};

use super::abi::{self, EventData, Handle};
use super::api::Api;
use crate::Result;

/// Reads the events behind a QNN profile handle. It allocates nothing, and frees nothing.
///
/// An app that already calls QNN hands over its own handle after each `graphExecute`:
///
/// ```
/// use qnnscope_core::model::{Batch, EventSink, Phase};
/// use qnnscope_runner::{Profile, Result};
///
/// fn after_execute(profile: &Profile, sink: &mut dyn EventSink) -> Result<()> {
///     profile.events(sink)?;
///     Ok(sink.end(&Batch::new(Phase::Execute, Some("main")))?)
/// }
/// ```
#[derive(Debug)]
pub struct Profile {
    pub(super) api: Api,
    pub(super) handle: Handle,
}

impl Profile {
    /// Borrows an app's profile. It fails if the runtime is too old.
    ///
    /// # Safety
    /// `interface` points at the `QnnInterface_t` that `QnnInterface_getProviders` listed, and
    /// `handle` is a `Qnn_ProfileHandle_t` of that backend. Both outlive the result, and no other
    /// thread uses the handle during [`events`](Self::events).
    pub unsafe fn borrowed(interface: *const c_void, handle: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self { api: unsafe { Api::of(interface.cast())? }, handle })
    }

    /// Gives `sink` the events of the last profiled call, each parent before its children. The
    /// caller ends the batch.
    pub fn events(&self, sink: &mut dyn EventSink) -> Result<()> {
        let mut ids = ptr::null();
        let mut count = 0;
        // SAFETY: the handle is live, and keeps the list until it is next used.
        let ids = unsafe {
            self.api.profile_get_events(self.handle, &mut ids, &mut count)?;
            abi::slice(ids, count)
        };
        for &id in ids {
            self.walk(id, 0, sink)?;
        }
        Ok(())
    }

    fn walk(&self, id: u64, depth: u8, sink: &mut dyn EventSink) -> Result<()> {
        at_most(depth.into(), MAX_NESTING, "the nesting of events")?;
        let mut data = EventData { kind: 0, unit: 0, value: 0, label: ptr::null() };
        let mut children = ptr::null();
        let mut count = 0;
        // SAFETY: the id comes from the profile, which keeps the label and the list.
        let (label, children) = unsafe {
            self.api.profile_get_event_data(id, &mut data)?;
            self.api.profile_get_sub_events(id, &mut children, &mut count)?;
            (abi::text(data.label), abi::slice(children, count))
        };
        let mut event = Event::new(label, EventKind(data.kind), Value::Integer(data.value), Unit::from_code(data.unit));
        event.depth = depth;
        sink.event(&event)?;
        for &child in children {
            self.walk(child, depth + 1, sink)?;
        }
        Ok(())
    }
}
