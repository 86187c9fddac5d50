//! Values that several commands take on the command line.

use qnnscope_core::model::{DataType, Shape, Version};

pub(crate) fn parse_data_type(text: &str) -> Result<DataType, &'static str> {
    DataType::from_name(text.trim())
        .ok_or("use a QNN name such as ufixed8 or sfixed16, or a short one such as u8, i16, f16 or f32")
}

pub(crate) fn parse_scale(text: &str) -> Result<f32, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|scale: &f32| scale.is_finite() && *scale > 0.0)
        .ok_or("a scale is a number above 0, with a decimal point")
}

pub(crate) fn parse_version(text: &str) -> Result<Version, &'static str> {
    Version::parse(text).ok_or("give the SDK's version, such as 2.47 or 2.47.0")
}

/// `1,3,224,224`, `1x3x224x224`, `[1, 3, 224, 224]` and the like.
pub(crate) fn parse_shape(text: &str) -> Result<Shape, String> {
    let parts =
        text.trim_matches(['[', ']', '(', ')', ' ']).split([',', 'x', 'X', '×', ' ']).filter(|part| !part.is_empty());
    let dims: Vec<u32> = parts.map(str::parse).collect::<Result<_, _>>().map_err(|_| "write it as 1,3,224,224")?;
    Shape::new(dims).map_err(|error| error.to_string())
}
