//! The measuring loop allocates nothing: a job makes as many allocations for 3 runs as for 3,000.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::PathBuf;

use qnnscope_core::model::DataType;
use qnnscope_runner::{Job, Outputs, Span, TensorFile};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

// SAFETY: it only counts, and passes each call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn feeding_profiling_saving_and_scoring_allocate_nothing() {
    const SAMPLES: usize = 200;
    let case = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../tests/data/onnxruntime/cnn_a8w8");
    let file = |name: &str, path: &str| {
        vec![TensorFile::new(Some(name.into()), Span::whole(&case.join(path)).unwrap(), Some(DataType::F32.0))]
    };
    let mut job = Job::new(Span::whole(&case.join("context.bin")).unwrap());
    job.settings.backend = std::env::var_os("STAND_IN_BACKEND").expect("set by scripts/checks/stand-in").into();
    job.inputs = vec![file("image", "inputs/0/image.raw"); SAMPLES];
    job.references = vec![file("logits", "reference/Result_0/logits.raw"); SAMPLES];

    let [few, many] = [3, 3000].map(|runs| {
        let folder = tempfile::tempdir().unwrap();
        job.outputs.insert(Outputs::default()).folder = folder.path().to_owned();
        job.schedule.runs = Some(runs);
        let before = ALLOCATIONS.get();
        job.record(std::io::sink()).unwrap();
        let made = ALLOCATIONS.get() - before;
        assert_eq!(folder.path().read_dir().unwrap().count(), SAMPLES.min(runs as usize));
        made
    });
    assert!(few > 0);
    assert_eq!(few, many);
}
