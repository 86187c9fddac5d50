//! AIMET's encodings, which the converter takes as `--quantization_overrides`: versions 0.6.1, 1.0.0
//! and 2.0.0. People edit these by hand, so an entry is read field by field and a fault names it.

use qnnscope_core::limits::{Budget, MAX_RANK};
use qnnscope_core::model::{Affine, DataType, Role};
use serde_json::Value;

use super::python_json;
use super::scales::{self, Array};
use crate::error::{Error, InFile, Result};
use crate::load::Input;
use crate::model::Model;
use crate::model::graph::{Encoding, Granularity, Graph, Level, Tensor};

/// What is wrong with an entry.
type Parsed<T> = std::result::Result<T, String>;
type Coded = (DataType, Encoding);

/// The keys that hold entries, and the role of their tensors. Version 2.0.0 has only the last.
const SECTIONS: [(&str, Role); 3] = [
    ("activation_encodings", Role::Intermediate),
    ("param_encodings", Role::Constant),
    ("encodings", Role::Intermediate),
];
/// The keys of a torch module's entry.
const SIDES: [&str; 2] = ["input", "output"];

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let file: Value = python_json::parse(&input.text(), &input.path)?;
    let version = file["version"].as_str();
    if let Some(version) = version
        && !["0.", "1.", "2."].iter().any(|major| version.starts_with(major))
    {
        return Err(Error::file(&input.path, format_args!("encodings version {version} is not supported"))
            .next("Export version 2.0.0, 1.0.0 or 0.6.1."));
    }
    let mut graph = Graph::new(input.path.file_stem().unwrap_or_default().to_string_lossy());
    graph.level = Level::Overrides;
    let mut budget = Budget::for_input(input.bytes.len());
    for (key, role) in SECTIONS {
        pay_for_names(&file[key], &mut budget).in_file(&input.path)?;
        for (name, coded) in section(&file[key]).map_err(|why| fault(input, key, &why))? {
            let (data_type, encoding) =
                coded.map_err(|why| fault(input, &format!("the entry {name} of {key}"), &why))?;
            let tensor = graph.entry(&name);
            *tensor = Tensor { name, role, data_type: Some(data_type), encoding, ..Tensor::default() };
            // A module's name also stands for its first output.
            if let Some(module) = tensor.name.strip_suffix(".output.0") {
                tensor.aliases.push(module.to_owned());
            }
        }
    }
    model.details.push(("version", version.unwrap_or("not stated").to_owned()));
    model.graphs.push(graph);
    Ok(())
}

fn fault(input: &Input, place: &str, why: &str) -> Error {
    Error::file(&input.path, format_args!("{place}: {why}")).next("Correct that entry, or export the encodings again.")
}

/// Each port of a module gets a copy of the module's name.
fn pay_for_names(section: &Value, budget: &mut Budget) -> qnnscope_core::Result<()> {
    let Some(modules) = section.as_object() else { return Ok(()) };
    for (name, module) in modules {
        let ports: usize = SIDES.iter().filter_map(|&side| module[side].as_object()).map(|ports| ports.len()).sum();
        budget.spend(name.len().saturating_mul(ports))?;
    }
    Ok(())
}

/// The version is told by the section's shape: files written by hand state none, or the wrong one.
fn section(section: &Value) -> Parsed<Vec<(String, Parsed<Coded>)>> {
    let mut tensors = Vec::new();
    match section {
        Value::Null => {}
        Value::Array(entries) => {
            for (index, entry) in entries.iter().enumerate() {
                let name = entry["name"].as_str().unwrap_or_default();
                if name.is_empty() {
                    return Err(format!("entry {} has no name", index + 1));
                }
                let coded = if entry.get("output_dtype").is_some() { version_2(entry) } else { version_1(entry) };
                tensors.push((name.to_owned(), coded));
            }
        }
        Value::Object(entries) => {
            for (name, entry) in entries.iter().flat_map(|(name, entry)| by_port(name, entry)) {
                tensors.push((name, version_0(entry)));
            }
        }
        _ => return Err("it is neither a list nor an object".into()),
    }
    Ok(tensors)
}

/// In a `*_torch.encodings` file a module has an entry for each of its inputs and outputs.
fn by_port<'a>(name: &str, entry: &'a Value) -> Vec<(String, &'a Value)> {
    let is_module = entry.as_object().is_some_and(|keys| keys.keys().all(|key| SIDES.contains(&key.as_str())));
    if !is_module {
        return vec![(name.to_owned(), entry)];
    }
    let mut entries = Vec::new();
    for side in SIDES {
        let Some(ports) = entry[side].as_object() else { continue };
        for (index, port) in ports {
            entries.push((format!("{name}.{side}.{index}"), port));
        }
    }
    entries
}

/// An entry for each channel.
fn version_0(entry: &Value) -> Parsed<Coded> {
    let channels = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
    let first = channels.first().ok_or("it is empty")?;
    let bits = bits(first, "bitwidth")?;
    let data_type = unsigned_or_float(first, bits)?;
    let affines: Option<Vec<Affine>> = channels.iter().map(|channel| affine(channel, bits)).collect::<Parsed<_>>()?;
    let encoding = match affines {
        _ if data_type.is_float() => Encoding::None,
        None => Encoding::Unknown(Granularity::Tensor),
        Some(channels) if channels.len() > 1 => Encoding::PerChannel { axis: None, channels, bits },
        Some(one) => Encoding::PerTensor { affine: one[0], bits },
    };
    Ok((data_type, encoding))
}

/// From the scale and offset or, failing those, from the range. `None` for a bit width alone.
fn affine(channel: &Value, bits: u32) -> Parsed<Option<Affine>> {
    let scale = number(channel, "scale")?;
    let offset = number(channel, "offset")?;
    let min = number(channel, "min")?;
    let max = number(channel, "max")?;
    if let (Some(scale), Some(offset)) = (scale, offset) {
        return Ok(Some(rounded(scale, offset)));
    }
    if let (Some(min), Some(max)) = (min, max) {
        return Ok(Some(covering(min, max, bits, is_set(&channel["is_symmetric"]))));
    }
    if [scale, offset, min, max].iter().all(Option::is_none) {
        return Ok(None);
    }
    Err("it needs both scale and offset, or both min and max".into())
}

/// The unsigned grid that covers a range, and zero.
fn covering(min: f64, max: f64, bits: u32, is_symmetric: bool) -> Affine {
    let half = f64::from(1u32 << (bits - 1));
    if is_symmetric {
        return rounded(min.abs().max(max.abs()) / (half - 1.0), -half);
    }
    let scale = (max.max(0.0) - min.min(0.0)) / (2.0 * half - 1.0);
    rounded(scale, min.min(0.0) / scale)
}

fn rounded(scale: f64, offset: f64) -> Affine {
    Affine { scale: scale as f32, offset: offset.round() as i32 }
}

/// Flat lists of scales and offsets, channel after channel.
fn version_1(entry: &Value) -> Parsed<Coded> {
    let kind = entry["enc_type"].as_str().unwrap_or_default().to_ascii_uppercase();
    let bits = bits(entry, if kind == "LPBQ" { "compressed_bw" } else { "bw" })?;
    let data_type = unsigned_or_float(entry, bits)?;
    if data_type.is_float() {
        return Ok((data_type, Encoding::None));
    }
    let scales = array(entry, "scale")?;
    if kind == "LPBQ" {
        let mut multipliers = array(entry, "per_block_int_scale")?;
        let channels = scales.values.len();
        multipliers.shape = vec![channels, multipliers.values.len().checked_div(channels).unwrap_or(0)];
        return Ok((signed(data_type), scales::lpbq(&scales.values, &multipliers, Some(1), bits)?.without_axis()));
    }
    let zero_points: Vec<f32> = array(entry, "offset")?.values.iter().map(|offset| -offset).collect();
    let encoding = match scales::encoding(&scales, &zero_points, None, false, bits)? {
        // The file does not say how many blocks make a channel.
        Encoding::PerChannel { channels, .. } if kind == "PER_BLOCK" => {
            Encoding::PerBlock { axis: None, blocks_per_channel: channels.len(), blocks: channels, bits }
        }
        other => other,
    };
    Ok((data_type, encoding))
}

/// The arguments of ONNX's QuantizeLinear.
fn version_2(entry: &Value) -> Parsed<Coded> {
    let name = entry["output_dtype"].as_str().unwrap_or_default();
    let data_type = DataType::from_name(name)
        .map(scales::fixed_point)
        .ok_or(format!("its output_dtype, {name}, is not supported"))?;
    let bits = data_type.bits();
    let axis = number(entry, "axis")?.map(|axis| axis as isize);
    let encoding = if data_type.is_float() {
        Encoding::None
    } else if entry.get("per_block_int_scale").is_some() {
        let multipliers = array(entry, "per_block_int_scale")?;
        scales::lpbq(&array(entry, "per_channel_float_scale")?.values, &multipliers, axis_in(axis, &multipliers), bits)?
    } else {
        let scales = array(entry, "y_scale")?;
        let in_blocks = number(entry, "block_size")?.is_some_and(|size| size > 0.0);
        scales::encoding(&scales, &array(entry, "y_zero_point")?.values, axis_in(axis, &scales), in_blocks, bits)?
    };
    Ok((data_type, encoding))
}

/// A negative axis counts from the tensor's end. Only scales in blocks have the tensor's rank to count by.
fn axis_in(axis: Option<isize>, scales: &Array) -> Option<usize> {
    let axis = axis?;
    let rank = scales.shape.len();
    if axis < 0 && rank > 1 { rank.checked_add_signed(axis) } else { usize::try_from(axis).ok() }
}

/// Before 2.0.0 every integer grid is unsigned, a symmetric one included.
fn unsigned_or_float(entry: &Value, bits: u32) -> Parsed<DataType> {
    Ok(match (entry["dtype"].as_str().unwrap_or("int").to_ascii_lowercase().as_str(), bits) {
        ("float", ..=16) => DataType::F16,
        ("float", _) => DataType::F32,
        ("int", ..=4) => DataType::UFIXED4,
        ("int", ..=8) => DataType::UFIXED8,
        ("int", ..=16) => DataType::UFIXED16,
        ("int", _) => DataType::UFIXED32,
        (other, _) => return Err(format!("its dtype is {other}, neither int nor float")),
    })
}

fn signed(data_type: DataType) -> DataType {
    if data_type == DataType::UFIXED4 { DataType::SFIXED4 } else { DataType::SFIXED8 }
}

fn bits(entry: &Value, key: &str) -> Parsed<u32> {
    let bits = number(entry, key)?.filter(|bits| (2.0..=32.0).contains(bits) && bits.fract() == 0.0);
    bits.map(|bits| bits as u32).ok_or(format!("it needs a {key} from 2 to 32"))
}

fn is_set(flag: &Value) -> bool {
    flag == true || flag.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
}

fn as_number(value: &Value, key: &str) -> Parsed<f64> {
    python_json::Number::from_value(value).ok_or_else(|| format!("its {key} is not a number"))
}

fn number(entry: &Value, key: &str) -> Parsed<Option<f64>> {
    entry.get(key).filter(|value| !value.is_null()).map(|value| as_number(value, key)).transpose()
}

/// A number, or lists of them nested to one depth. Empty where absent.
fn array(entry: &Value, key: &str) -> Parsed<Array> {
    let mut level: Vec<&Value> = entry.get(key).filter(|value| !value.is_null()).into_iter().collect();
    let mut shape = Vec::new();
    while shape.len() < MAX_RANK {
        let Some(Value::Array(first)) = level.first() else { break };
        let len = first.len();
        let rows: Option<Vec<_>> = level.iter().map(|row| row.as_array().filter(|row| row.len() == len)).collect();
        level = rows.ok_or(format!("the lists of its {key} differ in length"))?.into_iter().flatten().collect();
        shape.push(len);
    }
    Ok(Array { shape, values: level.iter().map(|value| Ok(as_number(value, key)? as f32)).collect::<Parsed<_>>()? })
}
