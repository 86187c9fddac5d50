use qnnscope_analysis::internal::report::{Cell, Report, Table, Tone};
use qnnscope_analysis::{Error, Result};
use serde::Serialize;

use crate::command::output::Output;
use crate::device::adb::{Adb, Attached};
use crate::device::phone::Phone;
use crate::device::{Access, HAS_A_RUNTIME, LOCAL};
use crate::exit::Exit;

/// List where models can run, with each device's chip and what it lacks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  qnnscope devices --device-lib qnn-runtime-2.51.0.aar")]
pub(crate) struct Devices {
    /// Remove the runner, libraries and models that runs keep on each device
    #[arg(long)]
    clean: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    output: Output,
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    product: String,
    soc: Option<String>,
    htp_arch: Option<u32>,
    lacks: Vec<Lack>,
    #[serde(skip)]
    was_cleaned: bool,
}

#[derive(Serialize)]
struct Lack {
    what: String,
    fix: Option<String>,
}

impl From<Error> for Lack {
    fn from(error: Error) -> Self {
        Self { what: error.message, fix: error.next_step }
    }
}

impl Devices {
    pub(super) fn run(self) -> Result<Exit> {
        let adb = Adb::new(None);
        let mut rows = vec![self.local()];
        let mut adb_error = None;
        match adb.attached() {
            Ok(attached) => rows.extend(attached.iter().map(|device| self.remote(&adb, device))),
            Err(error) => adb_error = Some(error.in_one_line()),
        }
        self.output.emit(&report(&rows, adb_error))?;
        Ok(Exit::Done)
    }

    fn local(&self) -> Row {
        let product = if !HAS_A_RUNTIME {
            "a Mac"
        } else if self.access.libraries.is_emulator() {
            "the x86 emulator"
        } else {
            "this machine's NPU"
        };
        let lacks = self.access.libraries.folder().err().into_iter().map(Lack::from).collect();
        Row { name: LOCAL.into(), product: product.into(), lacks, ..Row::default() }
    }

    fn remote(&self, adb: &Adb, device: &Attached) -> Row {
        let name = device.serial.clone();
        match self.open_and_clean(adb, device) {
            Err(error) => Row { name, lacks: vec![error.into()], ..Row::default() },
            Ok(phone) => Row {
                name,
                lacks: phone.lacks().into_iter().map(Lack::from).collect(),
                htp_arch: phone.identity.soc.map(|soc| soc.arch),
                soc: Some(phone.identity.chip).filter(|chip| !chip.is_empty()),
                product: phone.identity.product,
                was_cleaned: self.clean,
            },
        }
    }

    fn open_and_clean(&self, adb: &Adb, device: &Attached) -> Result<Phone> {
        let phone = Phone::open(adb, device, &self.access)?;
        if self.clean {
            phone.clean()?;
        }
        Ok(phone)
    }
}

/// The first row is this machine's.
fn report(rows: &[Row], adb_error: Option<String>) -> Report<'static> {
    let mut report = Report::new(serde_json::json!({"devices": rows, "adb_error": adb_error}));
    let ready = rows.iter().filter(|row| row.lacks.is_empty()).count();
    report.say(Tone::Headline, format!("Ready to run models: {ready} of {}.", rows.len()));
    let mut table = Table::new("Devices", ["device", "product", "SoC", "NPU", "state"]);
    for row in rows {
        let (tone, state) = if row.lacks.is_empty() { (Tone::Good, "ready") } else { (Tone::Bad, "not ready") };
        let arch = row.htp_arch.map(|arch| format!("v{arch}"));
        table.row([
            row.name.as_str().into(),
            row.product.as_str().into(),
            row.soc.clone().into(),
            arch.into(),
            Cell::Marked(tone, state.into()),
        ]);
    }
    report.table(table);
    for row in rows {
        if row.was_cleaned {
            report.say(Tone::Aside, format!("{}: removed what runs had kept there.", row.name));
        }
        for lack in &row.lacks {
            report.say(Tone::Warning, format!("{}: {}.", row.name, lack.what));
            if let Some(fix) = &lack.fix {
                report.say(Tone::Detail, fix);
            }
        }
    }
    let next_step = match adb_error {
        Some(error) => format!("No phone can be listed: {error}"),
        None if rows.len() == 1 => {
            "adb has no device attached: plug in a phone with USB debugging on, or use `adb connect`.".into()
        }
        None => "Give `qnnscope run --device` a name or a SoC from this table.".into(),
    };
    report.say(Tone::Aside, next_step);
    report
}
