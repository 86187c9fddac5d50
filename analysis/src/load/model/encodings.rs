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

pub(super) fn read(model: &mut Model, input: &Input) -> Result<()> {
    let file: Value = python_json::parse(&input.text(), &input.path)?;
    let version = file["version"].as_str();
    if let Some(version) = version.filter(|version| !["0.", "1.", "2."].iter().any(|major| version.starts_with(major)))
    {
        return Err(Error::file(&input.path, format_args!("encodings version {version} is not supported"))
            .next("Export version 2.0.0, 1.0.0 or 0.6.1."));
    }
    let mut graph = Graph::new(input.path.file_stem().unwrap_or_default().to_string_lossy());
    graph.level = Level::Overrides;
    let mut budget = Budget::for_input(input.bytes.len());
    for (key, role) in [
        ("activation_encodings", Role::Intermediate),
        ("param_encodings", Role::Constant),
        ("encodings", Role::Intermediate),
    ] {
        let fault = |place: &str, why: &str| {
            Error::file(&input.path, format_args!("{place}: {why}"))
                .next("Correct that entry, or export the encodings again.")
        };
        // Each port of a module gets a copy of the module's name.
        for (name, module) in file[key].as_object().into_iter().flatten() {
            budget.spend(name.len().saturating_mul(ports(module).count())).in_file(&input.path)?;
        }
        for (name, coded) in section(&file[key]).map_err(|why| fault(key, &why))? {
            let (data_type, encoding) = coded.map_err(|why| fault(&format!("the entry {name} of {key}"), &why))?;
            let aliases = name.strip_suffix(".output.0").map(str::to_owned).into_iter().collect();
            let tensor = graph.entry(&name);
            *tensor = Tensor { name, aliases, role, data_type: Some(data_type), encoding, ..Tensor::default() };
        }
    }
    model.details.push(("version", version.unwrap_or("not stated").to_owned()));
    model.graphs.push(graph);
    Ok(())
}

/// The version is told by the section's shape: files written by hand state none, or the wrong one.
fn section(section: &Value) -> Parsed<Vec<(String, Parsed<Coded>)>> {
    let listed = |(index, entry): (usize, &Value)| {
        let name = entry["name"]
            .as_str()
            .filter(|name| !name.is_empty())
            .ok_or_else(|| format!("entry {} has no name", index + 1))?;
        Ok((name.to_owned(), if entry.get("output_dtype").is_some() { version_2(entry) } else { version_1(entry) }))
    };
    match section {
        Value::Null => Ok(Vec::new()),
        Value::Array(entries) => entries.iter().enumerate().map(listed).collect(),
        Value::Object(entries) => Ok(entries
            .iter()
            .flat_map(|(name, entry)| by_port(name, entry))
            .map(|(name, entry)| (name, version_0(entry)))
            .collect()),
        _ => Err("it is neither a list nor an object".into()),
    }
}

/// In a `*_torch.encodings` file a module has an entry for each of its inputs and outputs.
fn by_port<'a>(name: &str, entry: &'a Value) -> Vec<(String, &'a Value)> {
    let is_module = entry.as_object().is_some_and(|keys| keys.keys().all(|key| key == "input" || key == "output"));
    if !is_module {
        return vec![(name.to_owned(), entry)];
    }
    ports(entry).map(|(side, (index, entry))| (format!("{name}.{side}.{index}"), entry)).collect()
}

fn ports(module: &Value) -> impl Iterator<Item = (&str, (&String, &Value))> {
    ["input", "output"]
        .into_iter()
        .flat_map(|side| std::iter::repeat(side).zip(module[side].as_object().into_iter().flatten()))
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
    let half = f64::from(1u32 << (bits - 1));
    let (scale, offset) = match ["scale", "offset", "min", "max"].map(|key| number(channel, key)) {
        [Err(why), ..] | [_, Err(why), ..] | [.., Err(why), _] | [.., Err(why)] => return Err(why),
        [Ok(Some(scale)), Ok(Some(offset)), ..] => (scale, offset),
        [.., Ok(Some(min)), Ok(Some(max))] if is_set(&channel["is_symmetric"]) => {
            (min.abs().max(max.abs()) / (half - 1.0), -half)
        }
        [.., Ok(Some(min)), Ok(Some(max))] => {
            let scale = (max.max(0.0) - min.min(0.0)) / (2.0 * half - 1.0);
            (scale, min.min(0.0) / scale)
        }
        [Ok(None), Ok(None), Ok(None), Ok(None)] => return Ok(None),
        _ => return Err("it needs both scale and offset, or both min and max".into()),
    };
    Ok(Some(Affine { scale: scale as f32, offset: offset.round() as i32 }))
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
    Ok((
        data_type,
        match scales::encoding(&scales, &zero_points, None, false, bits)? {
            // The file does not say how many blocks make a channel.
            Encoding::PerChannel { channels, .. } if kind == "PER_BLOCK" => {
                Encoding::PerBlock { axis: None, blocks_per_channel: channels.len(), blocks: channels, bits }
            }
            other => other,
        },
    ))
}

/// The arguments of ONNX's QuantizeLinear.
fn version_2(entry: &Value) -> Parsed<Coded> {
    let name = entry["output_dtype"].as_str().unwrap_or_default();
    let data_type = DataType::from_name(name)
        .map(scales::fixed_point)
        .ok_or(format!("its output_dtype, {name}, is not supported"))?;
    let (bits, axis) = (data_type.bits(), number(entry, "axis")?.map(|axis| axis as isize));
    let axis_in = |scales: &Array| {
        usize::try_from(axis?).ok().or(scales.shape.len().checked_add_signed(axis?).filter(|_| scales.shape.len() > 1))
    };
    let encoding = if data_type.is_float() {
        Encoding::None
    } else if entry.get("per_block_int_scale").is_some() {
        let multipliers = array(entry, "per_block_int_scale")?;
        scales::lpbq(&array(entry, "per_channel_float_scale")?.values, &multipliers, axis_in(&multipliers), bits)?
    } else {
        let (scales, in_blocks) =
            (array(entry, "y_scale")?, number(entry, "block_size")?.is_some_and(|size| size > 0.0));
        scales::encoding(&scales, &array(entry, "y_zero_point")?.values, axis_in(&scales), in_blocks, bits)?
    };
    Ok((data_type, encoding))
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
    while let Some(len) =
        level.first().and_then(|first| first.as_array()).map(Vec::len).filter(|_| shape.len() < MAX_RANK)
    {
        let rows: Option<Vec<_>> = level.iter().map(|row| row.as_array().filter(|row| row.len() == len)).collect();
        level = rows.ok_or(format!("the lists of its {key} differ in length"))?.into_iter().flatten().collect();
        shape.push(len);
    }
    Ok(Array { shape, values: level.iter().map(|value| Ok(as_number(value, key)? as f32)).collect::<Parsed<_>>()? })
}
