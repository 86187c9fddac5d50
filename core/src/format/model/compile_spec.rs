//! The options that ExecuTorch compiled a QNN partition with, under ExecuTorch's own names.

use crate::Result;
use crate::syntax::flatbuffer::{Table, Tables};

/// A group of named settings.
#[derive(Debug, Clone, Copy)]
pub struct Settings<'a> {
    table: Table<'a>,
    schema: Schema,
}

/// One setting's value.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Setting<'a> {
    /// Left at its default.
    Absent,
    /// On or off.
    Flag(bool),
    /// A number, or the code of one of several choices.
    Number(i32),
    /// A text, such as a path.
    Text(&'a str),
    /// Further settings.
    Group(Settings<'a>),
    /// Several values.
    List(List<'a>),
}

/// The elements of a setting that is a list.
#[derive(Debug, Clone, Copy)]
pub struct List<'a>(Elements<'a>);

#[derive(Debug, Clone, Copy)]
enum Elements<'a> {
    Groups(Tables<'a>, Schema),
    Texts { table: Table<'a>, field: usize, next: usize },
}

/// A table of ExecuTorch's `qc_compiler_spec.fbs`: a field's place in the list is its slot.
type Schema = &'static [(&'static str, Type)];

#[derive(Debug, Clone, Copy)]
enum Type {
    Flag,
    FlagSetByDefault,
    Number,
    Text,
    /// A list of texts; up to release 0.6, one.
    Texts,
    Group(Schema),
    Groups(Schema),
}
use Type::{Flag, FlagSetByDefault, Group, Groups, Number, Text, Texts};

const HTP_INFO: Schema = &[("htp_arch", Number), ("vtcm_size_in_mb", Number)];
const SOC_INFO: Schema =
    &[("soc_model", Number), ("htp_info", Group(HTP_INFO)), ("lpai_info", Group(&[("lpai_hardware_version", Number)]))];
const PACKAGES: Schema = &[("op_package_infos", Groups(&[("op_package_name", Text), ("op_package_path", Text)]))];
const TARGET: Schema = &[("soc_info", Group(SOC_INFO)), ("backend_options", Groups(BACKEND))];
const TARGETS: Schema = &[("targets", Groups(TARGET)), ("fcb_reference_weight_sharing", FlagSetByDefault)];
const BACKEND: Schema =
    &[("backend_type", Number), ("htp_options", Group(HTP)), ("gpu_options", Group(&[])), ("lpai_options", Group(&[]))];

const HTP: Schema = &[
    ("max_sf_buf_size", Number),
    ("performance_mode", Number),
    ("precision", Number),
    ("pd_session", Number),
    ("use_conv_hmx", Flag),
    ("use_dlbc", Flag),
    ("use_fold_relu", Flag),
    ("use_multi_contexts", Flag),
    ("use_weight_sharing", Flag),
    ("use_slc_allocator", Flag),
    ("use_graph_splitting", Flag),
];

const ROOT: Schema = &[
    ("soc_info", Group(SOC_INFO)),
    ("backend_options", Group(BACKEND)),
    ("library_path", Text),
    ("log_level", Number),
    ("online_prepare", Flag),
    ("dump_intermediate_outputs", Flag),
    ("profile_level", Number),
    ("shared_buffer", Flag),
    ("is_from_context_binary", Flag),
    ("saver", Flag),
    ("saver_output_dir", Text),
    ("op_package_options", Group(PACKAGES)),
    ("use_mha2sha", Flag),
    ("target_options", Group(TARGETS)),
];

const HTP_UP_TO_1_0: Schema = &[
    ("max_sf_buf_size", Number),
    ("performance_mode", Number),
    ("precision", Number),
    ("pd_session", Number),
    ("skel_library_dir", Text),
    ("use_conv_hmx", Flag),
    ("use_dlbc", Flag),
    ("use_fold_relu", Flag),
    ("use_multi_contexts", Flag),
    ("use_weight_sharing", Flag),
];

const ROOT_UP_TO_1_0: Schema = &[
    ("soc_info", Group(&[("soc_model", Number), ("htp_info", Group(HTP_INFO))])),
    ("backend_options", Group(&[("backend_type", Number), ("htp_options", Group(HTP_UP_TO_1_0))])),
    ("graph_name", Texts),
    ("library_path", Text),
    ("log_level", Number),
    ("online_prepare", Flag),
    ("dump_intermediate_outputs", Flag),
    ("profile_level", Number),
    ("shared_buffer", Flag),
    ("is_from_context_binary", Flag),
    ("saver", Flag),
    ("saver_output_dir", Text),
    ("op_package_options", Group(PACKAGES)),
];

impl<'a> Settings<'a> {
    pub(super) fn parse(spec: &'a [u8]) -> Result<Self> {
        const LOG_LEVEL_SLOT: usize = 3;
        const HIGHEST_LOG_LEVEL: u32 = 5;
        let table = Table::root(spec, 0)?;
        // The spec has no version. The slot of the log level used to hold the offset of a string.
        let is_old = table.scalar::<u32>(LOG_LEVEL_SLOT)? > HIGHEST_LOG_LEVEL;
        Ok(Self { table, schema: if is_old { ROOT_UP_TO_1_0 } else { ROOT } })
    }

    /// Each setting with its name. Lists may point at one group many times, so a caller that walks
    /// them all should spend a [`Budget`](crate::limits::Budget).
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Result<Setting<'a>>)> + use<'a> {
        let table = self.table;
        self.schema.iter().enumerate().map(move |(field, &(name, kind))| (name, setting(table, field, kind)))
    }
}

fn setting(table: Table<'_>, field: usize, kind: Type) -> Result<Setting<'_>> {
    Ok(match kind {
        Flag => Setting::Flag(table.scalar::<u8>(field)? != 0),
        FlagSetByDefault => Setting::Flag(table.optional::<u8>(field)? != Some(0)),
        Number => Setting::Number(table.scalar(field)?),
        Texts if is_list_of_texts(table, field) => Setting::List(List(Elements::Texts { table, field, next: 0 })),
        Text | Texts => Setting::Text(table.text(field)?),
        Group(schema) => match table.table(field)? {
            Some(table) => Setting::Group(Settings { table, schema }),
            None => Setting::Absent,
        },
        Groups(schema) => Setting::List(List(Elements::Groups(table.tables(field)?, schema))),
    })
}

/// A single text, read as a list, has offsets that lead nowhere.
fn is_list_of_texts(table: Table<'_>, field: usize) -> bool {
    let Ok(mut texts) = table.texts(field) else { return false };
    texts.next().is_none_or(|first| first.is_ok())
}

impl<'a> Iterator for List<'a> {
    type Item = Result<Setting<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.0 {
            Elements::Groups(tables, schema) => {
                Some(tables.next()?.map(|table| Setting::Group(Settings { table, schema })))
            }
            Elements::Texts { table, field, next } => {
                let text = table.text_at(*field, *next);
                *next += 1;
                Some(text.transpose()?.map(Setting::Text))
            }
        }
    }
}
