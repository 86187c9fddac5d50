use qnnscope_analysis::error::{Error, Result};
use qnnscope_analysis::report::{Cell, Report, Table, Tone};
use serde::Serialize;

use crate::command::output::Output;
use crate::device::adb::{Adb, Attached};
use crate::device::phone::Phone;
use crate::device::{Access, IS_EMULATOR, LOCAL};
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
        let attached = adb.attached();
        let rows: Vec<Row> = [self.local()]
            .into_iter()
            .chain(attached.iter().flatten().map(|device| self.remote(&adb, device)))
            .collect();
        let adb_error = attached.as_ref().err().map(Error::in_one_line);
        let mut report = Report::new(serde_json::json!({"devices": rows, "adb_error": adb_error}));
        let ready = rows.iter().filter(|row| row.lacks.is_empty()).count();
        report.say(Tone::Headline, format!("Ready to run models: {ready} of {}.", rows.len()));
        let mut table = Table::new("Devices", ["device", "product", "SoC", "NPU", "state"]);
        for row in &rows {
            let state = if row.lacks.is_empty() { (Tone::Good, "ready") } else { (Tone::Bad, "not ready") };
            let arch = row.htp_arch.map(|arch| format!("v{arch}"));
            table.row([
                row.name.as_str().into(),
                row.product.as_str().into(),
                row.soc.clone().into(),
                arch.into(),
                Cell::Marked(state.0, state.1.into()),
            ]);
        }
        report.table(table);
        for (row, lack) in rows.iter().flat_map(|row| row.lacks.iter().map(move |lack| (row, lack))) {
            report.say(Tone::Warning, format!("{}: {}.", row.name, lack.what));
            lack.fix.iter().for_each(|fix| report.say(Tone::Detail, fix));
        }
        let next = match rows.len() {
            1 => "adb has no device attached: plug in a phone with USB debugging on, or use `adb connect`.",
            _ => "Give `qnnscope run --device` a name or a SoC from this table.",
        };
        report.say(Tone::Aside, adb_error.map_or(next.into(), |error| format!("No phone can be listed: {error}")));
        self.output.emit(&report)?;
        Ok(Exit::Done)
    }

    fn local(&self) -> Row {
        let product = if IS_EMULATOR { "the x86 emulator" } else { "this machine's NPU" };
        let lacks = self.access.libraries.folder().err().into_iter().map(Lack::from).collect();
        Row { name: LOCAL.into(), product: product.into(), lacks, ..Row::default() }
    }

    fn remote(&self, adb: &Adb, device: &Attached) -> Row {
        let name = device.serial.clone();
        let phone = Phone::open(adb, device, &self.access)
            .and_then(|phone| self.clean.then(|| phone.clean()).transpose().map(|_| phone));
        match phone {
            Err(error) => Row { name, lacks: vec![error.into()], ..Row::default() },
            Ok(phone) => Row {
                name,
                lacks: phone.lacks().into_iter().map(Lack::from).collect(),
                htp_arch: phone.identity.soc.map(|soc| soc.arch),
                soc: Some(phone.identity.chip).filter(|chip| !chip.is_empty()),
                product: phone.identity.product,
            },
        }
    }
}
