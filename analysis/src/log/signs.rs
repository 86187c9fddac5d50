//! The messages that give a cause away. Teaching `explain` a new one is adding a row here.

use Rank::{Detour, Reason, Refusal, Symptom};

use super::Cause::{self, *};

/// How much a message says. The root is the first message of the first rank that has any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// It states why the run failed.
    Reason,
    /// It follows from a reason, which may not have been logged.
    Symptom,
    /// Only an error code, which changes on its way up.
    Code,
    /// Only the step that failed.
    Step,
    /// An operator was refused. Runs survive that, so a real failure comes first.
    Refusal,
    /// The run went on, but not as it was meant to.
    Detour,
    /// An error that no row knows.
    Unexplained,
}

pub(super) struct Sign {
    pub(super) rank: Rank,
    /// A regular expression, as [`super::messages::pattern`] reads it. The group `op` is the operator.
    pub(super) pattern: &'static str,
    /// `None` where the message does not favour one of `also`.
    pub(super) cause: Option<Cause>,
    /// Other causes that print the same.
    pub(super) also: &'static [Cause],
    /// A sentence, in which `${group}` stands for that part of the message.
    pub(super) detail: &'static str,
    /// Replaces the cause's usual fix.
    pub(super) fix: Option<&'static str>,
    /// A pattern, and whether the log must have it or lack it for this sign to count.
    pub(super) condition: Option<(&'static str, bool)>,
}

const fn sign(rank: Rank, cause: Cause, pattern: &'static str) -> Sign {
    Sign { rank, cause: Some(cause), ..step(pattern, &[]) }
}

const fn step(pattern: &'static str, also: &'static [Cause]) -> Sign {
    Sign { rank: Rank::Step, pattern, cause: None, also, detail: "", fix: None, condition: None }
}

impl Sign {
    const fn or(self, also: &'static [Cause]) -> Self {
        Self { also, ..self }
    }

    const fn says(self, detail: &'static str) -> Self {
        Self { detail, ..self }
    }

    const fn fixed_by(self, fix: &'static str) -> Self {
        Self { fix: Some(fix), ..self }
    }

    const fn with(self, pattern: &'static str) -> Self {
        Self { condition: Some((pattern, true)), ..self }
    }

    const fn unless(self, pattern: &'static str) -> Self {
        Self { condition: Some((pattern, false)), ..self }
    }
}

const NO_SKEL: &str = "qnn_open failed|Failed to load skel|Transport layer setup failed|open failed for.*Skel";

const WHY_ON_THE_CPU: &[Cause] = &[OpRejected, DynamicShape, BackendMissing];

/// Of two signs on one line, the earlier row counts.
pub(super) const SIGNS: &[Sign] = &[
    // Libraries and the chip.
    sign(Reason, SkelPathSeparator, r"apps_std_fopen\w* (?:done|failed) for (?<path>[^\s:]+:[^\s\\]*Skel\.so)")
        .with(NO_SKEL)
        .says("It looked for ${path}."),
    sign(Reason, SkelOpen, "apps_dev_init failed").with("0x80000416").fixed_by(
        "The DSP refused the session itself, so the skel's path is not at fault. Check that this process may use the \
         cDSP: its SELinux domain, access to the FastRPC device, and unsigned protection domains.",
    ),
    sign(Reason, SkelOpen, r"remote_handle\w*open\w* failed for \S*?(?<skel>libQnnHtpV\d+Skel\.so)")
        .unless(r"opened handle.*libQnnHtpV\d+Skel")
        .says("It needs ${skel}."),
    sign(Reason, SkelOpen, "qnn_open failed"),
    sign(Reason, RpcLibHidden, r"libcdsprpc\.so\W* (?:not found|needed or dlopened by.*not accessible)"),
    sign(Reason, LibMismatch, r"(?<lib>Stub|Skel) lib id mismatch: expected \((?<a>.*?)\), detected \((?<b>.*?)\)")
        .says("The backend is ${a}, and the ${lib} library is ${b}."),
    sign(Reason, LibMismatch, "lib id mismatch"),
    sign(Reason, LibLoad, r"(?<stub>libQnnHtpV\d+Stub\.so)\W* (?:not found|cannot open shared)")
        .says("${stub} was not found."),
    sign(Reason, BackendMissing, r"Unable to load backend|Cannot Open QNN library \S*QnnHtp\."),
    sign(Reason, BackendMissing, "Backend QnnBackend is not registered")
        .fixed_by("Build ExecuTorch with EXECUTORCH_BUILD_QNN=ON, and link qnn_executorch_backend into the app."),
    sign(Reason, SocUnsupported, r"Unsupported Snapdragon Model|\(SnapdragonModel\) is unknown|No Snapdragon SOC det"),
    sign(Symptom, LibMismatch, r"(?:Remote symbols|transport for device, error:|load skel, error:) 1008")
        .or(&[SkelOpen]),
    sign(Symptom, SkelOpen, "(?:Failed|Unable) to load skel|Transport layer setup failed").or(&[
        SkelPathSeparator,
        LibMismatch,
        RpcLibHidden,
    ]),
    step("Device Creation failure", &[SkelOpen, LibMismatch, SocUnsupported, UnknownSoc]),
    // Loading a model.
    sign(Reason, BinaryTooNew, "Using newer context binary on old SDK"),
    sign(Reason, WrapperNewerThanRuntime, r"Unsupported model IR version: (?<a>\d+), max supported IR \w+: (?<b>\d+)")
        .says("Its IR version is ${a}, and this runtime reads up to ${b}."),
    sign(Reason, ArchMismatch, r"Request feature arch with value (?<arch>\d+) unsupported")
        .says("The binary is for v${arch}."),
    sign(Reason, VtcmMismatch, r"Request feature vtcm size with value (?<bytes>\d+) unsupported")
        .says("The binary asks for ${bytes} bytes."),
    sign(Reason, SideFileMissing, "file path in ep_cache_context does not exist"),
    sign(Reason, OutputExists, "Failed to generate EP context model since the file.*exists? already"),
    sign(Reason, PdMemory, r"Failed to find available PD.*?context size estimate (?<bytes>\d+)")
        .says("This one needs about ${bytes} bytes."),
    sign(Reason, PdMemory, "Failed to find available PD"),
    sign(Reason, WeightsMap, r"fastrpc memory map for fd: \d+ with length: (?<bytes>\d+) failed")
        .says("A buffer of ${bytes} bytes could not be mapped."),
    sign(Reason, WeightsMap, "Failed to map weights buffer|Could not allocate persistent weights buffer"),
    sign(Symptom, NoMatchingSoc, "No runnable cache selected"),
    sign(Symptom, NotAContextBinary, "Failed to (?:interpret QNN context binary|get context binary info)"),
    sign(Detour, WrongSideFile, "context binary has renamed graph I/O but no io_name_overrides"),
    step(
        "(?:Could not|Can.t|Fail(?:ed)? to) create context from binary|Create From Binary fail",
        &[BinaryTooNew, ArchMismatch, VtcmMismatch, PdMemory, WeightsMap, NotAContextBinary],
    ),
    // Compiling.
    sign(Reason, GraphTooLarge, r"graph requires estimated allocation of (?<a>\d+) KB, limit is (?<b>\d+) KB")
        .says("It needs ${a} KB, and the limit is ${b} KB."),
    sign(Reason, OpCreate, r#""(?<op>[^"]+?)\\?" generated: could not create op"#),
    sign(Reason, OpCreate, "could not create op"),
    sign(Reason, TcmTooSmall, r#""(?<op>[^"]+?)\\?" generated: Requires \w+ bytes of TCM"#),
    sign(Reason, TcmTooSmall, r"requires (?<a>\w+?) bytes of TCM, which is greater than the TCM size of (?<b>\w+)")
        .says("It needs ${a} bytes of the ${b} that there are."),
    sign(Reason, DuplicateTensor, "Tensor name (?<name>.+?) already exists in the graph").says("The name is ${name}."),
    sign(Symptom, OpCreate, r"graph prepare failed 12(?:\D|$)"),
    sign(Symptom, TcmTooSmall, r"graph prepare failed 13(?:\D|$)"),
    step("Graph Finalize failure|Failed to finalize (?:QNN )?graph", &[OpCreate, TcmTooSmall, GraphTooLarge]),
    sign(Refusal, NoFp16, "SocModel doesn.{1,3}t support FP16"),
    sign(Refusal, OpNeedsArch, r"has incorrect Value (?<a>6[5689]|7[359]|8[159]), expected >= (?<b>69|7[359]|8[159])")
        .says("The target is v${a}, and it needs v${b}."),
    sign(Refusal, DynamicShape, "Cannot get shape|Dynamic shape is not supported"),
    sign(Refusal, OpRejected, r"validateNativeOps (?:master op validator )?(?<op>.+?):qti\.aisw.*failed"),
    sign(Refusal, OpRejected, "Failed to validate op (?<op>.+?) with error"),
    sign(Refusal, OpRejected, r"backendValidateOpConfig\(\) failed for node `(?<op>.+?)`").or(&[NoFp16, OpNeedsArch]),
    sign(Refusal, OpRejected, r"Unsupported nodes in QNN EP: \{ name: (?<op>.+?), type: (?<type>\w+)")
        .or(&[DynamicShape])
        .says("Its type is ${type}."),
    sign(Detour, OpRejected, r"QNN Partitioner Op Support\]: (?<op>[^|]+?) \| False"),
    // Running.
    sign(Reason, InputDtype, r"Unexpected input data type\. Actual: \((?<a>\S+)\) , expected: \((?<b>\S+)\)")
        .says("It is ${a}, and the model takes ${b}."),
    sign(Reason, InputShape, "(?:Got invalid dimensions|Invalid rank) for input: (?<name>.+?) (?:for the foll|Got:)")
        .says("The input is ${name}."),
    sign(Reason, DspCrash, "SSR Detected|NPU crashed"),
    sign(Symptom, ExecFailed, r"Dma execution failed on the skel side\. result = (?:1100|6031)"),
    step("Graph Execution failure|qnn_graph_execute failed", &[ExecFailed, ExecTimeout, DspCrash]),
    sign(Detour, CpuFallback, r"Replacing (?<n>\d+) out of (?<m>\d+) node\(s\) with delegate \(TfLiteXNNPackDelegate")
        .unless(r"with delegate \((?:\w*Qnn|DispatchDelegate)")
        .says("XNNPACK took ${n} of ${m} nodes, and QNN none."),
    sign(Detour, CpuFallback, "nodes that are assigned to the default CPU EP").or(WHY_ON_THE_CPU),
    sign(Detour, CpuFallback, "Some nodes were not assigned to the preferred execution providers")
        .or(WHY_ON_THE_CPU)
        .says("That is harmless if they only compute shapes, or quantize the inputs and outputs."),
];

/// Errors that healthy runs print. Lines of a lower severity need no row: only a sign is ever blamed.
pub(super) const HARMLESS: &[&str] = &[
    "unexpected GraphHtpSettings option",
    "Failed to create HTP power config id",
    "No alternate configuration present",
    "Initializing HtpProvider",
    "PrepareLib isn.{1,3}t loaded",
    "sg_stubPtr is not null",
    "META does not have Alloc2 Support",
    "(?:Cost Based|Performance Estimates) unsupported",
    "Specified config SOC, ignoring",
    "HTP arch will be deprecated",
    "set by custom config is different from arch",
    "QnnContextCustomProtocol expected magic number",
    "apps_std_fopen",
    "DSP_INFO UNSUPPORTED_KEY",
];
